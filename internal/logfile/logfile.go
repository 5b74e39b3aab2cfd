// Package logfile records why something failed. Callers give it causes and ids,
// never tool output or credentials.
package logfile

import (
	"log/slog"
	"os"
	"path/filepath"

	"everestagi.com/everest/internal/safefile"
)

const maxSize = 1 << 20

// New gives a logger that appends to path, which it creates on first use.
func New(path string) *slog.Logger { return slog.New(slog.NewTextHandler(appender(path), nil)) }

// An appender opens the file for each record, so that processes can share and rotate it.
type appender string

func (a appender) Write(record []byte) (int, error) {
	path := string(a)
	if info, err := os.Stat(path); err == nil && info.Size() > maxSize {
		_ = os.Rename(path, path+".1")
	}
	if err := os.MkdirAll(filepath.Dir(path), safefile.PrivateDir); err != nil {
		return 0, err
	}
	file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, safefile.PrivateFile)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	return file.Write(record)
}
