package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"everestagi.com/everest/internal/host/safefile"
)

const idLength = 12

var idPattern = regexp.MustCompile(`^(?:ctx-|.*/ctx/)?([0-9a-f]{12})$`)

// ParseID accepts an original's id bare, as "ctx-ID", or as its file's path.
func ParseID(text string) (id string, ok bool) {
	if match := idPattern.FindStringSubmatch(text); match != nil {
		return match[1], true
	}
	return "", false
}

func (s *Store) originalsDir() string { return filepath.Join(s.dir, "ctx") }

// OriginalPath is the file that holds, or would hold, an original.
func (s *Store) OriginalPath(id string) string { return filepath.Join(s.originalsDir(), id) }

// SaveOriginal writes an original.
func (s *Store) SaveOriginal(id, text string) error {
	return safefile.WriteUnsynced(s.OriginalPath(id), []byte(text), safefile.PrivateFile)
}

// HasOriginal reports whether an original is on disk. An empty file is what a power cut leaves.
func (s *Store) HasOriginal(id string) bool { return s.OriginalSize(id) > 0 }

// OriginalSize gives the bytes of an original that are on disk.
func (s *Store) OriginalSize(id string) int64 { return fileSize(s.OriginalPath(id)) }

func fileSize(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size()
}

// Original reads an original. It needs no database, and so works inside a sandbox.
func (s *Store) Original(id string) (string, error) {
	data, err := os.ReadFile(s.OriginalPath(id))
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("original %s: %w", id, ErrNotFound)
	}
	return string(data), err
}

// TouchOriginal counts as a use, which puts off its expiry.
func (s *Store) TouchOriginal(id string, now time.Time) {
	_ = os.Chtimes(s.OriginalPath(id), now, now) // it may be gone, or on a read-only mount
}
