package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"everestagi.com/everest/internal/mcp"
	"everestagi.com/everest/internal/mcp/symbols"
	"everestagi.com/everest/internal/state/config"
)

// A contextSetting's value is a bool, an int or a list of names.
type contextSetting struct{ config.Setting }

func contextSettings(c config.Config) (settings []contextSetting) {
	for _, key := range []string{
		"context.guidance.mcp_tools", config.ProtectedTools, "context.ttl_minutes", "context.auto_gateway", "hooks.post_tool", "hooks.pre_compact",
	} {
		setting, _ := c.Setting(key) // each of these exists
		settings = append(settings, contextSetting{setting})
	}
	return settings
}

func (s contextSetting) flag() string {
	return strings.ReplaceAll(s.Key[strings.LastIndexByte(s.Key, '.')+1:], "_", "-")
}

func (s contextSetting) text() string {
	switch value := s.Value.(type) {
	case bool:
		if value {
			return "on"
		}
		return "off"
	case []string:
		return cmp.Or(strings.Join(value, ","), "none")
	}
	return fmt.Sprint(s.Value)
}

// form says how a value is written.
func (s contextSetting) form() string {
	switch s.Value.(type) {
	case bool:
		return "on|off"
	case []string:
		return "NAME,NAME|none"
	}
	return "MINUTES"
}

func (s contextSetting) parse(text string) (config.Change, error) {
	word := strings.ToLower(strings.TrimSpace(text))
	switch s.Value.(type) {
	case bool:
		if on, ok := config.ParseSwitch(word); ok {
			return config.Change{Key: s.Key, Value: on}, nil
		}
		if word == "y" || word == "n" { // as people answer a question
			return config.Change{Key: s.Key, Value: word == "y"}, nil
		}
	case int:
		if number, err := strconv.Atoi(word); err == nil {
			return config.Change{Key: s.Key, Value: number}, nil
		}
	case []string:
		if word == "none" {
			return s.Parse()
		}
		change, err := s.Parse(strings.FieldsFunc(strings.TrimSpace(text), func(r rune) bool { return r == ',' })...)
		if err != nil {
			err = errors.New(strings.Replace(err.Error(), s.Key, s.flag(), 1))
		}
		return change, err
	}
	return config.Change{}, fmt.Errorf("%s takes %s, not %q", s.flag(), s.form(), text)
}

func (a *app) contextCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "context show|setup",
		Short: "Show or change the settings of the context tools and the hooks",
		Args:  cobra.NoArgs,
		RunE:  func(*cobra.Command, []string) error { return usagef("say show or setup") },
	}
	var asJSON bool
	show := &cobra.Command{
		Use:   "show",
		Short: "Show the settings, and the tools that an agent is offered",
		Args:  cobra.NoArgs,
		RunE:  a.action(func(*cobra.Command, []string) error { return a.showContext(a.env.Config, asJSON) }),
	}
	jsonFlag(show, &asJSON)
	setup := &cobra.Command{
		Use:     "setup",
		Short:   "Change the settings, by flags or by answering questions",
		Example: "  everest context setup\n  everest context setup --protect-tools WebFetch,mcp__db__query --ttl-minutes 120",
		Args:    cobra.NoArgs,
		RunE:    a.quietAction(a.setUpContext),
	}
	for _, s := range contextSettings(config.Config{}) {
		setup.Flags().String(s.flag(), "", fmt.Sprintf("%s: `%s`", s.Meaning, s.form()))
	}
	command.AddCommand(show, setup)
	return command
}

func (a *app) showContext(c config.Config, asJSON bool) error {
	values := map[string]any{}
	rows := [][]string{{"SETTING", "VALUE", "MEANING"}}
	for _, s := range contextSettings(c) {
		values[s.Key] = s.Value
		rows = append(rows, []string{s.Key, s.text(), s.Meaning})
	}
	if asJSON {
		return a.printJSON(map[string]any{
			"settings": values, "tools": mcp.ToolNames(c), "added_tokens": mcp.AddedTokens(c), "code_tools_available": symbols.Available,
		})
	}
	a.printTable("lll", rows)
	a.printf("\nTools: %s\nThey add about %d tokens to a request.\n", strings.Join(mcp.ToolNames(c), ", "), mcp.AddedTokens(c))
	if !symbols.Available {
		a.printf("The code tools are absent from this build, which was made without cgo.\n")
	}
	return nil
}

func (a *app) setUpContext(command *cobra.Command, _ []string) (err error) {
	if a.env.ConfigError != nil {
		return fmt.Errorf("%w; correct that first", a.env.ConfigError)
	}
	var changes []config.Change
	for _, s := range contextSettings(a.env.Config) {
		if flag := command.Flags().Lookup(s.flag()); flag.Changed {
			change, err := s.parse(flag.Value.String())
			if err != nil {
				return usagef("--%v", err)
			}
			changes = append(changes, change)
		}
	}
	if len(changes) == 0 && !isTerminal(a.stdin) {
		return usagef("name a setting to change, such as --ttl-minutes 60, or run this in a terminal to be asked")
	}
	if len(changes) == 0 {
		changes, err = a.askForContext()
		if err != nil {
			return err
		}
	}
	file := a.env.Layout.ConfigFile()
	if err := config.Set(file, changes...); err != nil {
		return err
	}
	changed, err := config.Load(file)
	if err != nil {
		return err
	}
	if len(changes) > 0 {
		a.say("saved in %s; an agent that is running keeps the tools that it was offered", a.env.Layout.Display(file))
	}
	for _, change := range changes {
		a.sayDoubts(changed, change.Key)
	}
	return a.showContext(changed, false)
}

func (a *app) askForContext() (changes []config.Change, err error) {
	fmt.Fprintln(a.stderr, "Press Enter to keep the value in brackets.")
	answers := bufio.NewScanner(a.stdin)
	for _, s := range contextSettings(a.env.Config) {
		for {
			fmt.Fprintf(a.stderr, "%s: %s (%s) [%s]: ", s.flag(), s.Meaning, s.form(), s.text())
			if !answers.Scan() {
				fmt.Fprintln(a.stderr)
				return nil, errors.New("stopped; nothing was changed")
			}
			if strings.TrimSpace(answers.Text()) == "" {
				break
			}
			change, err := s.parse(answers.Text())
			if err == nil {
				changes = append(changes, change)
				break
			}
			a.say("%v", err)
		}
	}
	return changes, nil
}
