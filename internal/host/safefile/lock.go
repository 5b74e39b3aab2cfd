package safefile

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

const lockRetryDelay = 5 * time.Millisecond

// Lock waits until it alone, among all processes, holds the lock file at path, or until
// ctx ends. It makes the file and its folder. The lock also ends with the process.
func Lock(ctx context.Context, path string) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), PrivateDir); err != nil {
		return nil, err
	}
	file := flock.New(path)
	if _, err := file.TryLockContext(ctx, lockRetryDelay); err != nil {
		return nil, err
	}
	return func() { _ = file.Unlock() }, nil
}
