package launch

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
)

// An agent's commands inherit the variables that point it at its proxy. If one of them starts another agent,
// that launch must see the user's own values, or it would take the first proxy for the user's gateway.
const replacedVariable = "EVEREST_REPLACED"

// A replacement is what a launch has done to one variable.
type replacement struct {
	// Hash is that of the launch's value.
	Hash string `json:"hash"`
	// Users is nil if the variable was not set.
	Users *string `json:"users"`
}

// withReplacements gives an environment with some variables replaced, and a record of that.
func withReplacements(users []string, variables map[string]string) []string {
	environment := slices.Clone(users)
	replaced := map[string]replacement{}
	for name, value := range variables {
		done := replacement{Hash: hashOf(value)}
		for _, entry := range users {
			if earlier, isSet := strings.CutPrefix(entry, name+"="); isSet {
				done.Users = &earlier
			}
		}
		replaced[name] = done
		environment = append(environment, name+"="+value)
	}
	if len(replaced) == 0 {
		return environment
	}
	record, _ := json.Marshal(replaced)
	return append(environment, replacedVariable+"="+string(record))
}

// restoreEnvironment undoes an outer launch's replacements in this process. A value that has been changed since stays.
func restoreEnvironment() {
	var replaced map[string]replacement
	_ = json.Unmarshal([]byte(os.Getenv(replacedVariable)), &replaced) // no record, no outer launch
	_ = os.Unsetenv(replacedVariable)
	for name, done := range replaced {
		switch {
		case hashOf(os.Getenv(name)) != done.Hash:
		case done.Users == nil:
			_ = os.Unsetenv(name)
		default:
			_ = os.Setenv(name, *done.Users)
		}
	}
}

func without(environment []string, name string) []string {
	return slices.DeleteFunc(slices.Clone(environment), func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
}
