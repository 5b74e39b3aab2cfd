package auth

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"time"

	"github.com/zalando/go-keyring"

	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/host/safefile"
)

const keyringService = "everest"

// A record says which endpoint the user is logged in to. It holds the token
// only where there is no keyring.
type record struct {
	Version  int    `json:"version"`
	Endpoint string `json:"endpoint"`
	Token    string `json:"token,omitempty"`
}

func recordFile(layout paths.Layout) string { return filepath.Join(layout.Config, "login.json") }

func readRecord(layout paths.Layout) record {
	return safefile.ReadJSON[record](recordFile(layout))
}

// Endpoint gives the endpoint that the user is logged in to, or "". It does not touch the keyring.
func Endpoint(layout paths.Layout) string { return readRecord(layout).Endpoint }

// Stamp changes whenever the user logs in or out.
func Stamp(layout paths.Layout) time.Time {
	if info, err := os.Stat(recordFile(layout)); err == nil {
		return info.ModTime()
	}
	return time.Time{}
}

// Save keeps an endpoint's token in place of any earlier one. The notice is set if it had to go into a file.
func Save(ctx context.Context, layout paths.Layout, endpoint, token string) (notice string, err error) {
	r := record{Version: 1, Endpoint: endpoint}
	earlier := readRecord(layout)
	// Long enough to answer a keyring's prompt for its password.
	saving := startCall(func() (string, error) { return "", keyring.Set(keyringService, endpoint, token) })
	_, failure := saving.wait(ctx, 20*time.Second)
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	if failure != nil {
		r.Token = token
		notice = fmt.Sprintf("%v, so the token is in %s, which only you can read", failure, layout.Display(recordFile(layout)))
	}
	data, _ := json.Marshal(r) // strings always encode
	if err := safefile.Write(recordFile(layout), data, safefile.PrivateFile); err != nil {
		return "", err
	}
	if earlier.Endpoint != endpoint {
		_ = earlier.removeFromKeyring() // it can no longer be used in any case
	}
	return notice, nil
}

// Forget removes the token. The login ends even if the error says that the keyring still has an entry.
func Forget(layout paths.Layout) error {
	err := readRecord(layout).removeFromKeyring()
	return errors.Join(err, safefile.Remove(recordFile(layout)))
}

func (r record) removeFromKeyring() error {
	if r.Endpoint == "" || r.Token != "" {
		return nil
	}
	removing := startCall(func() (string, error) { return "", keyring.Delete(keyringService, r.Endpoint) })
	_, err := removing.wait(context.Background(), 5*time.Second)
	if err != nil && !errors.Is(err, keyring.ErrNotFound) {
		return fmt.Errorf(`%w; remove its entry "everest" yourself`, err)
	}
	return nil
}

// TokenSource gives a function that yields an endpoint's token, or "" if the user
// is not logged in to that one. The keyring is first asked when it is called.
func TokenSource(layout paths.Layout, endpoint string) func(context.Context) (string, error) {
	r := readRecord(layout)
	var mu sync.Mutex
	var reading *call
	return func(ctx context.Context) (string, error) {
		if r.Endpoint != endpoint {
			return "", nil
		}
		if r.Token != "" {
			return r.Token, nil
		}
		mu.Lock()
		// A call that waits on a prompt is kept, so that prompts do not pile up.
		if reading == nil || reading.failed() {
			reading = startCall(func() (string, error) { return keyring.Get(keyringService, endpoint) })
		}
		current := reading
		mu.Unlock()
		token, err := current.wait(ctx, 3*time.Second)
		if err != nil {
			return "", fmt.Errorf("the token cannot be read: %w; unlock it, or run: everest login", err)
		}
		return token, nil
	}
}

// A call is one request to the keyring. It runs in a goroutine of its own, since the
// library takes no context and blocks for as long as the keyring is locked.
type call struct {
	done  chan struct{}
	value string
	err   error
}

var errNoKeyring = errors.New("there is no keyring here")

func startCall(work func() (string, error)) *call {
	c := &call{done: make(chan struct{}), err: errNoKeyring}
	go func() {
		defer close(c.done)
		if !hasSessionBus() {
			return
		}
		c.value, c.err = work()
		if c.err != nil {
			c.err = fmt.Errorf("the keyring failed (%w)", c.err)
		}
	}()
	return c
}

func (c *call) failed() bool {
	select {
	case <-c.done:
		return c.err != nil
	default:
		return false
	}
}

func (c *call) wait(ctx context.Context, limit time.Duration) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	select {
	case <-c.done:
		return c.value, c.err
	case <-ctx.Done():
		return "", errors.New("the keyring is locked or does not answer")
	}
}

// Without a bus, the D-Bus library would start one and leave its daemons behind.
func hasSessionBus() bool {
	if address := os.Getenv("DBUS_SESSION_BUS_ADDRESS"); runtime.GOOS != "linux" || address != "" && address != "autolaunch:" {
		return true
	}
	dir := fmt.Sprintf("/run/user/%d", os.Getuid())
	_, err := os.Stat(filepath.Join(dir, "bus"))
	return err == nil && os.Getenv("XDG_RUNTIME_DIR") == dir
}
