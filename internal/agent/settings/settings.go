// Package settings holds what the agents share in reading their settings and in writing overrides.
package settings

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/tailscale/hujson"
	"github.com/tidwall/gjson"
	"howett.net/plist"

	"everestagi.com/everest/internal/host/safefile"
	"everestagi.com/everest/internal/state/config"
)

// An Object is JSON under construction.
type Object = map[string]any

// EncodeJSON writes a value on one line.
func EncodeJSON(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // only strings, lists and objects come here
	return strings.TrimSpace(text.String())
}

// ReadText gives "" for a file that is not there.
func ReadText(file string) (string, error) {
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return "", nil
	}
	return safefile.Text(data), err
}

// ReadJSON is ParseJSON for a file. A missing one holds an empty object.
func ReadJSON(file string) (gjson.Result, error) {
	text, readErr := ReadText(file)
	values, parseErr := ParseJSON(file, text)
	return values, cmp.Or(readErr, parseErr)
}

// ParseJSON reads an object that may have comments. Its error never repeats the text, which may hold a key.
func ParseJSON(source, text string) (gjson.Result, error) {
	if strings.TrimSpace(text) == "" {
		return gjson.Parse("{}"), nil
	}
	value, err := hujson.Parse([]byte(text + "\n"))
	if err != nil {
		line := 1
		_, _ = fmt.Sscanf(err.Error(), "hujson: line %d", &line)
		lastLine := 1 + strings.Count(strings.TrimRight(text, "\r\n"), "\n") // where a file that is cut short ends
		line = min(line, lastLine)
		return gjson.Result{}, fmt.Errorf("%s cannot be read at line %d", source, line)
	}
	dropOverridden(&value)
	value.Standardize()
	if settings := gjson.ParseBytes(value.Pack()); settings.IsObject() {
		return settings, nil
	}
	return gjson.Result{}, fmt.Errorf("%s holds no JSON object", source)
}

// dropOverridden keeps the last value of a name that is given twice, in the place of the first, as JavaScript does.
func dropOverridden(root *hujson.Value) {
	for value := range root.All() {
		object, isObject := value.Value.(*hujson.Object)
		if !isObject {
			continue
		}
		var kept []hujson.ObjectMember
		for _, member := range object.Members {
			name := member.Name.Value.(hujson.Literal).String()
			hasName := func(other hujson.ObjectMember) bool { return other.Name.Value.(hujson.Literal).String() == name }
			if at := slices.IndexFunc(kept, hasName); at >= 0 {
				kept[at] = member
			} else {
				kept = append(kept, member)
			}
		}
		object.Members = kept
	}
}

// ManagedPreferences is where device management puts its profiles on macOS. It is a variable for the tests.
var ManagedPreferences = "/Library/Managed Preferences"

// ReadProfiles gives what device management has set for a domain, for the machine and for this user, by file.
func ReadProfiles(domain string) (profiles map[string]Object, err error) {
	profiles = map[string]Object{}
	for _, folder := range []string{ManagedPreferences, filepath.Join(ManagedPreferences, userName())} {
		file := filepath.Join(folder, domain+".plist")
		data, err := os.ReadFile(file)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		var profile Object
		if err == nil {
			_, err = plist.Unmarshal(data, &profile)
		}
		if err != nil {
			return nil, fmt.Errorf("%s cannot be read", file)
		}
		profiles[file] = profile
	}
	return profiles, nil
}

// userName also answers an agent's MCP server, which may have been given no variable for it.
func userName() string {
	if current, err := user.Current(); err == nil {
		return current.Username
	}
	return os.Getenv("USER")
}

// PeekJSON reads a file of the agent's own making, which counts as empty if it cannot be read.
func PeekJSON(file string) gjson.Result {
	text, _ := ReadText(file)
	return gjson.Parse(text)
}

// PlainURL accepts an address that paths can be added to, with no credential in it.
func PlainURL(address string) (*url.URL, bool) {
	base, err := config.ParseBaseURL(address)
	return base, err == nil && base.User == nil && base.RawQuery == "" && base.Fragment == ""
}

// UpToRepository lists a folder and those above it, as far as the root of its repository or of the disk.
func UpToRepository(folder string) (folders []string) {
	for {
		folders = append(folders, folder)
		if _, err := os.Lstat(filepath.Join(folder, ".git")); err == nil || folder == filepath.Dir(folder) {
			return folders
		}
		folder = filepath.Dir(folder)
	}
}

// IsOn reports whether a variable's value switches something on.
func IsOn(value string) bool {
	on, _ := config.ParseSwitch(value)
	return on
}

// Spellings gives a folder as it is written and, if that differs, with its symlinks
// resolved. Agents check permissions against both. The folder need not exist yet.
func Spellings(folder string) []string {
	missing := ""
	for existing := folder; existing != filepath.Dir(existing); existing = filepath.Dir(existing) {
		if resolved, err := filepath.EvalSymlinks(existing); err == nil {
			return slices.Compact([]string{folder, filepath.Join(resolved, missing)})
		}
		missing = filepath.Join(filepath.Base(existing), missing)
	}
	return []string{folder}
}

// MainCheckout gives the root of a project's repository, or of the main checkout if that is a worktree.
func MainCheckout(project string) string {
	folders := UpToRepository(project)
	root := folders[len(folders)-1]
	// A worktree's .git is a file such as "gitdir: /src/shop/.git/worktrees/fix".
	link, _ := ReadText(filepath.Join(root, ".git"))
	main, _, isWorktree := strings.Cut(strings.TrimPrefix(link, "gitdir: "), "/.git/worktrees/")
	switch {
	case !isWorktree:
		return root
	case filepath.IsAbs(main):
		return main
	}
	return filepath.Join(root, main)
}
