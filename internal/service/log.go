package service

import (
	"log/slog"
	"os"
	"path/filepath"

	"everestagi.com/everest/internal/host/safefile"
)

const maxLogSize = 1 << 20

// newLog gives a logger that appends to path, which it creates on first use. It records why
// something failed: callers give it causes and ids, never tool output or credentials.
func newLog(path string, level slog.Leveler) *slog.Logger {
	return slog.New(slog.NewTextHandler(appender(path), &slog.HandlerOptions{Level: level}))
}

// An appender opens the file for each record, so that processes can share and rotate it.
type appender string

func (a appender) Write(record []byte) (int, error) {
	path := string(a)
	if info, err := os.Stat(path); err == nil && info.Size() > maxLogSize {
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
