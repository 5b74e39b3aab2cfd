package rewrite

import (
	"context"
	"encoding/json"
	"strconv"

	"everestagi.com/everest/internal/engine/command"
	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/state/store"
)

// Text is output that reaches Everest outside any request.
type Text struct {
	Output   string
	Command  string // may be empty, and may start with a directive
	ExitCode *int
	// Call, if it has a name, is the tool call that gave the text, and takes the place of Command.
	Call command.Call
	// Run is the run that the decision is filed under, if any.
	Run string
	// InConversation is set if the run's earlier texts went to the same model. A command that is
	// run again at once then comes whole, by the same rule as in a request.
	InConversation bool
}

// Shorten takes a text the way of a new result. No model has seen it, so each
// call decides afresh. The decision's Parts are nil if it stays whole.
func (r *Rewriter) Shorten(ctx context.Context, text Text) *store.Decision {
	arguments, _ := json.Marshal(map[string]string{"cmd": text.Command}) // strings always encode
	s := &step{call: command.Call{ID: "text:" + text.Command, Name: "text", Arguments: string(arguments)}}
	if text.Call.Name != "" {
		s.call = text.Call
		s.call.ID = "text:" + s.call.ID
	}
	if text.ExitCode != nil {
		s.call.ID += "\x00" + strconv.Itoa(*text.ExitCode)
	}
	t := &turn{Rewriter: r, ctx: ctx, request: &wire.Request{ReadsFiles: true}, conversation: &conversation{}, run: text.Run, exitCode: text.ExitCode}
	parts := []string{text.Output}
	if client := t.compressor(); client != nil {
		t.consult(client, []candidate{{s, parts}})
	}
	d := t.decide(s, store.KeyOf(s.call.ID, parts), parts)
	if d.Reason == reasonShort {
		return d
	}
	if err := r.Store.Replace(d); err != nil {
		r.Log.Warn("a decision could not be recorded", "id", d.Key.ID(), "cause", err)
	} else if d.Parts != nil && !r.SkipCounts {
		r.books.count(&verdict{Decision: d, original: parts})
	}
	return d
}
