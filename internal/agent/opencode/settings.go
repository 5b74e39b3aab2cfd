package opencode

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/agent/settings"
)

// A config is OpenCode's config layers, weakest first. OpenCode could be
// asked for the result, but that would add seconds to every start.
type config struct {
	home   string
	layers []layer
	inline string // the user's own OPENCODE_CONFIG_CONTENT, as plain JSON
}

type layer struct {
	gjson.Result
	dir string
}

var (
	envReference  = regexp.MustCompile(`\{env:([^}]+)\}`)
	fileReference = regexp.MustCompile(`\{file:([^}]+)\}`)
)

func loadConfig(home, project string) (config, error) {
	c := config{home: home}
	add := func(source, text, dir string) error {
		parsed, err := settings.ParseJSON(source, expand(envReference, text, os.Getenv))
		c.layers = append(c.layers, layer{parsed, dir})
		return err
	}
	for _, file := range configFiles(home, project) {
		text, err := settings.ReadText(file)
		if err == nil && text != "" {
			err = add(file, text, filepath.Dir(file))
		}
		if err != nil {
			return c, err
		}
	}
	err := add(contentVariable, os.Getenv(contentVariable), project)
	c.inline = c.layers[len(c.layers)-1].Raw
	return c, err
}

func expand(reference *regexp.Regexp, text string, value func(name string) string) string {
	return reference.ReplaceAllStringFunc(text, func(match string) string { return value(reference.FindStringSubmatch(match)[1]) })
}

func configFiles(home, project string) []string {
	files := []string{filepath.Join(folder(home), "config.json")}
	in := func(dir string) {
		files = append(files, filepath.Join(dir, "opencode.json"), filepath.Join(dir, "opencode.jsonc"))
	}
	in(folder(home))
	if file := os.Getenv("OPENCODE_CONFIG"); file != "" {
		files = append(files, file)
	}
	var folders []string
	if !settings.IsOn(os.Getenv("OPENCODE_DISABLE_PROJECT_CONFIG")) {
		folders = settings.UpToRepository(project)
	}
	for _, dir := range slices.Backward(folders) {
		in(dir)
	}
	// Among the .opencode folders, the outer one wins.
	for _, dir := range folders {
		in(filepath.Join(dir, ".opencode"))
	}
	if !slices.Contains(folders, home) {
		in(filepath.Join(home, ".opencode"))
	}
	if dir := os.Getenv("OPENCODE_CONFIG_DIR"); dir != "" {
		in(dir)
	}
	return files
}

func (c config) find(key ...string) (value gjson.Result, dir string) {
	for _, layer := range slices.Backward(c.layers) {
		if value := layer.Get(strings.Join(escapeAll(key), ".")); value.Exists() {
			return value, layer.dir
		}
	}
	return gjson.Result{}, ""
}

func (c config) lookup(key ...string) gjson.Result {
	value, _ := c.find(key...)
	return value
}

// text gives a string, with the files that it refers to filled in.
func (c config) text(key ...string) string {
	value, dir := c.find(key...)
	return expand(fileReference, value.Str, func(file string) string {
		if rest, ok := strings.CutPrefix(file, "~/"); ok {
			file = filepath.Join(c.home, rest)
		} else if !filepath.IsAbs(file) {
			file = filepath.Join(dir, file)
		}
		text, _ := settings.ReadText(file) // OpenCode reports a missing one itself
		return strings.TrimSpace(text)
	})
}

// names lists the members of an object, over all layers.
func (c config) names(key ...string) (names []string) {
	for _, layer := range c.layers {
		for name := range layer.Get(strings.Join(escapeAll(key), ".")).Map() {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// ownFile gives one of the files that OpenCode keeps for itself, in the folder that a variable names or else in the fallback.
func ownFile(home, variable, fallback, name string) string {
	return filepath.Join(cmp.Or(os.Getenv(variable), filepath.Join(home, fallback)), "opencode", name)
}

func (c config) peek(variable, fallback, name string) gjson.Result {
	return settings.PeekJSON(ownFile(c.home, variable, fallback, name))
}

func escapeAll(key []string) []string {
	escaped := make([]string, len(key))
	for i, name := range key {
		escaped[i] = gjson.Escape(name)
	}
	return escaped
}
