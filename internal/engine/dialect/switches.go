package dialect

import (
	"maps"
	"slices"
	"strings"
)

// Switches are the agent's own settings by which a person can spend less. Any may be missing.
type Switches struct {
	// File holds them, with "~" for the home folder.
	File string
	// Server and Skill switch one off, by its name. Effort is set for a model, by its name.
	Server, Skill, Effort, FastTier, Suggestions *Switch
	// Tools has those of the agent's own tools that it can do without.
	Tools map[string]*Switch
}

// A Switch is a value for one setting. Any text in it may hold Name.
type Switch struct {
	Key   []string `json:"key"`
	Value any      `json:"value"`
	// Adds is set if the setting is a list, which is to gain the value.
	Adds bool `json:"adds"`
	// NeedsTable is set if the rest of its table must be in the same file, or the agent would refuse to start.
	NeedsTable bool `json:"-"`
}

// Name stands for that of a server, a skill, a tool or a model.
const Name = "NAME"

// For puts a name in the place of Name.
func (s Switch) For(name string) Switch {
	named := func(value any) any {
		if text, isText := value.(string); isText {
			return strings.ReplaceAll(text, Name, name)
		}
		return value
	}
	s.Key = slices.Clone(s.Key)
	for i, part := range s.Key {
		s.Key[i] = strings.ReplaceAll(part, Name, name)
	}
	s.Value = named(s.Value)
	if table, isTable := s.Value.(map[string]any); isTable {
		table = maps.Clone(table)
		for key, value := range table {
			table[key] = named(value)
		}
		s.Value = table
	}
	return s
}

// Sets gives a key a value.
func Sets(value any, key ...string) *Switch { return &Switch{Key: key, Value: value} }

// Adds puts a value in the list under a key.
func Adds(value any, key ...string) *Switch { return &Switch{Key: key, Value: value, Adds: true} }

// ForEach gives some tools the same switch.
func ForEach(each *Switch, tools ...string) map[string]*Switch {
	switches := map[string]*Switch{}
	for _, tool := range tools {
		switches[tool] = each
	}
	return switches
}
