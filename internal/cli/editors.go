package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"everestagi.com/everest/installer"
	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/agent/editors"
)

func (a *app) editorsCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "editors",
		Short: "Cover the agents' extensions in VS Code, its forks and Zed, and list addresses for other clients",
		Args:  cobra.NoArgs,
		RunE: a.action(func(*cobra.Command, []string) error {
			report := editorsReport{editors.Find(a.env.Layout), editors.Addresses(a.env.Config.Proxy.Listen)}
			if asJSON {
				return a.printJSON(report)
			}
			a.printEditors(report)
			return nil
		}),
	}
	jsonFlag(command, &asJSON)
	command.AddCommand(&cobra.Command{
		Use:   "wire [EDITOR...]",
		Short: "Make the extensions start their agent through Everest (default: in every editor)",
		Long: "Install the agent's plugin if it has one, and else add one setting to the editor's settings.json. The rest stays as it is,\n" +
			"and the editor keeps working if Everest is deleted. The editors are: " + strings.Join(editors.Names(), ", ") + ".",
		ValidArgs: editors.Names(),
		RunE:      a.action(a.wireEditors),
	}, &cobra.Command{
		Use:       "unwire [EDITOR...]",
		Short:     "Take those settings out again (default: in every editor)",
		ValidArgs: editors.Names(),
		RunE:      a.quietAction(a.unwireEditors),
	})
	return command
}

type editorsReport struct {
	Editors   []editors.Editor `json:"editors"`
	Addresses []agent.Address  `json:"addresses"`
}

func (a *app) printEditors(report editorsReport) {
	rows := [][]string{{"EDITOR", "EXTENSION", "STATE"}}
	for _, editor := range report.Editors {
		if len(editor.Extensions) == 0 {
			rows = append(rows, []string{editor.Title, "none"})
		}
		for _, extension := range editor.Extensions {
			state := "wired"
			remedy := "run: everest editors wire " + editor.Name
			switch {
			case !extension.Wired:
				state = "not wired; " + cmp.Or(extension.Problem, remedy)
			case extension.Problem != "":
				state = "wired, but " + extension.Problem
			case extension.MissingProgram != "":
				state = "wired to " + a.env.Layout.Display(extension.MissingProgram) + ", which is gone; " + remedy
			}
			rows = append(rows, []string{editor.Title, extension.Title, state})
		}
	}
	if len(report.Editors) == 0 {
		a.printf("Neither VS Code, nor a fork of it, nor Zed was found.\n")
	} else {
		a.printTable("lll", rows)
	}
	a.printf("\nAny other client needs the tray or 'everest proxy' running, and its own address:\n\n")
	rows = [][]string{{"CLIENT", "SETTING", "ADDRESS"}}
	for _, address := range report.Addresses {
		rows = append(rows, []string{address.Client, address.Setting, address.URL})
	}
	a.printTable("lll", rows)
}

// chooseEditors gives the named editors, or with no names all that the user has.
func (a *app) chooseEditors(names []string) (chosen []editors.Editor, err error) {
	found := editors.Find(a.env.Layout)
	if len(names) == 0 {
		return found, nil
	}
	for _, name := range names {
		name = strings.ToLower(name)
		if !slices.Contains(editors.Names(), name) {
			return nil, usagef("%q is not an editor that Everest knows; choose from %s", name, strings.Join(editors.Names(), ", "))
		}
		at := slices.IndexFunc(found, func(editor editors.Editor) bool { return editor.Name == name })
		if at < 0 {
			return nil, fmt.Errorf("the settings of %s were not found; start it once, then try again", name)
		}
		chosen = append(chosen, found[at])
	}
	return chosen, nil
}

func (a *app) wireEditors(_ *cobra.Command, names []string) error {
	chosen, err := a.chooseEditors(names)
	if err != nil {
		return err
	}
	chosen = slices.DeleteFunc(chosen, func(editor editors.Editor) bool { return len(editor.Extensions) == 0 })
	if len(chosen) == 0 {
		return errors.New("no agent's extension was found; install one first, or for other clients see: everest editors")
	}
	program, err := ownPath()
	if err != nil {
		return err
	}
	in, err := installer.New()
	if err == nil {
		err = in.NoteFolders()
	}
	if err != nil {
		return err
	}
	for _, editor := range chosen {
		changed, failure := editors.Wire(a.env.Layout, editor, program)
		err = errors.Join(err, failure)
		if len(changed) == 0 && failure == nil {
			a.say("%s is wired, to %s; its settings needed no change", editor.Title, a.env.Layout.Display(program))
		}
		for _, file := range changed {
			a.say("wired %s in %s; reload its windows", editor.Title, a.env.Layout.Display(file))
		}
	}
	return err
}

func (a *app) unwireEditors(_ *cobra.Command, names []string) error {
	chosen, err := a.chooseEditors(names)
	if err != nil {
		return err
	}
	var changed []string
	if len(names) == 0 {
		changed, err = editors.UnwireAll(a.env.Layout)
	} else {
		for _, editor := range chosen {
			files, failure := editors.Unwire(a.env.Layout, editor)
			changed = append(changed, files...)
			err = errors.Join(err, failure)
		}
	}
	for _, file := range changed {
		a.say("restored %s", a.env.Layout.Display(file))
	}
	if len(changed) == 0 && err == nil {
		a.say("no editor was wired")
	}
	return err
}
