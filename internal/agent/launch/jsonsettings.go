package launch

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/tailscale/hujson"
	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/host/safefile"
	"everestagi.com/everest/internal/state/config"
)

// An object is JSON under construction.
type object = map[string]any

func encodeJSON(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // only strings, lists and objects come here
	return strings.TrimSpace(text.String())
}

// readText gives "" for a file that is not there.
func readText(file string) (string, error) {
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return "", nil
	}
	return safefile.Text(data), err
}

// parseSettings reads an object that may have comments. Its error never repeats the text, which may hold a key.
func parseSettings(source, text string) (gjson.Result, error) {
	if strings.TrimSpace(text) == "" {
		return gjson.Parse("{}"), nil
	}
	plain, err := hujson.Standardize([]byte(text + "\n"))
	if err != nil {
		line := 1
		_, _ = fmt.Sscanf(err.Error(), "hujson: line %d", &line)
		return gjson.Result{}, fmt.Errorf("%s cannot be read at line %d", source, line)
	}
	if settings := gjson.ParseBytes(plain); settings.IsObject() {
		return settings, nil
	}
	return gjson.Result{}, fmt.Errorf("%s holds no JSON object", source)
}

// peekJSON reads a file of the agent's own making, which counts as empty if it cannot be read.
func peekJSON(file string) gjson.Result {
	text, _ := readText(file)
	return gjson.Parse(text)
}

// parsePlainURL accepts an address that paths can be added to, with no credential in it.
func parsePlainURL(address string) (*url.URL, bool) {
	base, err := config.ParseBaseURL(address)
	return base, err == nil && base.User == nil && base.RawQuery == "" && base.Fragment == ""
}

// upToRepository lists a folder and those above it, as far as the root of its repository or of the disk.
func upToRepository(folder string) (folders []string) {
	for {
		folders = append(folders, folder)
		if _, err := os.Lstat(filepath.Join(folder, ".git")); err == nil || folder == filepath.Dir(folder) {
			return folders
		}
		folder = filepath.Dir(folder)
	}
}

// isOn reads a variable as the agents do.
func isOn(value string) bool {
	switch strings.ToLower(strings.TrimSpace(value)) {
	case "1", "true", "yes", "on":
		return true
	}
	return false
}
