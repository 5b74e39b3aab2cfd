package config

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// A Setting is one key of config.toml, with the value that it has in some Config.
type Setting struct {
	Key string `json:"key"`
	// Value is a bool, a number, a string or a list of strings. It is nil for a setting that has no default and is not set.
	Value   any    `json:"value"`
	Meaning string `json:"meaning"`

	kind reflect.Type
}

// Settings lists every setting, in the order of Config's fields. Of the prices it lists those that are set.
func (c Config) Settings() []Setting {
	settings := settingsOf("", reflect.ValueOf(c))
	for _, model := range slices.Sorted(maps.Keys(c.Prices)) {
		rates := settingsOf(pricesPrefix+model+".", reflect.ValueOf(c.Prices[model]))
		settings = append(settings, slices.DeleteFunc(rates, func(rate Setting) bool { return rate.Value == nil })...)
	}
	return settings
}

const pricesPrefix = "prices."

var durationType = reflect.TypeFor[Duration]()

func settingsOf(prefix string, table reflect.Value) (settings []Setting) {
	for field, value := range table.Fields() {
		key := prefix + field.Tag.Get("toml")
		kind := field.Type
		if kind.Kind() == reflect.Pointer {
			kind = kind.Elem()
		}
		switch {
		case field.Tag.Get("toml") == "-" || kind.Kind() == reflect.Map:
		case kind.Kind() == reflect.Struct && kind != durationType:
			settings = append(settings, settingsOf(key+".", value)...)
		default:
			settings = append(settings, Setting{Key: key, Value: plain(value), Meaning: meaningOf(key), kind: kind})
		}
	}
	return settings
}

// plain gives a field's value as one of the types that Setting.Value names.
func plain(value reflect.Value) any {
	value = reflect.Indirect(value)
	switch {
	case !value.IsValid():
		return nil
	case value.Type() == durationType:
		return value.Interface().(Duration).String()
	case value.Kind() == reflect.String:
		return value.String()
	case value.Kind() == reflect.Slice:
		return append([]string{}, value.Interface().([]string)...)
	}
	return value.Interface()
}

// ErrUnknownSetting is returned for a key that config.toml does not have.
var ErrUnknownSetting = errors.New("there is no setting")

// Setting finds one by its key. Any model's name may stand in a price's key, as in "prices.gpt-6.1-sol.input".
func (c Config) Setting(key string) (Setting, error) {
	settings := c.Settings()
	if parts := splitKey(key); strings.HasPrefix(key, pricesPrefix) && len(parts) == 3 {
		settings = settingsOf(pricesPrefix+parts[1]+".", reflect.ValueOf(c.Prices[parts[1]]))
		key = strings.Join(parts, ".")
	}
	var near []string
	for _, setting := range settings {
		if setting.Key == key {
			return setting, nil
		}
		if resembles(setting.Key, key) {
			near = append(near, setting.Key)
		}
	}
	if len(near) > 0 {
		return Setting{}, fmt.Errorf("%w %q; did you mean %s?", ErrUnknownSetting, key, strings.Join(near, " or "))
	}
	return Setting{}, fmt.Errorf("%w %q; list them with: everest config list", ErrUnknownSetting, key)
}

// resembles allows for a missing table or ending, a capital, and a dash in place of an underscore.
func resembles(key, typed string) bool {
	const shortest = 4
	typed = strings.ToLower(strings.ReplaceAll(typed, "-", "_"))
	return len(typed) >= shortest && (strings.Contains(key, typed) || strings.HasPrefix(typed, key))
}

// splitKey parts a key at its dots, except those in a model's name.
func splitKey(key string) []string {
	rest, isPrice := strings.CutPrefix(key, pricesPrefix)
	if last := strings.LastIndexByte(rest, '.'); isPrice && last > 0 {
		return []string{"prices", strings.Trim(rest[:last], `"`), rest[last+1:]}
	}
	return strings.Split(key, ".")
}

// IsList reports whether the setting takes any number of values.
func (s Setting) IsList() bool { return s.kind.Kind() == reflect.Slice }

// IsPath reports whether the setting's values name files or folders.
func (s Setting) IsPath() bool {
	return s.Key == ExcludedProjects || strings.HasSuffix(s.Key, "_file") || strings.HasSuffix(s.Key, "_files")
}

// Choices lists the values that the setting can have, if they are few.
func (s Setting) Choices() []string {
	switch {
	case s.kind.Kind() == reflect.Bool:
		return []string{"true", "false"}
	case s.Key == "level":
		return []string{string(Lossless), string(Standard), string(Max)}
	case s.Key == "history.scorer":
		return []string{"local", "jev"}
	}
	return nil
}

