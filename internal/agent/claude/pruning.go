package claude

import (
	"context"
	"io"
	"os"
	"time"

	"everestagi.com/everest/internal/agent/transcript"
	"everestagi.com/everest/internal/request/rewrite"
	"everestagi.com/everest/internal/state/savings"
)

// A plugin can change the history only in the place of a compaction. So the plugin asks before each request whether a pruning is
// due. If one is ready, it makes Claude Code compact, and asks for the stubs. It also asks when Claude Code compacts by itself.

type pruningQuestion struct {
	// NoteBytes is the size of the notes that Claude Code has added since the last question.
	NoteBytes int
	// InPlaceOfSummary is set if Claude Code compacts of its own accord.
	InPlaceOfSummary bool
	Note             string
}

// A scorer on the network gets this long. The plugin waits a little longer.
const scoringTime = 6 * time.Second

func (h *server) answerOnPruning(ctx context.Context, l *loop, q question) (reply answer, err error) {
	if q.Kind == "note" {
		stub, err := l.StubNote(q.Note, q.Call)
		return answer{Text: stub}, err
	}
	l.AddNotes(q.NoteBytes)
	if q.Loop == "" {
		l.Recall(func() rewrite.LastResponse { return lastResponseIn(q.Transcript) })
	}
	isEarly := q.Kind == "due"
	if !prunes(h.env()) || isEarly && (h.choosesItsWindow || !l.IsPruningDue()) {
		return answer{}, nil
	}
	if !l.isKnown {
		l.parts = nil
		return answer{WantsHistory: true}, nil
	}
	if isEarly || q.InPlaceOfSummary {
		if !q.CanRead {
			return answer{}, nil
		}
		ctx, cancel := context.WithTimeout(ctx, scoringTime)
		defer cancel()
		l.plan = l.PlanPruning(ctx, q.InPlaceOfSummary)
	}
	if isEarly || l.plan == nil {
		return answer{IsDue: l.plan != nil}, nil
	}
	stubs, err := l.Prune(l.plan)
	l.plan = nil
	if err != nil {
		return answer{}, err
	}
	l.isKnown = false
	return answer{Stubs: &stubs}, nil
}

// lastResponseIn reads the end of a transcript. It gives nothing for a new session.
func lastResponseIn(file string) (last rewrite.LastResponse) {
	const tail = 4 << 20
	source, err := os.Open(file)
	if err != nil {
		return last
	}
	defer source.Close()
	_, _ = source.Seek(-tail, io.SeekEnd) // a shorter file is read from its start
	life := savings.ShortCacheLife
	for _, r := range (transcript.Formats{transcripts}).Responses(source) {
		if r.LongCache {
			life = savings.LongCacheLife
		}
		last = rewrite.LastResponse{At: r.At, Model: r.Model, Tokens: int(r.Usage.Input() + r.Usage.Output), CacheLife: life}
	}
	return last
}
