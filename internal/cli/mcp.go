package cli

import (
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"everestagi.com/everest/internal/agent/lasting"
	"everestagi.com/everest/internal/mcp"
)

func (a *app) mcpCommand() *cobra.Command {
	var options mcp.Options
	command := &cobra.Command{
		Use:   "mcp",
		Short: "Serve the context and code tools to an agent, over standard input and output",
		Args:  cobra.NoArgs,
		RunE: a.action(func(command *cobra.Command, _ []string) (err error) {
			options.Project, err = projectFolder(options.Project)
			if err != nil {
				return err
			}
			if isTerminal(a.stdin) {
				a.say("waiting for an MCP client; an agent starts this command itself. Press Ctrl-C to leave")
			}
			if options.Run != "" {
				if membership, err := lasting.Helpers(a.env.Layout).Enter(); err == nil { // without it, an uninstall only does not end this process
					defer membership.Close()
				}
			}
			debug.SetGCPercent(40) // the server lives as long as its agent, and one question can fill the heap
			ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
			defer stop()
			return mcp.Serve(ctx, a.env, options, a.stdin, a.stdout)
		}),
	}
	command.Flags().StringVar(&options.Project, "project", "", "the project's folder, `DIR` (default: the working folder)")
	command.Flags().StringVar(&options.Run, "run", "", "the `ID` of the run that savings are filed under")
	return command
}

// projectFolder gives the absolute path of --project.
func projectFolder(flag string) (string, error) {
	folder, err := filepath.Abs(flag)
	if err != nil {
		return "", err
	}
	if info, err := os.Stat(folder); err != nil || !info.IsDir() {
		return "", fmt.Errorf("%s is not a folder; name the project's with --project", folder)
	}
	return folder, nil
}
