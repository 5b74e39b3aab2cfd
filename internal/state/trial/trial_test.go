package trial

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"testing"
	"time"

	"everestagi.com/everest/internal/state/savings"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/text/tokens"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func begin(t *testing.T, percent int, at time.Time) (*store.Store, Trial) {
	s := store.New(t.TempDir(), slog.New(slog.DiscardHandler))
	t.Cleanup(func() { _ = s.Close() })
	running, err := Begin(s, percent, at)
	must(t, err)
	return s, running
}

func TestDrawsAreStableAndHoldOutTheShare(t *testing.T) {
	s, running := begin(t, 20, time.Now())
	reread, heldOut := Read(s), 0
	for n := range 5000 {
		lot := running.Draw(fmt.Sprint(n), "codex")
		if lot != reread.Draw(fmt.Sprint(n), "codex") {
			t.Fatal("a draw has changed")
		}
		if lot.HeldOut {
			heldOut++
		}
	}
	if heldOut < 800 || heldOut > 1200 {
		t.Errorf("%d of 5,000 are held out", heldOut)
	}
}

func TestAStopFreesItsConversationsForGood(t *testing.T) {
	start := time.Now()
	s, running := begin(t, 50, start)
	must(t, s.Enrol("one", store.Lot{ID: "a", Trial: running.ID, HeldOut: true}))
	if !HoldsOut(s, "one") || HoldsOut(s, "two") {
		t.Error("only the member is held out")
	}
	must(t, Stop(s, start.Add(time.Hour)))
	if HoldsOut(s, "one") || !errors.Is(Stop(s, start), ErrNotRunning) {
		t.Error("it has not stopped")
	}
	resumed, err := Resume(s, start.Add(5*time.Hour))
	must(t, err)
	if HoldsOut(s, "one") || resumed.ID != running.ID || resumed.Length(start.Add(6*time.Hour)).Round(time.Minute) != 2*time.Hour {
		t.Errorf("%+v", resumed)
	}
	must(t, os.WriteFile(file(s), []byte("{oops"), 0o600))
	if Read(s).IsRunning() {
		t.Error("a damaged file is a trial")
	}
}

func TestTheReportGoesByUsageAndSaysHowLongIsLeft(t *testing.T) {
	now := time.Now()
	s, running := begin(t, 50, now.AddDate(0, 0, -2))
	for n := range 20 {
		lot := store.Lot{ID: fmt.Sprint(n), Trial: running.ID, HeldOut: n%2 == 0, Agent: "codex"}
		must(t, s.Enrol(lot.ID, lot))
		used := store.Entry{Lot: lot.ID, At: now, Model: "gpt-6.1-sol", Line: store.LineUsage, Count: 5}
		used.Tokens = tokens.Usage{Output: int64(9000 + n/2)}
		claimed := used
		claimed.Line = "log"
		deeds := store.RunDeeds{Lot: lot.ID, Model: used.Model, Deeds: store.Deeds{store.UserTurn: 1, store.Poll: 2}}
		must(t, s.Write(store.Batch{Entries: []store.Entry{used, claimed}, Deeds: []store.RunDeeds{deeds}}, now))
	}
	report, err := ReadReport(s, savings.NewPrices(nil), now)
	must(t, err)
	with, without := report.With, report.Without
	if with.Lots != 10 || without.Requests != 50 || with.Dollars != without.Dollars || with.Deeds[store.Poll] != 20 {
		t.Errorf("%+v", report)
	}
	// About 440 are needed, and ten come in a day.
	if headline := report.Headline(); !strings.HasPrefix(headline, "Too early: about 6 weeks") {
		t.Error(headline)
	}
}
