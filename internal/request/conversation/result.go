package conversation

import (
	"slices"
	"time"

	"everestagi.com/everest/internal/engine/command"
	"everestagi.com/everest/internal/engine/dialect"
	"everestagi.com/everest/internal/engine/unwrap"
	"everestagi.com/everest/internal/request/ledger"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/text/jsonspan"
)

// A Result is one tool result in a conversation, and what is sent for it.
type Result struct {
	Call command.Call
	// Key is that of the texts as the agent sent them.
	Key store.Key
	// Fingerprint tells the result, as it stands in a request, without decoding it.
	Fingerprint Fingerprint
	// Turn counts the model's replies. Results that answer the same reply share it.
	Turn    int
	IsError bool
	// Decision is nil for a result that was never a candidate for shortening.
	Decision *store.Decision
	// MarkedUsed is when the decision's expiry was last put off.
	MarkedUsed time.Time
	Original   OriginalCheck

	reminders []string
	sent      form
	stub      *stub // set while the result is pruned

	// Worked out when first needed.
	action  *unwrap.Action
	isEdit  *bool
	failed  *bool
	content *ledger.Content
	topics  *topics
}

// A Fingerprint holds quick hashes of a result and its call.
type Fingerprint struct {
	Result, Call uint64
	HasCall      bool // the request held the call too
}

// Matches reports whether nothing tells the two apart.
func (f Fingerprint) Matches(other Fingerprint) bool {
	return f.Result == other.Result && (f.Call == other.Call || !f.HasCall || !other.HasCall)
}

// An OriginalCheck is the last look at a result's original. It is zero before the first.
type OriginalCheck struct {
	At    time.Time
	Bytes int64 // that the file should hold
	// PinnedAt is when it was last exempted from the size cap.
	PinnedAt time.Time
}

// A form is a result's texts as the model gets them.
type form struct {
	texts []string
	key   store.Key
	// encoded holds a JSON string for each text that differs from the agent's, and nil for the others.
	encoded [][]byte
}

// NewResult takes a result's texts as the agent sent them.
func NewResult(call command.Call, texts []string) *Result {
	parts, reminders := SplitReminders(texts)
	key := store.KeyOf(call.ID, parts)
	return &Result{Call: call, Key: key, reminders: reminders, sent: form{texts: parts, key: key}}
}

// NewPlainResult is NewResult for one text that no agent has added to.
func NewPlainResult(call command.Call, text string) *Result {
	key := store.KeyOf(call.ID, []string{text})
	return &Result{Call: call, Key: key, reminders: []string{""}, sent: form{texts: []string{text}, key: key}}
}

// SplitReminders takes off the notes that an agent appends to a result's texts.
// They are no part of its key, and go back unchanged.
func SplitReminders(texts []string) (parts, reminders []string) {
	parts = make([]string, len(texts))
	reminders = make([]string, len(texts))
	for i, text := range texts {
		parts[i], reminders[i] = dialect.SplitReminders(text)
	}
	return parts, reminders
}

// Adopt makes a decision the result's own. Call it at most once, before the result joins a conversation.
func (r *Result) Adopt(decision *store.Decision) {
	r.Decision = decision
	if decision.Parts == nil {
		return
	}
	encoded := make([][]byte, len(decision.Parts))
	for i, part := range decision.Parts {
		if part != r.sent.texts[i] {
			encoded[i] = jsonspan.Quote(part + r.reminders[i])
		}
	}
	r.sent = form{texts: decision.Parts, key: decision.SentKey, encoded: encoded}
}

func (r *Result) visible() form {
	if r.stub != nil {
		return r.stub.form
	}
	return r.sent
}

// Texts gives what the model gets, without reminders. Before a decision, that is what the agent sent.
func (r *Result) Texts() []string { return r.visible().texts }

// WithReminders gives Texts with the agent's notes put back.
func (r *Result) WithReminders() []string {
	texts := slices.Clone(r.Texts())
	for i := range texts {
		texts[i] += r.reminders[i]
	}
	return texts
}

// VisibleKey is the key of Texts, by which pointers name the result.
func (r *Result) VisibleKey() store.Key { return r.visible().key }

// Replacements gives the JSON string to splice in for each text, or nil for one that stays.
func (r *Result) Replacements() [][]byte { return r.visible().encoded }

// NamesOriginal reports whether what the model gets tells it to read the original's file.
func (r *Result) NamesOriginal() bool {
	return r.stub != nil || r.Decision != nil && r.Decision.NamesOriginal()
}

// StubSaving is nil unless the result is pruned.
func (r *Result) StubSaving() *ledger.StubSaving {
	if r.stub == nil {
		return nil
	}
	return r.stub.saving
}

func (r *Result) hasGap() bool { return r.Decision != nil && len(r.Decision.Gaps) > 0 }

func (r *Result) size() int {
	const overhead = 400
	bytes := overhead + len(r.Call.Arguments)
	for _, text := range r.sent.texts {
		bytes += len(text)
	}
	for _, encoded := range r.sent.encoded {
		bytes += cap(encoded)
	}
	return bytes
}
