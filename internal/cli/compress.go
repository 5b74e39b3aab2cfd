package cli

import (
	"bytes"
	"cmp"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"everestagi.com/everest/internal/host/safefile"
	"everestagi.com/everest/internal/request/rewrite"
	"everestagi.com/everest/internal/request/wire"
)

func (a *app) compressCommand() *cobra.Command {
	var text rewrite.Text
	var exitCode int
	var focus string
	command := &cobra.Command{
		Use:   "compress [FILE]",
		Short: "Shorten a file or standard input, as the model would get it",
		Args:  cobra.MaximumNArgs(1),
		RunE: a.action(func(command *cobra.Command, args []string) error {
			if command.Flags().Changed("exit-code") {
				text.ExitCode = &exitCode
			}
			if utf8.RuneCountInString(focus) > 1000 {
				return usagef("--focus takes at most 1,000 characters")
			}
			if focus != "" {
				text.Command = "# compress: " + strings.Join(strings.Fields(focus), " ") + "\n" + text.Command
			}
			input := a.stdin
			if len(args) == 1 && args[0] != "-" {
				file, err := os.Open(args[0])
				if err != nil {
					return err
				}
				defer file.Close()
				input = file
			} else if isTerminal(input) && len(args) == 0 {
				return usagef("name a file, or pipe the text in")
			}
			return a.compress(command, input, text)
		}),
	}
	command.Flags().StringVar(&text.Command, "command", "", "the `COMMAND` that printed the text")
	command.Flags().IntVar(&exitCode, "exit-code", 0, "its exit code, `N`")
	command.Flags().StringVar(&focus, "focus", "", "a `QUESTION` that the output should answer")
	return command
}

func (a *app) compress(command *cobra.Command, input io.Reader, text rewrite.Text) error {
	data, err := io.ReadAll(io.LimitReader(input, wire.MaxRequest+1))
	if err != nil {
		return err
	}
	if len(data) > wire.MaxRequest {
		a.say("the text is over 64 MiB, and is passed on unchanged")
		return a.copyData(io.MultiReader(bytes.NewReader(data), input))
	}
	options := a.env.RewriteOptions()
	options.Enabled = nil // the switch is for agents; here the user has asked
	rewriter := rewrite.New(options)
	defer rewriter.Close(0)

	text.Output = safefile.Text(data)
	if strings.ContainsRune(text.Output, 0) {
		a.say("the text has NUL bytes; if it is UTF-16 without a byte order mark, save it as UTF-8")
	}
	decision := rewriter.Shorten(command.Context(), text)
	if decision.Parts == nil && (decision.Failed || isTerminal(a.stderr)) {
		defer a.say("not shortened: %s", decision.Reason)
	}
	if decision.CompressorFailure != "" {
		defer a.say("the built-in engine was used, since %s", decision.CompressorFailure)
	}
	// Text that is not shortened comes out as it went in, with its byte order mark. Only UTF-16 is converted.
	unchanged := text.Output
	if bytes.HasSuffix(data, []byte(unchanged)) {
		unchanged = string(data)
	}
	return a.printData(cmp.Or(strings.Join(decision.Parts, ""), unchanged))
}
