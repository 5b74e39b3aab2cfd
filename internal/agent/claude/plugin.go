package claude

import (
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/agent/settings"
	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/host/safefile"
)

//go:embed plugin/.claude-plugin/*.json plugin/hooks
var pluginSource embed.FS

// pluginFiles gives the plugin's files by their paths. It is told how to start its helper, whose environment is otherwise Claude Code's:
// that may be a daemon's or the desktop app's, and a repository's settings add to it.
func pluginFiles(layout paths.Layout, program string, variables map[string]string) map[string]string {
	files := map[string]string{}
	_ = fs.WalkDir(pluginSource, ".", func(path string, entry fs.DirEntry, _ error) error {
		if text, err := pluginSource.ReadFile(path); err == nil && !entry.IsDir() {
			files[strings.TrimPrefix(path, "plugin/")] = string(text)
		}
		return nil
	})
	variables["HOME"] = layout.Home
	variables["XDG_CONFIG_HOME"] = filepath.Dir(layout.Config)
	variables["XDG_STATE_HOME"] = filepath.Dir(layout.State)
	const file, placeholder = "hooks/installation.ts", `{ program: "everest", variables: {} }`
	files[file] = strings.Replace(files[file], placeholder, settings.EncodeJSON(settings.Object{"program": program, "variables": variables}), 1)
	return files
}

// writeFiles leaves a file alone that is up to date, since Claude Code loads a plugin again when one changes.
func writeFiles(folder string, files map[string]string) error {
	for name, text := range files {
		if stored, _ := os.ReadFile(filepath.Join(folder, name)); string(stored) == text {
			continue
		}
		if err := safefile.WriteUnsynced(filepath.Join(folder, name), []byte(text), safefile.PrivateFile); err != nil {
			return err
		}
	}
	return nil
}

func wiredPlugin(layout paths.Layout) string { return filepath.Join(layout.Plugins(), "claude") }

// A background session that has been stopped loads its plugin again when it is opened, perhaps weeks later.
const launchPluginLife = 90 * 24 * time.Hour

// writeLaunchPlugin gives a folder that is named for its content, and so never changes under a session.
func writeLaunchPlugin(layout paths.Layout, program string) (folder string, err error) {
	const level = "COMPRESS_LEVEL"
	files := pluginFiles(layout, program, map[string]string{level: os.Getenv(level), agent.SkipHooksVariable: ""})
	sum := sha256.Sum256([]byte(settings.EncodeJSON(files)))
	launches := filepath.Join(layout.Plugins(), "claude-launches")
	folder = filepath.Join(launches, hex.EncodeToString(sum[:6]))
	if os.Chtimes(folder, time.Time{}, time.Now()) != nil {
		others, _ := os.ReadDir(launches)
		for _, other := range others {
			if info, err := other.Info(); err == nil && time.Since(info.ModTime()) > launchPluginLife {
				_ = os.RemoveAll(filepath.Join(launches, other.Name())) // the next new folder tries again
			}
		}
	}
	return folder, writeFiles(folder, files)
}
