package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"everestagi.com/everest/internal/host/safefile"
	"everestagi.com/everest/internal/state/config"
	"everestagi.com/everest/internal/text/brief"
	"everestagi.com/everest/internal/text/redact"
)

func (a *app) configCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "config get|set|unset|list|edit|path",
		Short: "Show or change any setting",
		Example: "  everest config set level max\n  everest config set exclude.commands 'pytest *' 'terraform plan *'\n" +
			"  everest config set --add exclude.projects ~/src/secret\n  everest config unset level",
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return usagef("say get, set, unset, list, edit or path") },
	}
	command.AddCommand(
		a.configGetCommand(), a.configSetCommand(), a.configUnsetCommand(), a.configListCommand(), a.configEditCommand(), a.configPathCommand())
	return command
}

func (a *app) configGetCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use: "get KEY", Short: "Print the value in force; of a list, one member a line", Args: oneArgument, ValidArgsFunction: completeKey,
		RunE: a.action(func(_ *cobra.Command, args []string) error {
			setting, err := a.env.Config.Setting(args[0])
			if err != nil {
				return usageError{err}
			}
			if asJSON {
				return a.printJSON(setting.Value)
			}
			for _, line := range setting.Lines() {
				a.printf("%s\n", line)
			}
			return nil
		}),
	}
	jsonFlag(command, &asJSON)
	return command
}

func (a *app) configSetCommand() *cobra.Command {
	var add, remove bool
	command := &cobra.Command{
		Use: "set KEY VALUE...", Short: "Change a setting; a list takes several values", Args: atLeast(2), ValidArgsFunction: completeValue,
		RunE: a.quietAction(func(_ *cobra.Command, args []string) error {
			setting, err := a.env.Config.Setting(args[0])
			if err != nil {
				return usageError{err}
			}
			if (add || remove) && !setting.IsList() {
				return usagef("--add and --remove are for lists, and %s is none", setting.Key)
			}
			file := a.env.Layout.ConfigFile()
			if remove {
				return a.sayValue(setting.Key, config.RemoveFrom(file, setting.Key, args[1:]...))
			}
			change, err := setting.Parse(args[1:]...)
			if err == nil && setting.Key == config.ExcludedAgents {
				err = checkExcludedAgents(change.Value.([]string))
			}
			if err != nil {
				return usageError{err}
			}
			if add {
				return a.sayValue(setting.Key, config.AddTo(file, setting.Key, args[1:]...))
			}
			return a.sayValue(setting.Key, config.Set(file, change))
		}),
	}
	command.Flags().BoolVar(&add, "add", false, "add the values to a list")
	command.Flags().BoolVar(&remove, "remove", false, "take the values out of a list")
	command.MarkFlagsMutuallyExclusive("add", "remove")
	return command
}

// checkExcludedAgents is here since package config knows no agents.
func checkExcludedAgents(names []string) error {
	for _, name := range names {
		if !slices.Contains(agentChoices(), name) {
			return fmt.Errorf("%s takes %s, each as an argument of its own, not %q", config.ExcludedAgents, brief.Series(agentChoices(), "or"), name)
		}
	}
	return nil
}

func (a *app) configUnsetCommand() *cobra.Command {
	return &cobra.Command{
		Use: "unset KEY", Short: "Go back to a setting's default", Args: oneArgument, ValidArgsFunction: completeKey,
		RunE: a.quietAction(func(_ *cobra.Command, args []string) error {
			setting, err := a.env.Config.Setting(args[0])
			if err != nil {
				return usageError{err}
			}
			return a.sayValue(setting.Key, config.Set(a.env.Layout.ConfigFile(), config.Change{Key: setting.Key}))
		}),
	}
}

// sayValue tells how an edit ended, and warns if a variable hides it.
func (a *app) sayValue(key string, editErr error) error {
	if errors.Is(editErr, config.ErrBrokenFile) {
		return fmt.Errorf("%w, with: everest config edit", editErr)
	}
	if editErr != nil {
		return editErr
	}
	saved, err := config.Load(a.env.Layout.ConfigFile())
	if err != nil {
		return err
	}
	inFile, _ := saved.Setting(key) // the caller has found this key
	saved.ApplyEnvironment()
	inForce, _ := saved.Setting(key)
	a.say("%s is %s", key, displayValue(inFile))
	a.sayDoubts(saved, key)
	if displayValue(inForce) != displayValue(inFile) {
		a.say("but a COMPRESS_* variable in this shell makes it %s", displayValue(inForce))
	}
	return nil
}

