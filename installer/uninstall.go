package installer

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"everestagi.com/everest/internal/account"
	"everestagi.com/everest/internal/agent/agents"
	"everestagi.com/everest/internal/agent/editors"
	"everestagi.com/everest/internal/agent/hooks"
	"everestagi.com/everest/internal/agent/lasting"
	"everestagi.com/everest/internal/host/instance"
	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/host/safefile"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/shellint"
)

// A Removal lists what uninstalling did.
type Removal struct {
	Restored []string // start-up files, agents' settings that held hooks, and editors' settings
	Removed  []string
	// Left says how to remove programs that the install did not put there, and so has left.
	Left string
	// StoppedTray is set if the tray was running.
	StoppedTray bool
	// Relaying are the proxies that were running. Each only relays now, and ends with its agents.
	Relaying []lasting.Proxy
}

// Uninstall undoes Install. Settings and history stay, unless purge is set. It
// does as much as it can, and reports every failure.
func (in *Installer) Uninstall(purge bool) (done Removal, err error) {
	record := in.readManifest()
	for _, file := range in.startupFiles(record) {
		if restored, failed := removeBlock(file); failed != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", file, failed))
		} else if restored {
			done.Restored = append(done.Restored, file)
		}
	}
	// A hook that outlived the program would fail on every tool call.
	unwired, failed := hooks.Unwire(in.layout, agents.WithHooks())
	done.addUnwired(unwired)
	err = errors.Join(err, failed)
	unwired, failed = editors.UnwireAll(in.layout)
	done.addUnwired(unwired)
	err = errors.Join(err, failed)
	if err != nil {
		return done, err // the program stays, so that the user can try again
	}
	done.StoppedTray, err = instance.Stop(in.layout)
	if err != nil {
		return done, err
	}
	done.Relaying, err = lasting.Uninstall(in.layout)
	if err != nil {
		return done, err
	}
	remove := func(path string, how func(string) error) {
		if !exists(path) {
			return
		}
		if failed := how(path); failed != nil {
			err = errors.Join(err, failed)
		} else {
			done.Removed = append(done.Removed, path)
		}
	}
	for _, file := range append(record.Files, in.loginItem(), in.layout.ShellScript(), in.layout.FishScript()) {
		remove(file, os.Remove)
	}
	remove(in.layout.Shims(), os.RemoveAll)
	remove(in.layout.Plugins(), os.RemoveAll)
	if record.Bundle != "" {
		remove(record.Bundle, os.RemoveAll)
	}
	done.Left = in.adviceOn(record.Program)
	if purge {
		// The login goes before the folders, which hold the name of its keyring entry.
		env := service.Open(in.layout)
		err = errors.Join(err, account.Revoke(context.Background(), env), env.Store.RemoveCopies())
		remove(in.layout.State, os.RemoveAll)
		remove(in.layout.Config, os.RemoveAll)
	} else {
		_ = os.Remove(in.manifestFile())
	}
	left := removeEmpty(record.Created)
	// A later purge should still know which folders were made for Everest.
	left = slices.DeleteFunc(left, func(path string) bool { return slices.Contains(record.StartupFiles, path) })
	if !purge && len(left) > 0 {
		record = manifest{Created: record.Created}
		err = errors.Join(err, in.writeManifest(record))
	}
	return done, err
}

// adviceOn says how to be rid of a program that is still there, if it came from a package or a disk image.
func (in *Installer) adviceOn(program string) string {
	programs, err := paths.ProgramsOf(program)
	switch {
	case program == "" || err != nil:
		return ""
	case programs.Managed():
		return "remove the package with your package manager"
	case programs.Bundle() != "":
		return "move " + in.layout.Display(programs.Bundle()) + " to the Trash"
	}
	return ""
}

func removeBlock(file string) (restored bool, err error) {
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	text, err := shellint.RemoveBlock(string(data))
	if err != nil || text == string(data) {
		return false, err
	}
	return true, safefile.Edit(file, []byte(text), 0o644)
}

// removeEmpty removes the empty files and folders among paths, and gives the others.
func removeEmpty(paths []string) (left []string) {
	// A child's path is longer than its parent's.
	for _, path := range slices.SortedFunc(slices.Values(paths), func(a, b string) int { return len(b) - len(a) }) {
		info, err := os.Lstat(path)
		if err == nil && (!info.IsDir() && info.Size() > 0 || os.Remove(path) != nil) {
			left = append(left, path)
		}
	}
	return left
}

// addUnwired tells the files that were the user's from those that only Everest had made.
func (r *Removal) addUnwired(files []string) {
	for _, file := range files {
		if _, err := os.Lstat(file); err == nil {
			r.Restored = append(r.Restored, file)
		} else {
			r.Removed = append(r.Removed, file)
		}
	}
}
