package cli

import (
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"everestagi.com/everest/internal/state/config"
)

func TestHelpUsesNoPrivateWords(t *testing.T) {
	private := regexp.MustCompile(`(?i).*(parked|gateway|went whole|pointer|o200k).*`)
	check := func(name, text string) {
		// Scripts pass this flag, so it keeps its name.
		if line := private.FindString(strings.ReplaceAll(text, "--auto-gateway", "")); line != "" {
			t.Errorf("%s: %s", name, line)
		}
	}
	commands := []*cobra.Command{new(app).root()}
	for i := 0; i < len(commands); i++ {
		command := commands[i]
		check(command.CommandPath(), command.Short+"\n"+command.Long+"\n"+command.UsageString())
		commands = append(commands, command.Commands()...)
	}
	for _, setting := range config.Default().Settings() {
		check(setting.Key, setting.Meaning)
	}
}
