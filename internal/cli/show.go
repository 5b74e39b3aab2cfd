package cli

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/text/brief"
)

// An output is one tool result and what was done with it.
type output struct {
	ID           string    `json:"id"`
	Time         time.Time `json:"time"`
	Command      string    `json:"command"`
	Kind         string    `json:"kind"`
	Shortened    bool      `json:"shortened"`
	Reason       string    `json:"reason"`
	BytesBefore  int       `json:"bytes_before"`
	BytesAfter   int       `json:"bytes_after"`
	TokensBefore int       `json:"tokens_before,omitempty"`
	TokensAfter  int       `json:"tokens_after,omitempty"`
	Before       string    `json:"before,omitempty"`
	After        string    `json:"after,omitempty"`
	// CompressorFailure is why the built-in engine took it in place of the model-backed one.
	CompressorFailure string `json:"compressor_failure,omitempty"`
}

func describeOutput(d *store.Decision) output {
	return output{
		ID: d.Key.ID(), Time: d.Created, Command: d.Command, Kind: d.Kind, Shortened: d.Parts != nil, Reason: d.Reason,
		BytesBefore: d.BytesBefore, BytesAfter: d.BytesAfter, TokensBefore: d.TokensBefore, TokensAfter: d.TokensAfter,
		CompressorFailure: d.CompressorFailure,
	}
}

func (o output) decision() string {
	text := o.Reason
	if !o.Shortened {
		text = "whole: " + text
	}
	if o.CompressorFailure != "" {
		text += "; built-in, since " + o.CompressorFailure
	}
	return text
}

func (a *app) showCommand() *cobra.Command {
	var asJSON bool
	var limit int
	command := &cobra.Command{
		Use:   "show [ID]",
		Short: "List recent outputs and each decision, or show one before and after",
		Args:  cobra.MaximumNArgs(1),
		RunE: a.action(func(_ *cobra.Command, args []string) error {
			if len(args) == 1 {
				return a.showOne(args[0], asJSON)
			}
			if limit < 1 {
				return usagef("--limit must be 1 or more")
			}
			return a.showRecent(limit, asJSON)
		}),
	}
	command.Flags().IntVar(&limit, "limit", 20, "list at most `N` outputs")
	jsonFlag(command, &asJSON)
	return command
}

func (a *app) showRecent(limit int, asJSON bool) error {
	outputs := []output{}
	if a.env.Store.Exists() {
		decisions, err := a.env.Store.Recent(limit)
		if err != nil {
			return fmt.Errorf("%w; run: everest doctor", err)
		}
		for _, d := range decisions {
			outputs = append(outputs, describeOutput(d))
		}
	}
	if asJSON {
		return a.printJSON(outputs)
	}
	if len(outputs) == 0 {
		a.printf("No outputs yet. Those under 2,048 characters are never shortened, and are not listed.\n")
		return nil
	}
	rows := [][]string{{"ID", "WHEN", "BYTES", "SENT", "COMMAND", "DECISION"}}
	for _, o := range outputs {
		rows = append(rows, []string{
			o.ID, shortTime(o.Time), brief.Number(o.BytesBefore), brief.Number(o.BytesAfter),
			brief.OneLine(o.Command, 32), brief.OneLine(o.decision(), 120),
		})
	}
	a.printTable("llrrll", rows)
	return nil
}

func parseID(text string) (string, error) {
	id, ok := store.ParseID(text)
	if !ok {
		return "", fmt.Errorf("%q is not an id, which is 12 hex digits; list them with: everest show", text)
	}
	return id, nil
}

func (a *app) showOne(text string, asJSON bool) error {
	id, err := parseID(text)
	if err != nil {
		return err
	}
	d, err := a.env.Store.Find(id)
	if errors.Is(err, store.ErrNotFound) {
		return fmt.Errorf("no output has the id %s; it may have expired. List them with: everest show", id)
	}
	if err != nil {
		return err
	}
	o := describeOutput(d)
	if o.Shortened {
		for _, part := range d.Parts {
			o.After += part
			if !strings.HasSuffix(part, "\n") && len(d.Parts) > 1 {
				o.After += "\n"
			}
		}
		o.Before, err = a.env.Store.Original(id)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
	}
	if asJSON {
		return a.printJSON(o)
	}
	a.printf("command   %s\nwhen      %s\ndecision  %s\n", brief.OneLine(o.Command, 200), shortTime(o.Time), o.decision())
	if !o.Shortened {
		a.printf("\nThe model got all %s bytes, so Everest kept no copy.\n", brief.Number(o.BytesBefore))
		return nil
	}
	if o.Before == "" {
		o.Before = "(the original has expired)"
	}
	a.printSide("before", o.Before, o.BytesBefore, o.TokensBefore)
	a.printSide("after, as the model got it", o.After, o.BytesAfter, o.TokensAfter)
	return nil
}

func (a *app) printSide(title, text string, bytes, tokens int) {
	size := brief.Counted(bytes, "byte")
	if tokens > 0 {
		size += ", " + brief.Counted(tokens, "token")
	}
	a.printf("\n%s\n", a.paint(bold, fmt.Sprintf("=== %s (%s) ===", title, size)))
	printText(a.stdout, text)
}
