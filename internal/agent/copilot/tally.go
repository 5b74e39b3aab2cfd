package copilot

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"everestagi.com/everest/internal/agent/transcript"
	"everestagi.com/everest/internal/engine/command"
	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/host/safefile"
	"everestagi.com/everest/internal/request/rewrite"
	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/store"
)

// The hook is told of no request, and Copilot CLI writes its transcript late. So the hook
// only notes each session, and the launcher books the requests from those transcripts.

// notesFolder has an empty file for each session of a run.
func notesFolder(layout paths.Layout, run string) string {
	return filepath.Join(layout.Plugins(), "copilot-runs", run)
}

func noteSession(layout paths.Layout, run, session string) error {
	file := filepath.Join(notesFolder(layout, run), session)
	if _, err := os.Stat(file); err == nil {
		return nil
	}
	return safefile.WriteUnsynced(file, nil, safefile.PrivateFile)
}

// A tally books one launch's requests.
type tally struct {
	env *service.Env
	run store.Run
	// rewriter starts with the first transcript. Its clock is the time of the item in hand.
	rewriter *rewrite.Rewriter
	clock    atomic.Pointer[time.Time]
	stamps   map[string]safefile.Stamp
	threads  map[threadID]*thread
}

type threadID struct {
	conversation string
	number       int
}

// A thread is one history, as far as it has been booked.
type thread struct {
	*rewrite.Feed
	booked     int
	calls      map[string]command.Call
	startsTurn bool
}

func newTally(env *service.Env, run store.Run) *tally {
	t := &tally{env: env, run: run, stamps: map[string]safefile.Stamp{}, threads: map[threadID]*thread{}}
	t.clock.Store(&run.Started)
	return t
}

func (t *tally) book(hasEnded bool) {
	notes := notesFolder(t.env.Layout, t.run.ID)
	sessions, _ := os.ReadDir(notes) // none has begun, or Everest has been uninstalled
	for _, session := range sessions {
		err := t.bookFile(transcriptOf(t.env.Layout.Home, session.Name()))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			t.env.Log.Warn("a transcript could not be read, so its requests are not counted", "cause", err)
		}
	}
	if t.rewriter != nil && len(sessions) > 0 {
		t.rewriter.Flush()
	}
	if hasEnded {
		_ = os.RemoveAll(notes) // an uninstall takes what is left
	}
}

func (t *tally) bookFile(file string) error {
	stamp := safefile.StampOf(file)
	if stamp == t.stamps[file] {
		return nil
	}
	t.stamps[file] = stamp
	text, err := transcript.Open(file)
	if err != nil {
		return err
	}
	defer text.Close()
	_, err = transcript.Formats{events}.Read(text, func(conversation transcript.Transcript) error {
		for number, items := range conversation.Threads {
			th := t.threadOf(conversation, number)
			for ; th.booked < len(items); th.booked++ {
				t.bookItem(th, items[th.booked])
			}
		}
		return nil
	})
	return err
}

func (t *tally) threadOf(conversation transcript.Transcript, number int) *thread {
	if t.rewriter == nil {
		options := t.env.RewriteOptions()
		options.Backlog.Run = &t.run
		options.Pruning = nil
		options.Now = func() time.Time { return *t.clock.Load() }
		t.rewriter = rewrite.New(options)
	}
	id := threadID{conversation.ID, number}
	if t.threads[id] == nil {
		feed := t.rewriter.NewFeed(rewrite.Origin{
			Conversation: conversation.ID, Parent: conversation.Parent, Agent: ownDialect.Name, Project: conversation.Project,
		})
		_ = feed.Restore(&wire.Request{}) // this finds its lot in a trial; an empty history cannot fail
		t.threads[id] = &thread{Feed: feed, calls: map[string]command.Call{}}
	}
	return t.threads[id]
}

// bookItem takes what came before the launch, as in a resumed session, only as history.
func (t *tally) bookItem(th *thread, item transcript.Item) {
	isOurs := item.At.After(t.run.Started)
	if isOurs {
		t.clock.Store(&item.At)
	}
	for _, reply := range item.Replies {
		th.Send(th.startsTurn)
		th.startsTurn = false
		if isOurs {
			th.Charge(rewrite.Response{Reply: reply.Reply, Effort: reply.Effort, Subscription: reply.IsOnPlan})
		}
	}
	switch item.Kind {
	case wire.ToolCall:
		th.calls[item.Call.ID] = item.Call
		th.NoteText(len(item.Call.Arguments))
	case wire.ToolResult:
		call := th.calls[item.Call.ID]
		delete(th.calls, item.Call.ID)
		call.ID = callID(th.Conversation, call.Name)
		for _, text := range item.Texts {
			th.NoteResult(call, text, item.IsError)
		}
	default:
		th.startsTurn = item.Kind == wire.UserText && th.Parent == ""
		for _, text := range item.Texts {
			th.NoteText(len(text))
		}
	}
}
