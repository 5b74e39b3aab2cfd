package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"everestagi.com/everest/internal/doctor"
	"everestagi.com/everest/internal/text/brief"
)

func (a *app) doctorCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Check the installation and run a self-test",
		Args:  cobra.NoArgs,
		RunE: a.quietAction(func(command *cobra.Command, _ []string) error {
			report := doctor.Run(command.Context(), a.env)
			if asJSON {
				if err := a.printJSON(report); err != nil {
					return err
				}
			} else {
				a.printf("%s\n\n", a.paint(bold, report.Diagnosis))
				a.printChecks(report.Checks)
				// The sample would push a fault off the screen.
				if report.OK {
					a.printSelfTest(report.SelfTest)
				}
			}
			if !report.OK {
				return exitCode(1)
			}
			return nil
		}),
	}
	jsonFlag(command, &asJSON)
	return command
}

func (a *app) printChecks(checks []doctor.Check) {
	labels := map[doctor.Status]string{
		doctor.OK: a.paint(green, "ok  "), doctor.Warning: a.paint(yellow, "warn"), doctor.Failure: a.paint(red, "FAIL"),
	}
	for _, check := range checks {
		a.printf("%s  %-10s  %s\n", labels[check.Status], check.Name, check.Detail)
		if check.Remedy != "" {
			a.printf("%18s%s\n", "", check.Remedy)
		}
	}
}

func (a *app) printSelfTest(test *doctor.SelfTest) {
	if test == nil {
		return
	}
	const shown = 4
	before := strings.Split(strings.TrimSpace(test.Before), "\n")
	a.printf("\n%s\n  %s\n  %s\n", a.paint(bold, "Self-test, before: what the terminal shows"), strings.Join(before[:shown], "\n  "),
		a.paint(faint, "... and "+brief.Counted(len(before)-shown, "more line")))
	a.printf("%s\n  %s\n", a.paint(bold, "Self-test, after: what the model gets"), strings.ReplaceAll(strings.TrimSpace(test.After), "\n", "\n  "))
}
