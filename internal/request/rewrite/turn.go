package rewrite

import (
	"context"
	"hash/maphash"
	"slices"
	"strings"
	"time"

	"everestagi.com/everest/internal/engine/command"
	"everestagi.com/everest/internal/engine/unwrap"
	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/text/brief"
	"everestagi.com/everest/internal/text/jsonspan"
)

// A turn is the work on one request. It holds its conversation's lock.
type turn struct {
	*Rewriter
	*conversation
	ctx     context.Context
	request *wire.Request
	run     string
	// exitCode is for a text that does not state its own.
	exitCode *int

	firstNew        int         // the first step that the model has not seen
	used            []store.Key // decisions whose expiry is to be put off
	consulted       map[store.Key]*consultation
	anchors         []store.Key // of the stored prunings, once read
	mayResend       bool        // the agent can be made to send its whole history again
	pruned, wasCold bool
	// storeFailure spares the request's other results the wait for a broken store.
	storeFailure error
}

const (
	maxGoal    = 4000 // characters of the user's last message
	touchEvery = time.Hour
)

var fingerprintSeed = maphash.MakeSeed()

// walk lines the request up with the conversation, and gives the edits to make.
func (t *turn) walk() []jsonspan.Edit {
	request := t.request
	position, number := 0, 0
	if request.Continues != "" {
		t.resume(request.Continues)
		if position = len(t.steps); position > 0 {
			number = t.steps[position-1].turn + 1
		}
	}
	t.readGoal()
	var results []wire.Item
	base := position
	firstNewItem, answered := request.FirstNew(), false
	t.firstNew = position
	for i, item := range request.Items {
		if item.FromModel() && answered {
			number, answered = number+1, false
		}
		if item.Kind != wire.ToolResult {
			continue
		}
		fingerprint := t.fingerprint(item)
		if position == len(t.steps) || t.steps[position].fingerprint != fingerprint {
			t.truncate(position)
			if i >= firstNewItem && t.consulted == nil {
				t.consultOnNew(i, number)
			}
			s := &step{call: t.callOf(i), fingerprint: fingerprint, isError: item.IsError, turn: number}
			t.settle(s, item.Decode(request.Body), i >= firstNewItem)
			t.push(s)
			if base == 0 {
				t.restorePruning()
			}
		}
		results = append(results, item)
		if position, answered = position+1, true; i < firstNewItem {
			t.firstNew = position
		}
	}
	t.truncate(position)
	t.pruneIfDue(results)
	var edits []jsonspan.Edit
	for i, item := range results {
		edits = append(edits, t.resend(base+i, item)...)
	}
	return edits
}

func (t *turn) fingerprint(item wire.Item) uint64 {
	hash := maphash.String(fingerprintSeed, item.CallID)
	for _, span := range item.Texts {
		hash = hash*31 + maphash.Bytes(fingerprintSeed, span.In(t.request.Body))
	}
	return hash
}

func (t *turn) readGoal() {
	for _, item := range slices.Backward(t.request.Items) {
		if item.Kind == wire.UserText && len(item.Texts) > 0 {
			text := strings.Join(item.Decode(t.request.Body), "\n")
			t.goal = strings.Clone(brief.First(text, maxGoal))
			return
		}
	}
}

// callOf finds a result's call: in the request, or else in what the server sent before.
func (t *turn) callOf(index int) command.Call {
	id := t.request.Items[index].CallID
	const reach = 4096 // keeps a request of orphaned results linear
	for _, item := range slices.Backward(t.request.Items[max(0, index-reach):index]) {
		if item.Kind == wire.ToolCall && item.CallID == id {
			return item.Call(t.request.Body)
		}
	}
	for _, call := range slices.Backward(t.pending) {
		if call.ID == id {
			return call
		}
	}
	return command.Call{ID: id}
}

// resend gives a step's edits, and keeps its decision and its original alive.
func (t *turn) resend(position int, item wire.Item) []jsonspan.Edit {
	s := t.steps[position]
	if s.verdict == nil && s.cut == nil {
		return nil
	}
	if now := t.Now(); now.Sub(s.touched) > touchEvery {
		s.touched, t.used = now, append(t.used, s.key)
	}
	if id := s.key.ID(); (s.cut != nil || len(s.verdict.Gaps) > 0) && !t.Store.HasOriginal(id) {
		if err := t.Store.SaveOriginal(id, t.originalOf(position, item)); err != nil {
			t.Log.Warn("an original could not be written again", "id", id, "cause", err)
		}
	}
	var edits []jsonspan.Edit
	texts := s.quoted
	if s.cut != nil {
		texts = s.cut.quoted
	}
	for i, quoted := range texts {
		if quoted != nil {
			edits = append(edits, jsonspan.Edit{Span: item.Texts[i], Value: quoted})
		}
	}
	return edits
}

// settle fills in what is sent for a result that the conversation does not hold yet.
func (t *turn) settle(s *step, texts []string, isNew bool) {
	parts, reminders := splitReminders(texts)
	key := store.KeyOf(s.call.ID, parts)
	s.key, s.reminders, s.sent, s.sentKey = key, reminders, parts, key
	if !anyEligible(parts) && !t.mayRetrieve(s) {
		return
	}
	if s.verdict = t.decideOnce(s, key, parts, isNew); s.verdict.Parts == nil {
		return
	}
	s.sent, s.sentKey, s.quoted = s.verdict.Parts, s.verdict.SentKey, make([][]byte, len(parts))
	for i, part := range s.sent {
		if part != parts[i] {
			s.quoted[i] = jsonspan.Quote(part + reminders[i])
		}
	}
}

// KeyOf gives the key of a result from its texts, as an agent sends them.
func KeyOf(callID string, texts []string) store.Key {
	parts, _ := splitReminders(texts)
	return store.KeyOf(callID, parts)
}

func anyEligible(parts []string) bool { return slices.ContainsFunc(parts, unwrap.Eligible) }

// splitReminders takes off the notes that Claude Code appends to a result. They
// are no part of its key, and go back unchanged.
func splitReminders(texts []string) (parts, reminders []string) {
	parts, reminders = make([]string, len(texts)), make([]string, len(texts))
	for i, text := range texts {
		end := len(text)
		for strings.HasSuffix(strings.TrimRight(text[:end], "\n"), "</system-reminder>") {
			start := strings.LastIndex(text[:end], "\n<system-reminder>")
			if start < 0 {
				break
			}
			end = len(strings.TrimSuffix(text[:start], "\n"))
		}
		parts[i], reminders[i] = text[:end], text[end:]
	}
	return parts, reminders
}
