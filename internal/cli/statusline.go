package cli

import (
	"io"
	"time"

	"github.com/spf13/cobra"

	"everestagi.com/everest/internal/agent/agents"
	"everestagi.com/everest/internal/agent/statusline"
	"everestagi.com/everest/internal/host/safefile"
)

func (a *app) statusLineCommand() *cobra.Command {
	const maxInput = 1 << 20
	return &cobra.Command{
		Use:   "statusline",
		Short: "Print a conversation's saving and limits, for an agent's status line",
		Long: "Read the JSON that an agent gives its status line, and print this conversation's saving and your plan's limits.\n" +
			"To have the plugin add it after your own status line, run: everest config set status_line true",
		Args: cobra.NoArgs,
		RunE: a.quietAction(func(*cobra.Command, []string) error {
			if isTerminal(a.stdin) {
				return usagef("an agent calls this, with JSON on stdin; to have the plugin add it, run: everest config set status_line true")
			}
			input, err := io.ReadAll(io.LimitReader(a.stdin, maxInput))
			if err != nil {
				return err
			}
			line, err := statusline.Line(a.env, agents.All(), []byte(safefile.Text(input)), time.Now())
			if err == nil {
				a.printf("%s\n", line)
			}
			return err
		}),
	}
}
