// Package safefile replaces files so that a reader, or a kill half way, never
// finds a part of one.
package safefile

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Modes of everything that Everest creates for itself.
const (
	PrivateDir  fs.FileMode = 0o700
	PrivateFile fs.FileMode = 0o600
)

// TempPrefix starts the name of a file that is still being written.
const TempPrefix = ".everest-tmp-"

// Write replaces path with data and flushes it to the disk.
func Write(path string, data []byte, mode fs.FileMode) error {
	return replace(path, data, mode, true)
}

// WriteUnsynced is Write without the flush, for a file that can be made again.
func WriteUnsynced(path string, data []byte, mode fs.FileMode) error {
	return replace(path, data, mode, false)
}

// Edit replaces a file that belongs to the user. A symlink stays a symlink and
// the file keeps its mode; newMode applies only when there is no file yet.
func Edit(path string, data []byte, newMode fs.FileMode) error {
	target, err := filepath.EvalSymlinks(path)
	if errors.Is(err, fs.ErrNotExist) {
		if _, linkErr := os.Readlink(path); linkErr == nil {
			return fmt.Errorf("%s is a link to a file that does not exist", path)
		}
		return Write(path, data, newMode)
	}
	if err != nil {
		return err
	}
	info, err := os.Stat(target)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() || info.Mode().Perm()&0o200 == 0 {
		return fmt.Errorf("%s is not a writable file", target)
	}
	return Write(target, data, info.Mode().Perm())
}

// Remove deletes a file. One that is not there is no error.
func Remove(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// ReadJSON gives one of Everest's own records, or an empty one if the file is missing or damaged.
func ReadJSON[T any](path string) (record T) {
	if data, err := os.ReadFile(path); err != nil || json.Unmarshal(data, &record) != nil {
		var empty T
		return empty
	}
	return record
}

func replace(path string, data []byte, mode fs.FileMode, sync bool) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, PrivateDir); err != nil {
		return err
	}
	temp, err := os.CreateTemp(dir, TempPrefix+"*")
	if err != nil {
		return err
	}
	_, err = temp.Write(data)
	if err == nil && mode != PrivateFile {
		err = temp.Chmod(mode)
	}
	if err == nil && sync {
		err = temp.Sync()
	}
	err = errors.Join(err, temp.Close())
	if err == nil {
		err = os.Rename(temp.Name(), path)
	}
	if err != nil {
		_ = os.Remove(temp.Name())
		return fmt.Errorf("write %s: %w", path, err)
	}
	return nil
}

// WriteList keeps a list in a private file, for ReadJSON. An empty list leaves no file.
func WriteList[T any](path string, list []T) error {
	if len(list) == 0 {
		return Remove(path)
	}
	data, err := json.MarshalIndent(list, "", "  ")
	if err != nil {
		return err
	}
	return Write(path, append(data, '\n'), PrivateFile)
}
