package backlog

import (
	"database/sql"
	"log/slog"
	"testing"
	"time"

	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/state/store"
)

var discard = slog.New(slog.DiscardHandler)

func openStore(t *testing.T, dir string) *store.Store {
	s := store.New(dir, discard)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func change(t *testing.T, s *store.Store, statement string) {
	db, err := sql.Open("sqlite", s.Path()+"?_pragma=busy_timeout(10000)")
	if err == nil {
		defer db.Close()
		_, err = db.Exec(statement)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestCloseWritesAllThatWaited(t *testing.T) {
	s := openStore(t, t.TempDir())
	b := Start(s, discard, time.Now, Options{Run: &store.Run{ID: "launch", Agent: "codex"}})
	run := b.RunOf(&wire.Request{Project: "/shop", Conversation: "any"})
	b.Record(store.Entry{Run: run, At: time.Now(), Line: store.LineHook, Count: 1, Bytes: 70})
	b.SaveOriginal("7f31a2c90b4e", func() string { return "the whole text" })
	b.Close(3)

	if got, err := s.Run("launch"); err != nil || got.Project != "/shop" || got.ExitCode == nil || *got.ExitCode != 3 {
		t.Errorf("the run is %+v, %v", got, err)
	}
	if got, err := s.EntriesOf("launch"); len(got) != 1 || got[0].Bytes != 70 {
		t.Errorf("the entries are %+v, %v", got, err)
	}
	if got, err := s.Original("7f31a2c90b4e"); got != "the whole text" {
		t.Errorf("the original is %q, %v", got, err)
	}
}

func TestWhatCouldNotBeWrittenIsWrittenOnceLater(t *testing.T) {
	s := openStore(t, t.TempDir())
	b := Start(s, discard, time.Now, Options{Run: &store.Run{ID: "launch", Agent: "codex"}})
	b.Flush()
	change(t, s, "CREATE TRIGGER fails BEFORE INSERT ON runs BEGIN SELECT RAISE(FAIL, 'no room'); END")
	b.Record(store.Entry{Run: b.RunOf(&wire.Request{}), At: time.Now(), Line: store.LineHook, Count: 1})
	b.Flush()
	if got, _ := s.EntriesOf("launch"); len(got) > 0 {
		t.Fatal("the write did not fail")
	}
	change(t, s, "DROP TRIGGER fails")
	b.Flush()
	b.Close(0)
	if got, err := s.EntriesOf("launch"); len(got) != 1 || got[0].Count != 1 {
		t.Errorf("the entries are %+v, %v", got, err)
	}
}

func TestAConversationIsARunUntilItIsIdle(t *testing.T) {
	start := time.Now()
	r := newRuns(nil, start)
	first := r.touch(&wire.Request{Conversation: "a", Project: "/shop"}, start)
	if r.touch(&wire.Request{Conversation: "b"}, start) == first {
		t.Error("two conversations share a run")
	}
	if r.touch(&wire.Request{Conversation: "a/helper", Parent: "a"}, start) != first {
		t.Error("a sub-agent has a run of its own")
	}
	if r.touch(&wire.Request{Conversation: "a"}, start.Add(runIdle)) != first {
		t.Error("a pause began a run")
	}
	later := r.touch(&wire.Request{Conversation: "a"}, start.Add(3*runIdle))
	if run := r.byConversation["a"]; later == first || run.Project != "/shop" || run.Agent != "other" {
		t.Errorf("after an hour the run is %+v", run)
	}
}
