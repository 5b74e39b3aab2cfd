package claude

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/agent/settings"
	"everestagi.com/everest/internal/host/safefile"
	"everestagi.com/everest/internal/text/jsonedit"
)

// hooks are the plugin, installed for good: two entries in the user's settings.json name its folder as a marketplace, and enable it.
// The variable that names plugins' folders would do too, until a policy against side-loading made Claude Code refuse to start.
type hooks struct{}

const (
	marketplaceSection = "extraKnownMarketplaces"
	enabledSection     = "enabledPlugins"
	marketplaceName    = "everest"
	pluginID           = "everest@" + marketplaceName
)

var entries = []place{{marketplaceSection, marketplaceName}, {enabledSection, pluginID}}

// A place is a member of a section of the settings.
type place struct{ section, name string }

// drop also removes the section, if that empties it and it is not one to keep.
func (p place) drop(f *jsonedit.File, keep []string) {
	if f.Remove(p.section, p.name) && !slices.Contains(keep, p.section) {
		f.Remove(p.section)
	}
}

func (hooks) Folder(home string) string { return folder(home) }

func (hooks) File(home string) string { return filepath.Join(folder(home), "settings.json") }

// IsWired needs no parser, so that a broken file without them is no failure.
func (hooks) IsWired(data []byte) bool {
	text := safefile.Text(data)
	return strings.Contains(text, `"`+pluginID+`"`) || strings.Contains(text, `/everest/plugins/claude"`) || hasCommandHooks(text)
}

func (hooks) Wire(text []byte, target agent.HookTarget, before *agent.Before) (wired []byte, err error) {
	f, err := jsonedit.Parse(text)
	if err != nil {
		return nil, err
	}
	// What is missing from a plugin that has been installed, the user has taken out.
	mayAdd := target.Occasion == agent.Asked || hasCommandHooks(string(text))
	if target.Occasion != agent.RenewalInUse || hasPluginLoaded(target.Layout) {
		removeCommandHooks(f, before.Parts)
	}
	plugin := wiredPlugin(target.Layout)
	values := []any{settings.Object{"source": settings.Object{"source": "directory", "path": plugin}}, true}
	for i, entry := range entries {
		section := f.At(entry.section)
		if section != nil && jsonedit.Member(section, entry.name) == nil && !slices.Contains(before.Parts, entry.section) {
			before.Parts = append(before.Parts, entry.section)
		}
		if !mayAdd {
			continue
		}
		if err := f.Set(values[i], entry.section, entry.name); err != nil {
			return nil, err
		}
	}
	return f.Bytes(), writeFiles(plugin, pluginFiles(target.Layout, target.Program, map[string]string{}))
}

func (hooks) Unwire(file string, text []byte, before agent.Before) (changed bool, err error) {
	f, err := jsonedit.Parse(text)
	if err != nil {
		return false, err
	}
	removeCommandHooks(f, before.Parts)
	for _, entry := range entries {
		entry.drop(f, before.Parts)
	}
	rest := f.Bytes()
	if bytes.Equal(text, rest) {
		return false, nil
	}
	if string(bytes.TrimSpace(rest)) == "{}" && !before.FileExisted && !isLink(file) {
		err = os.Remove(file)
	} else {
		err = safefile.Edit(file, rest, safefile.PrivateFile)
	}
	// Claude Code has listed the plugin in two files of its own by now.
	lists := filepath.Join(filepath.Dir(file), "plugins")
	return err == nil, errors.Join(err,
		unlist(filepath.Join(lists, "known_marketplaces.json"), marketplaceName),
		unlist(filepath.Join(lists, "installed_plugins.json"), "plugins", pluginID))
}

func unlist(file string, key ...string) error {
	text, err := settings.ReadText(file)
	if err != nil {
		return err
	}
	list, err := jsonedit.Parse([]byte(text))
	if err != nil || list.At(key...) == nil {
		return nil //nolint:nilerr // what Claude Code cannot read either lists nothing
	}
	list.Remove(key...)
	return safefile.Edit(file, list.Bytes(), safefile.PrivateFile)
}

func isLink(file string) bool {
	_, err := os.Readlink(file)
	return err == nil
}