func (a *app) sayDoubts(saved config.Config, key string) {
	for _, doubt := range saved.Doubts(key, a.env.Layout.Home) {
		a.say("%s", doubt)
	}
}

// displayValue masks a password in an address. Only "config get" prints one.
func displayValue(setting config.Setting) string {
	lines := setting.Lines()
	if !setting.IsList() {
		return cmp.Or(redact.Mask(strings.Join(lines, "")), "not set")
	}
	quoted := make([]string, len(lines))
	for i, line := range lines {
		quoted[i] = fmt.Sprintf("%q", line)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

func (a *app) configListCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use: "list", Short: "List every setting, with the value in force and its meaning", Args: cobra.NoArgs,
		RunE: a.action(func(*cobra.Command, []string) error {
			values := map[string]any{}
			rows := [][]string{{"SETTING", "VALUE", "MEANING"}}
			for _, setting := range a.env.Config.Settings() {
				values[setting.Key] = setting.Value
				if text, isText := setting.Value.(string); isText {
					values[setting.Key] = redact.Mask(text)
				}
				rows = append(rows, []string{setting.Key, brief.OneLine(displayValue(setting), 40), setting.Meaning})
			}
			if asJSON {
				return a.printJSON(values)
			}
			a.printTable("lll", rows)
			return nil
		}),
	}
	jsonFlag(command, &asJSON)
	return command
}

func (a *app) configPathCommand() *cobra.Command {
	return &cobra.Command{
		Use: "path", Short: "Print where the settings file is, or would be", Args: cobra.NoArgs,
		RunE: a.quietAction(func(*cobra.Command, []string) error { return a.printData(a.env.Layout.ConfigFile() + "\n") }),
	}
}

func (a *app) configEditCommand() *cobra.Command {
	return &cobra.Command{
		Use: "edit", Short: "Open the settings file in $VISUAL or $EDITOR, and check it afterwards", Args: cobra.NoArgs,
		RunE: a.quietAction(func(*cobra.Command, []string) error {
			file := a.env.Layout.ConfigFile()
			if _, err := os.Lstat(file); errors.Is(err, fs.ErrNotExist) {
				const opening = "# Everest's settings. To see them all, run: everest config list\n"
				if err := safefile.Write(file, []byte(opening), safefile.PrivateFile); err != nil {
					return err
				}
			}
			// The variables hold a shell command, such as "code --wait". The file's name stays an argument.
			name := cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR"), "vi")
			editor := exec.Command("/bin/sh", "-c", name+` "$1"`, "sh", file)
			editor.Stdin, editor.Stdout, editor.Stderr = a.stdin, a.stdout, a.stderr
			if err := editor.Run(); err != nil {
				return fmt.Errorf("%s: %w; set EDITOR to the editor that you use", name, err)
			}
			edited, err := config.Load(file)
			if err != nil {
				return fmt.Errorf("%w; to correct that, run: everest config edit", err)
			}
			for _, warning := range edited.Warnings {
				a.say("%s", warning)
			}
			return nil
		}),
	}
}

func completeKey(_ *cobra.Command, args []string, _ string) (keys []cobra.Completion, _ cobra.ShellCompDirective) {
	if len(args) == 0 {
		for _, setting := range config.Default().Settings() {
			keys = append(keys, cobra.CompletionWithDesc(setting.Key, setting.Meaning))
		}
	}
	return keys, cobra.ShellCompDirectiveNoFileComp
}

func completeValue(command *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if len(args) == 0 {
		return completeKey(command, args, typed)
	}
	setting, err := config.Default().Setting(args[0])
	switch {
	case err != nil || len(args) > 1 && !setting.IsList():
		return nil, cobra.ShellCompDirectiveNoFileComp
	case setting.Key == config.ExcludedProjects:
		return nil, cobra.ShellCompDirectiveFilterDirs
	case setting.Key == config.ExcludedAgents:
		return agentChoices(), cobra.ShellCompDirectiveNoFileComp
	case setting.IsPath():
		return nil, cobra.ShellCompDirectiveDefault
	}
	return setting.Choices(), cobra.ShellCompDirectiveNoFileComp
}
