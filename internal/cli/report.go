package cli

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"everestagi.com/everest/internal/state/outputs"
)

func (a *app) reportCommand() *cobra.Command {
	var file, needed string
	var asJSON bool
	command := &cobra.Command{
		Use:   "report ID",
		Short: "Write a bad shortening to a file, to attach to a bug report",
		Long: "Write one output, before and after, to a file, with what looks like a credential masked. It sends nothing.\n" +
			`ID is one that "everest show" lists, the start of one, or "last".`,
		Args:              oneArgument,
		ValidArgsFunction: a.completeOutput,
		RunE: a.action(func(_ *cobra.Command, args []string) error {
			if file == "-" && asJSON {
				return usagef("--json names the file that was written, so it cannot go with --output -")
			}
			pick, _ := a.pickRuns("") // only an id can be wrong
			output, err := outputs.Find(a.env.Store, pick, args[0])
			if err != nil {
				return err
			}
			output.Needed = needed
			if file == "-" {
				return a.printData(output.Report(a.env.Layout.Home))
			}
			file = cmp.Or(file, output.ReportName())
			if err := output.WriteReport(file, a.env.Layout.Home); err != nil {
				return fmt.Errorf("%w; choose another place with --output", err)
			}
			a.say("nothing was sent. Masking goes by shape, so read the file before you share it")
			if asJSON {
				return a.printJSON(map[string]string{"id": output.ID, "file": file})
			}
			a.printf("%s\n", file)
			return nil
		}),
	}
	command.Flags().StringVarP(&file, "output", "o", "", "write to `FILE`, or to stdout for - (default: everest-report-ID.txt)")
	command.Flags().StringVar(&needed, "needed", "", "say in `TEXT` what the agent needed and did not get")
	jsonFlag(command, &asJSON)
	return command
}
