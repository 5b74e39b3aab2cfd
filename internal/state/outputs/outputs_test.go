package outputs

import (
	"log/slog"
	"strings"
	"testing"
	"time"

	"everestagi.com/everest/internal/state/store"
)

func TestFindTakesLastAndPrefixes(t *testing.T) {
	s := store.New(t.TempDir(), slog.New(slog.DiscardHandler))
	defer s.Close()
	if _, err := Find(s, store.Pick{}, "ab"); err == nil || s.Exists() {
		t.Fatalf("in an empty store: %v", err)
	}
	if err := s.Write(store.Batch{Runs: []store.Run{{ID: "r", Agent: "codex", Project: "/shop"}}}, time.Now()); err != nil {
		t.Fatal(err)
	}
	for _, key := range []store.Key{{0xab, 0xcd}, {0xab, 0x1f, 0xff}, {0xff, 0xff}} {
		if err := s.Replace(&store.Decision{Key: key, SentKey: key, Run: "r", Created: time.Now()}); err != nil {
			t.Fatal(err)
		}
	}
	for name, want := range map[string]string{
		"last": "ffff00000000", "f": "ffff00000000", "ABC": "abcd00000000", "ctx-ab1": "ab1fff000000", "/x/ctx/abcd00000000": "abcd00000000",
	} {
		if got, err := Find(s, store.Pick{}, name); err != nil || got.ID != want || got.Agent != "codex" || got.Project != "/shop" {
			t.Errorf("%s: %+v, %v", name, got, err)
		}
	}
	for name, want := range map[string]string{
		"ab": "more than one", "ac": "no output", "abcd000000000": "no output", "": "not an id", "a-b": "not an id",
	} {
		if _, err := Find(s, store.Pick{}, name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", name, err)
		}
	}
}

func TestAReportHoldsNoCredential(t *testing.T) {
	report := Output{
		Shortened: true, Project: "/home/ann/secret-plan", Command: "curl -u ann:first-made-up https://example.com",
		Before: "HOME=/home/ann\nDB_PASSWORD=second-made-up\nkey sk-madeupmadeupmadeup00\nFAILED /home/ann/x.py\n",
		After:  "[lines below began with DB_PASSWORD]\nsecond-made-up\nkey sk-madeupmadeupmadeup00\nFAILED /home/ann/x.py\n",
	}.Report("/home/ann")
	for _, private := range []string{"made-up", "madeup", "/home/ann", "secret-plan"} {
		if strings.Contains(report, private) {
			t.Errorf("%s is in:\n%s", private, report)
		}
	}
	if strings.Count(report, "FAILED ~/x.py") != 2 {
		t.Error(report)
	}
}
