package config

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"everestagi.com/everest/internal/host/safefile"
	"everestagi.com/everest/internal/text/tomledit"
)

// A Change sets one dotted key, such as "proxy.listen". A nil Value removes it.
type Change struct {
	Key   string
	Value any
}

// ErrBrokenFile ends the error for a file that has a mistake which the edit would not correct.
var ErrBrokenFile = errors.New("correct that first")

// How long an edit waits for those of other processes.
const lockTimeout = 10 * time.Second

// Set edits a config file and keeps the user's other lines and comments. It writes nothing unless
// the file is valid afterwards. Edits from any number of processes take turns, so none is lost.
func Set(path string, changes ...Change) error {
	return update(path, func(text string) (string, error) { return apply(text, changes) })
}

// A planner gives the file's next text. It may be called more than once.
type planner func(text string) (string, error)

func update(path string, plan planner) error {
	// An edit that changes nothing must not leave a folder and a lock file behind.
	if _, changed, err := edited(path, plan); err != nil || !changed {
		return err
	}
	unlock, err := Lock(path)
	if err != nil {
		return err
	}
	defer unlock()
	text, changed, err := edited(path, plan)
	if err != nil || !changed {
		return err
	}
	return safefile.Edit(path, []byte(text), safefile.PrivateFile)
}

// Lock waits for this process's turn to edit a config file.
func Lock(path string) (unlock func(), err error) {
	ctx, cancel := context.WithTimeout(context.Background(), lockTimeout)
	defer cancel()
	unlock, err = safefile.Lock(ctx, filepath.Join(filepath.Dir(path), ".config.lock"))
	if err != nil {
		return nil, fmt.Errorf("lock %s: %w", path, err)
	}
	return unlock, nil
}

// edited gives the file's text with the changes made.
func edited(path string, plan planner) (text string, changed bool, err error) {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", false, err
	}
	before := safefile.Text(data)
	_, problem := parse(before)
	// An edit may correct a wrong value, but cannot find its place in a file that is not TOML.
	if tomledit.IsTOML(before) {
		text, err = plan(before)
		if err == nil || problem == nil {
			return text, text != before, err
		}
	}
	return "", false, fmt.Errorf("%s, %w; %w", path, problem, ErrBrokenFile)
}

// apply fails unless the changed text is valid.
func apply(text string, changes []Change) (changed string, err error) {
	for _, change := range changes {
		var literal string
		if change.Value != nil {
			literal, err = tomledit.Encode(change.Value)
		}
		if err == nil {
			text, err = tomledit.Set(text, splitKey(change.Key), literal)
		}
		if err != nil {
			return "", err
		}
	}
	if _, err := parse(text); err != nil {
		_, problem, _ := strings.Cut(err.Error(), ": ") // without its line number, which is of text that was never saved
		return "", errors.New(problem)
	}
	return text, nil
}
