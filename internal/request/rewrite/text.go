package rewrite

import (
	"context"
	"encoding/json"
	"strconv"

	"everestagi.com/everest/internal/engine/command"
	"everestagi.com/everest/internal/engine/unwrap"
	"everestagi.com/everest/internal/request/conversation"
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
	// Hook is set if the run's earlier texts went to the same model. A command that is
	// run again at once then comes whole, by the same rule as in a request.
	Hook *Hook
}

// A Hook is one call of an agent's hook, which is a process of its own.
type Hook struct {
	Conversation string // the agent's id for it
	Project      string
	Shelf        store.Shelf
	// MayLackReader is set if the model may have no tool that could read an original.
	MayLackReader bool
	// IsTallied is set if the requests are booked from the transcript, through Feed.NoteResult.
	IsTallied bool
	// PreviewBytes is set if the agent would send only so much of the output.
	PreviewBytes int
}

// How many of a run's decisions are read to tell what is being asked for again.
const recalledDecisions = 200

// Shorten treats a text as a new result. No model has seen it, so each call
// decides afresh. The decision's Parts are nil if the text stays unchanged.
func (r *Rewriter) Shorten(ctx context.Context, text Text) *store.Decision {
	options := r.options.Load()
	d := &decider{
		options: options, backlog: r.backlog, history: recall(options, text), run: text.Run, shelf: options.Store.CommonShelf(),
		readsFiles: true, savesOriginals: true, exitCode: text.ExitCode,
	}
	if text.Hook != nil {
		d.shelf = text.Hook.Shelf
		d.alwaysNames = true
		d.maxBytes = roomInPlaceOf(text.Hook.PreviewBytes)
		d.project = text.Hook.Project
		d.readsFiles = !text.Hook.MayLackReader
	}
	result := conversation.NewPlainResult(text.call(), text.Output)
	result.Turn = d.history.NextTurn()
	if client := d.compressor(); client != nil {
		d.consult(ctx, client, []*conversation.Result{result})
	}
	decision := d.decide(result)
	if !unwrap.Eligible(text.Output) && !decision.AffectsBill() {
		return decision
	}
	if err := options.Store.Replace(decision); err != nil {
		options.Log.Warn("a decision could not be recorded", "id", decision.Key.ID(), "cause", err)
		return decision
	}
	if text.Hook != nil && !text.Hook.IsTallied && decision.AffectsBill() {
		r.backlog.Record(hookEntry(decision, *text.Hook))
	}
	if decision.Parts != nil {
		r.backlog.Count(decision, result.Texts())
	}
	return decision
}

// roomInPlaceOf lets a shortened text be somewhat longer than a preview, because it also shows how the output ends.
func roomInPlaceOf(previewBytes int) int { return 2 * previewBytes }

// recall gives what came before a text, as far as the store knows.
func recall(options *Options, text Text) *conversation.Conversation {
	if text.Hook == nil {
		return conversation.New("")
	}
	decisions, err := options.Store.DecisionsOfRun(text.Run, recalledDecisions)
	if err != nil {
		options.Log.Warn("a conversation's earlier decisions could not be read", "cause", err)
	}
	return conversation.FromDecisions(decisions)
}

// call gives the text's tool call. Its id holds all that the decision depends on, besides the
// output, and starts with "text:", so that its key is never that of a result in a request.
func (text Text) call() command.Call {
	call := text.Call
	if call.Name == "" {
		arguments, _ := json.Marshal(map[string]string{"cmd": text.Command}) // strings always encode
		call = command.Call{ID: text.Command, Name: "text", Arguments: string(arguments)}
	}
	call.ID = "text:" + call.ID
	if text.ExitCode != nil {
		call.ID += "\x00" + strconv.Itoa(*text.ExitCode)
	}
	return call
}
