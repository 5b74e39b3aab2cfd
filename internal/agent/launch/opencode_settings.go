package launch

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/agent/hooks"
)

// openCodeSettings are OpenCode's config layers, weakest first. OpenCode could be
// asked for the result, but that would add seconds to every start.
type openCodeSettings struct {
	home   string
	layers []openCodeLayer
	inline string // the user's own OPENCODE_CONFIG_CONTENT, as plain JSON
}

type openCodeLayer struct {
	gjson.Result
	dir string
}

var (
	envReference  = regexp.MustCompile(`\{env:([^}]+)\}`)
	fileReference = regexp.MustCompile(`\{file:([^}]+)\}`)
)

func loadOpenCodeSettings(home, project string) (openCodeSettings, error) {
	s := openCodeSettings{home: home}
	add := func(source, text, dir string) error {
		layer, err := parseSettings(source, expand(envReference, text, os.Getenv))
		s.layers = append(s.layers, openCodeLayer{layer, dir})
		return err
	}
	for _, file := range openCodeFiles(home, project) {
		text, err := readText(file)
		if err == nil && text != "" {
			err = add(file, text, filepath.Dir(file))
		}
		if err != nil {
			return s, err
		}
	}
	err := add(openCodeContent, os.Getenv(openCodeContent), project)
	s.inline = s.layers[len(s.layers)-1].Raw
	return s, err
}

func expand(reference *regexp.Regexp, text string, value func(name string) string) string {
	return reference.ReplaceAllStringFunc(text, func(match string) string { return value(reference.FindStringSubmatch(match)[1]) })
}

func openCodeFiles(home, project string) []string {
	files := []string{filepath.Join(hooks.OpenCodeDir(home), "config.json")}
	in := func(dir string) {
		files = append(files, filepath.Join(dir, "opencode.json"), filepath.Join(dir, "opencode.jsonc"))
	}
	in(hooks.OpenCodeDir(home))
	if file := os.Getenv("OPENCODE_CONFIG"); file != "" {
		files = append(files, file)
	}
	var folders []string
	if !isOn(os.Getenv("OPENCODE_DISABLE_PROJECT_CONFIG")) {
		folders = upToRepository(project)
	}
	for _, folder := range slices.Backward(folders) {
		in(folder)
	}
	// Among these, the outer folder wins.
	for _, folder := range folders {
		in(filepath.Join(folder, ".opencode"))
	}
	if !slices.Contains(folders, home) {
		in(filepath.Join(home, ".opencode"))
	}
	if dir := os.Getenv("OPENCODE_CONFIG_DIR"); dir != "" {
		in(dir)
	}
	return files
}

func (s openCodeSettings) find(key ...string) (value gjson.Result, dir string) {
	for _, layer := range slices.Backward(s.layers) {
		if value = layer.Get(strings.Join(escapeAll(key), ".")); value.Exists() {
			return value, layer.dir
		}
	}
	return gjson.Result{}, ""
}

func (s openCodeSettings) lookup(key ...string) gjson.Result {
	value, _ := s.find(key...)
	return value
}

// text gives a string, with the files that it refers to filled in.
func (s openCodeSettings) text(key ...string) string {
	value, dir := s.find(key...)
	return expand(fileReference, value.Str, func(file string) string {
		if rest, ok := strings.CutPrefix(file, "~/"); ok {
			file = filepath.Join(s.home, rest)
		} else if !filepath.IsAbs(file) {
			file = filepath.Join(dir, file)
		}
		text, _ := readText(file) // OpenCode reports a missing one itself
		return strings.TrimSpace(text)
	})
}

// names lists the members of an object, over all layers.
func (s openCodeSettings) names(key ...string) (names []string) {
	for _, layer := range s.layers {
		for name := range layer.Get(strings.Join(escapeAll(key), ".")).Map() {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// peek reads one of the files that OpenCode keeps for itself.
func (s openCodeSettings) peek(variable, folder, name string) gjson.Result {
	return peekJSON(filepath.Join(cmp.Or(os.Getenv(variable), filepath.Join(s.home, folder)), "opencode", name))
}
