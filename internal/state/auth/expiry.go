package auth

import (
	"os"
	"path/filepath"
	"time"

	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/host/safefile"
)

// The file holds the Stamp of the login that was refused, so that a late refusal cannot count against a newer login.
func refusalFile(layout paths.Layout) string { return filepath.Join(layout.State, "login-refused") }

func stampText(layout paths.Layout) string { return Stamp(layout).UTC().Format(time.RFC3339Nano) }

// Verdicts gives a function that records whether the service accepts the present login.
func Verdicts(layout paths.Layout) func(accepted bool) {
	login := stampText(layout)
	return func(accepted bool) {
		// The record only informs, so a failure to keep it must not fail the request.
		if accepted {
			_ = safefile.Remove(refusalFile(layout))
			return
		}
		_ = safefile.WriteUnsynced(refusalFile(layout), []byte(login), safefile.PrivateFile)
	}
}

// Refused reports whether the service refused the present login when it was last used. It does not touch the keyring.
func Refused(layout paths.Layout) bool {
	refused, err := os.ReadFile(refusalFile(layout))
	return err == nil && string(refused) == stampText(layout)
}
