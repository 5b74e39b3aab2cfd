package auth

import (
	"io"
	"os"
	"os/exec"
	"strings"

	"github.com/pkg/browser"
)

func init() { browser.Stdout, browser.Stderr = io.Discard, io.Discard }

// OpenBrowser shows an address, with $BROWSER if that is set. It does not wait,
// and may fail unseen: the caller also shows the address.
func OpenBrowser(address string) {
	go func() {
		chosen, _, _ := strings.Cut(os.Getenv("BROWSER"), ":")
		if words := strings.Fields(strings.ReplaceAll(chosen, "%s", "")); len(words) > 0 {
			_ = exec.Command(words[0], append(words[1:], address)...).Run()
			return
		}
		_ = browser.OpenURL(address)
	}()
}
