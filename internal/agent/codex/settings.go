package codex

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/agent/settings"
	"everestagi.com/everest/internal/host/safefile"
)

// layers are Codex's config layers, weakest first. Codex could be asked
// for the result, but that would slow every start. A project's own
// config is left out because Codex ignores providers and addresses there.
type layers []map[string]any

// systemDir is a variable for the tests.
var systemDir = "/etc/codex"

func loadLayers(dir string, line agent.CommandLine) (layers, error) {
	managed, err := loadManaged(dir)
	if err != nil {
		return nil, err
	}
	profileName := line.Value("-p", "--profile")
	files := []string{filepath.Join(systemDir, "config.toml")}
	if !line.Has("--ignore-user-config") {
		files = append(files, filepath.Join(dir, "config.toml"))
		if profileName != "" {
			files = append(files, filepath.Join(dir, profileName+".config.toml"))
		}
	}
	var loaded, flags layers
	for _, file := range files {
		layer, err := readTOML(file)
		if err != nil {
			return nil, err
		}
		loaded = append(loaded, layer)
	}
	for _, override := range overrides(line) {
		flags = append(flags, overrideLayer(override))
	}
	// Older versions keep their profiles inside config.toml.
	all := slices.Concat(loaded, flags)
	if profile, ok := all.lookup("profiles", cmp.Or(profileName, all.text("profile"))).(map[string]any); ok {
		loaded = append(loaded, profile)
	}
	return slices.Concat(loaded, flags, managed), nil
}

// loadManaged gives an administrator's layers, which beat all others. It fails if they fix where requests go.
func loadManaged(dir string) (managed layers, err error) {
	texts := map[string][]byte{}
	for _, file := range []string{
		filepath.Join(systemDir, "requirements.toml"), filepath.Join(systemDir, "managed_config.toml"), filepath.Join(dir, "managed_config.toml"),
	} {
		texts[file], err = readFile(file)
		if err != nil {
			return nil, err
		}
	}
	profiles, err := settings.ReadProfiles("com.openai.codex")
	if err != nil {
		return nil, err
	}
	for file, profile := range profiles {
		for _, key := range []string{"config_toml_base64", "requirements_toml_base64"} {
			encoded, _ := profile[key].(string)
			texts[key+" in "+file], err = base64.StdEncoding.DecodeString(strings.TrimSpace(encoded))
			if err != nil {
				return nil, fmt.Errorf("%s in %s is not base64", key, file)
			}
		}
	}
	for _, source := range slices.Sorted(maps.Keys(texts)) {
		layer, err := parseTOML(source, texts[source])
		if err != nil {
			return nil, err
		}
		for _, key := range []string{"enforce_residency", "openai_base_url", "model_provider", "model_providers"} {
			if layer[key] != nil {
				return nil, fmt.Errorf("%s sets %s", source, key)
			}
		}
		managed = append(managed, layer)
	}
	return managed, nil
}

// readFile gives nothing for a file that is not there.
func readFile(file string) ([]byte, error) {
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}

func readTOML(file string) (table map[string]any, err error) {
	data, err := readFile(file)
	if err != nil {
		return nil, err
	}
	return parseTOML(file, data)
}

func parseTOML(file string, data []byte) (table map[string]any, err error) {
	if err := toml.Unmarshal([]byte(safefile.Text(data)), &table); err != nil {
		if failure, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := failure.Position()
			return nil, fmt.Errorf("%s cannot be read at line %d", file, line)
		}
		return nil, fmt.Errorf("%s is not valid TOML", file)
	}
	return table, nil
}

// overrideLayer reads "a.b=value" as Codex does: as TOML, or failing that as text.
func overrideLayer(override string) map[string]any {
	key, text, _ := strings.Cut(override, "=")
	var parsed struct{ Value any }
	if toml.Unmarshal([]byte("value = "+text), &parsed) != nil {
		parsed.Value = strings.Trim(strings.TrimSpace(text), `"'`)
	}
	var layer map[string]any
	for _, name := range slices.Backward(strings.Split(strings.TrimSpace(key), ".")) {
		layer = map[string]any{name: parsed.Value}
		parsed.Value = layer
	}
	return layer
}

func (l layers) lookup(key ...string) any {
	for _, layer := range slices.Backward(l) {
		var value any = layer
		for _, name := range key {
			table, _ := value.(map[string]any)
			value = table[name]
		}
		if value != nil {
			return value
		}
	}
	return nil
}

func (l layers) text(key ...string) string {
	text, _ := l.lookup(key...).(string)
	return text
}
