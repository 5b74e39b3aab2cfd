package desktop

import (
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fsnotify/fsnotify"

	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/state/limits"
)

// A watch tells of changes in Everest's own folders. It leaves the home alone: to watch a folder, macOS opens all that
// is in it, and would ask the user for Desktop and Documents.
type watch struct {
	// These are signalled for the config folder, and for the state folder, which changes all the time while an agent runs.
	settings, history chan struct{}

	layout  paths.Layout
	watcher *fsnotify.Watcher // nil if the system has none to give
	blind   bool              // a change could go unseen
}

func newWatch(layout paths.Layout, log *slog.Logger) *watch {
	w := &watch{history: make(chan struct{}, 1), settings: make(chan struct{}, 1), layout: layout}
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		log.Warn("files cannot be watched, so the tray reads them every few seconds", "cause", err)
		return w
	}
	w.watcher = watcher
	go func() {
		for range watcher.Errors {
			nudge(w.settings) // some events were lost
		}
	}()
	go func() {
		for event := range watcher.Events {
			switch {
			case event.Op == fsnotify.Chmod || event.Name == layout.LogFile():
			case strings.HasPrefix(event.Name, layout.State):
				nudge(w.history)
			default:
				nudge(w.settings)
			}
		}
	}()
	return w
}

// renew takes in the folders that have appeared since the last call.
func (w *watch) renew() {
	w.blind = w.watcher == nil
	if w.blind {
		return
	}
	for _, folder := range []string{w.layout.Config, w.layout.State, limits.Folder(w.layout.State)} {
		if slices.Contains(w.watcher.WatchList(), folder) {
			continue
		}
		err := w.watcher.Add(folder)
		// The state folder's watch sees the limits' folder come.
		isAwaited := errors.Is(err, fs.ErrNotExist) && filepath.Dir(folder) == w.layout.State
		if err != nil && !isAwaited {
			w.blind = true
		}
	}
	// A dotfiles manager makes the settings a link, and a change at its other end does not show in the folder.
	if target, isLink := linkTarget(w.layout.ConfigFile()); isLink && w.watcher.Add(target) != nil {
		w.blind = true
	}
}

func linkTarget(file string) (target string, isLink bool) {
	if _, err := os.Readlink(file); err != nil {
		return "", false
	}
	target, err := filepath.EvalSymlinks(file)
	return target, err == nil
}

// close must come after the store's. On macOS it closes a descriptor of each file, which drops this process's locks on them.
func (w *watch) close() {
	if w.watcher != nil {
		_ = w.watcher.Close()
	}
}
