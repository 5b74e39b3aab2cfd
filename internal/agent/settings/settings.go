// Package settings holds what the agents share in reading their settings and in writing overrides.
package settings

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/tailscale/hujson"
	"github.com/tidwall/gjson"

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

// ParseJSON reads an object that may have comments. Its error never repeats the text, which may hold a key.
func ParseJSON(source, text string) (gjson.Result, error) {
	if strings.TrimSpace(text) == "" {
		return gjson.Parse("{}"), nil
	}
	plain, err := hujson.Standardize([]byte(text + "\n"))
	if err != nil {
		line := 1
		_, _ = fmt.Sscanf(err.Error(), "hujson: line %d", &line)
		lastLine := 1 + strings.Count(strings.TrimRight(text, "\r\n"), "\n") // where a file that is cut short ends
		line = min(line, lastLine)
		return gjson.Result{}, fmt.Errorf("%s cannot be read at line %d", source, line)
	}
	if settings := gjson.ParseBytes(plain); settings.IsObject() {
		return settings, nil
	}
	return gjson.Result{}, fmt.Errorf("%s holds no JSON object", source)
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
