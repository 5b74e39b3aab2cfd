package instance

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/host/safefile"
)

// A proxy on a fixed port holds a lock on a file named "PID@ADDRESS" here. The lock ends with the process, even one that is killed.
func listeningFolder(layout paths.Layout) string { return filepath.Join(layout.State, "listening") }

// Announce lists an address in Listening, until withdraw is called or the process ends. A failure only leaves it unlisted.
func Announce(layout paths.Layout, address string) (withdraw func()) {
	_ = os.MkdirAll(listeningFolder(layout), safefile.PrivateDir)
	lock := flock.New(filepath.Join(listeningFolder(layout), fmt.Sprint(os.Getpid(), "@", url.QueryEscape(address))))
	_ = lock.Lock()
	return func() {
		_ = os.Remove(lock.Path())
		_ = lock.Unlock()
	}
}

// Listening gives the announced addresses. It connects to none of them.
func Listening(layout paths.Layout) (addresses []string) {
	files, _ := os.ReadDir(listeningFolder(layout)) // no folder, no proxies
	for _, file := range files {
		probe := flock.New(filepath.Join(listeningFolder(layout), file.Name()), flock.SetFlag(os.O_RDONLY))
		isFree, err := probe.TryRLock()
		_ = probe.Unlock()
		_, escaped, _ := strings.Cut(file.Name(), "@")
		if address, _ := url.QueryUnescape(escaped); err == nil && !isFree && address != "" {
			addresses = append(addresses, address)
		}
	}
	return addresses
}