// Lines writes the value as Parse reads it: one line, or one for each member of a list.
func (s Setting) Lines() []string {
	switch value := s.Value.(type) {
	case nil:
		return nil
	case []string:
		return value
	case float64:
		return []string{strconv.FormatFloat(value, 'f', -1, 64)}
	}
	return []string{fmt.Sprint(s.Value)}
}

// Parse reads a value as a person types it, and checks it. A list is one text for each member, or a single one as TOML writes it.
func (s Setting) Parse(texts ...string) (Change, error) {
	value, err := s.parseValue(texts)
	if err != nil {
		return Change{}, fmt.Errorf("%s %w", s.Key, err)
	}
	change := Change{Key: s.Key, Value: value}
	_, err = apply("", []Change{change})
	return change, err
}

func (s Setting) parseValue(texts []string) (any, error) {
	if s.IsList() {
		return s.parseList(texts)
	}
	if len(texts) != 1 {
		return nil, errors.New("takes one value")
	}
	text := strings.TrimSpace(texts[0])
	switch s.kind.Kind() {
	case reflect.Bool:
		if on, ok := ParseSwitch(text); ok {
			return on, nil
		}
		return nil, fmt.Errorf("takes true or false, not %q", text)
	case reflect.Int:
		if number, err := strconv.Atoi(text); err == nil {
			return number, nil
		}
		return nil, fmt.Errorf("takes a whole number, not %q", text)
	case reflect.Float64:
		if number, err := strconv.ParseFloat(text, 64); err == nil {
			return number, nil
		}
		return nil, fmt.Errorf("takes a number such as 0.5, not %q", text)
	}
	switch {
	case s.kind == durationType:
		return text, new(Duration).UnmarshalText([]byte(text))
	case s.Key == "proxy.listen":
		return text, checkListen(text)
	case s.Key == outboundProxy:
		return text, checkOutboundProxy(text)
	case s.Choices() != nil:
		return strings.ToLower(text), nil
	}
	return s.anchored(text)
}

func (s Setting) parseList(texts []string) ([]string, error) {
	var written struct{ List []string }
	if len(texts) == 1 && toml.Unmarshal([]byte("List = "+texts[0]), &written) == nil {
		texts = written.List
	}
	members := []string{}
	for _, text := range texts {
		member, err := s.anchored(strings.TrimSpace(text))
		if err != nil {
			return nil, err
		}
		if !slices.Contains(members, member) {
			members = append(members, member)
		}
	}
	if s.Key == ProtectedTools {
		return members, checkTools(members)
	}
	return members, nil
}

// anchored makes a path absolute, since those who read the setting work in other folders.
func (s Setting) anchored(text string) (string, error) {
	if !s.IsPath() || text == "" || isInHome(text) {
		return text, nil
	}
	return filepath.Abs(text)
}

// ProtectedTools is the key of the tools whose results are never shortened.
const ProtectedTools = "context.guidance.protect_tools"

// AddTo adds members to a list in a config file, unless it has them. Edits take turns, as with Set.
func AddTo(path, key string, members ...string) error {
	return editList(path, key, members, func(list, members []string) ([]string, error) {
		return append(list, slices.DeleteFunc(members, func(member string) bool { return slices.Contains(list, member) })...), nil
	})
}

// RemoveFrom takes members out of a list in a config file. It fails if the list lacks one.
func RemoveFrom(path, key string, members ...string) error {
	return editList(path, key, nil, func(list, _ []string) ([]string, error) {
		for _, member := range members {
			absolute, _ := Setting{Key: key}.anchored(member) // a path may be typed as it was for AddTo
			at := slices.IndexFunc(list, func(listed string) bool { return listed == member || listed == absolute })
			if at < 0 {
				return nil, fmt.Errorf("%s does not hold %q", key, member)
			}
			list = slices.Delete(list, at, at+1)
		}
		return list, nil
	})
}

func editList(path, key string, texts []string, change func(list, parsed []string) ([]string, error)) error {
	return update(path, func(text string) (string, error) {
		current, err := parse(text)
		if err != nil {
			return "", err
		}
		setting, err := current.Setting(key)
		if err != nil {
			return "", err
		}
		if !setting.IsList() {
			return "", fmt.Errorf("%s is no list", key)
		}
		parsed, err := setting.parseList(texts)
		if err != nil {
			return "", fmt.Errorf("%s %w", key, err)
		}
		list, err := change(setting.Lines(), parsed)
		if err != nil {
			return "", err
		}
		return apply(text, []Change{{Key: key, Value: list}})
	})
}
