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
	// InConversation is set if the run's earlier texts went to the same model. A command that is
	// run again at once then comes whole, by the same rule as in a request.
	InConversation bool
	// Conversation is the agent's id for it, if that is known.
	Conversation string
	// PreviewBytes is set if the agent would send only so much of Output.
	PreviewBytes int
}

// How many of a run's decisions are read to tell what is being asked for again.
const recalledDecisions = 200

// Shorten treats a text as a new result. No model has seen it, so each call
// decides afresh. The decision's Parts are nil if the text stays unchanged.
func (r *Rewriter) Shorten(ctx context.Context, text Text) *store.Decision {
	options := r.options.Load()
	d := &decider{
		options: options, ledger: r.ledger, history: recall(options, text), run: text.Run, shelf: options.Store.CommonShelf(),
		readsFiles: true, savesOriginals: true, exitCode: text.ExitCode,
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
	if text.InConversation && decision.AffectsBill() {
		r.ledger.Record(hookEntry(decision, text))
	}
	if decision.Parts != nil {
		r.ledger.Count(decision, result.Texts())
	}
	return decision
}

// recall gives what came before a text, as far as the store knows.
func recall(options *Options, text Text) *conversation.Conversation {
	if !text.InConversation {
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
