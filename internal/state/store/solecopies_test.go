package store

import (
	"database/sql"
	"os"
	"path/filepath"
	"testing"
	"time"
)

var tightLimits = Limits{Retention: 30 * 24 * time.Hour, MaxBytes: 1}

// keepSoleCopy stores a decision with its original, which a transcript names.
func keepSoleCopy(t *testing.T, s *Store, transcript Transcript) *Decision {
	made := decision("call", "short")
	must(t, s.SaveOriginal(made.Key.ID(), "long"))
	must(t, s.Replace(made))
	must(t, s.KeepSoleCopies(transcript, SoleCopy{ID: made.Key.ID(), Call: "call", Record: []byte(`{"stdout":"long"}`)}))
	return made
}

func wantKept(t *testing.T, s *Store, made *Decision, days int, want bool) {
	t.Helper()
	must(t, s.Sweep(time.Now().AddDate(0, 0, days), tightLimits))
	if _, err := s.Find(made.Key.ID()); s.HasOriginal(made.Key.ID()) != want || (err == nil) != want {
		t.Errorf("after %d days the original is there: %v; the decision: %v", days, s.HasOriginal(made.Key.ID()), err)
	}
}

func TestASoleCopyLastsAsLongAsItsTranscript(t *testing.T) {
	s, projects := open(t, t.TempDir()), t.TempDir()
	transcript := Transcript{File: filepath.Join(projects, "shop", "session.jsonl")}
	made := keepSoleCopy(t, s, transcript)
	wantKept(t, s, made, 1, true) // the transcript is not written yet

	must(t, os.MkdirAll(filepath.Dir(transcript.File), 0o700))
	must(t, os.WriteFile(transcript.File, nil, 0o600))
	wantKept(t, s, made, 400, true)
	if record, err := s.RecordOf("call", transcript); string(record) != `{"stdout":"long"}` {
		t.Errorf("the record is %q: %v", record, err)
	}
	if record, _ := s.RecordOf("call", Transcript{File: "/another.jsonl"}); record != nil {
		t.Errorf("another conversation's call has the record %q", record)
	}

	must(t, os.Rename(filepath.Join(projects, "shop"), filepath.Join(projects, "renamed")))
	wantKept(t, s, made, 400, true)

	must(t, os.RemoveAll(projects))
	wantKept(t, s, made, 400, false)
	if record, _ := s.RecordOf("call", transcript); record != nil {
		t.Errorf("the record outlived its original: %q", record)
	}
}

func TestASoleCopyLastsAsLongAsItsSessionInADatabase(t *testing.T) {
	s, file := open(t, t.TempDir()), filepath.Join(t.TempDir(), "agent.db")
	db, err := sql.Open("sqlite", file)
	must(t, err)
	defer db.Close()
	run := func(statement string) {
		_, err := db.Exec(statement)
		must(t, err)
	}
	made := keepSoleCopy(t, s, Transcript{File: file, Session: "one"})
	run(`CREATE TABLE of_another_version (id TEXT)`)
	wantKept(t, s, made, 400, true)
	run(`CREATE TABLE session (id TEXT); INSERT INTO session VALUES ('one'), ('two')`)
	wantKept(t, s, made, 400, true)
	run(`DELETE FROM session WHERE id = 'one'`)
	wantKept(t, s, made, 400, false)
}

func TestAnOriginalIsOpenToItsOwnProjectsAlone(t *testing.T) {
	s, shop := open(t, t.TempDir()), t.TempDir()
	must(t, os.MkdirAll(filepath.Join(shop, ".git", "objects"), 0o700))
	byRun, byItself, unowned := decision("a", "short"), decision("b", "short"), decision("c", "short")
	byRun.Run = "run"
	byItself.Project = filepath.Join(shop, "api")
	must(t, s.Write(Batch{Runs: []Run{{ID: "run", Project: shop}}}, time.Now()))
	_, err := s.Decide(byRun, byItself, unowned)
	must(t, err)
	for _, made := range []*Decision{byRun, byItself, unowned} {
		if id := made.Key.ID(); !s.IsOpenTo(filepath.Join(shop, "web"), id) || s.IsOpenTo("/payroll", id) != (made == unowned) {
			t.Errorf("%+v is open to the wrong projects", made)
		}
	}
	must(t, s.File(byRun.Key.ID(), "/payroll"))
	if !s.IsOpenTo("/payroll", byRun.Key.ID()) {
		t.Error("it is closed to a project that was given it")
	}
}

func TestAShelfHoldsOneProjectsOriginalsUntilTheyExpire(t *testing.T) {
	s := open(t, t.TempDir())
	shop, payroll := s.ShelfOf("/shop"), s.ShelfOf("/payroll")
	const id = "00000000000a"
	must(t, shop.Save(id, "first"))
	must(t, os.Remove(shop.Path(id)))
	must(t, shop.Mend(id, "first"))
	if text, _ := os.ReadFile(shop.Path(id)); string(text) != "first" || payroll.Size(id) > 0 || !s.HasOriginal(id) {
		t.Errorf("the shelf has %q, and the other one %d bytes", text, payroll.Size(id))
	}
	must(t, s.Sweep(time.Now().AddDate(0, 0, 31), tightLimits))
	if shop.Size(id) > 0 {
		t.Error("an expired original is still on the shelf")
	}
}

func TestAnEmptyGitFolderJoinsNoProjects(t *testing.T) {
	s, scratch := open(t, t.TempDir()), t.TempDir()
	must(t, os.Mkdir(filepath.Join(scratch, ".git"), 0o700))
	id, err := s.SaveText("secret", filepath.Join(scratch, "shop"), time.Now().Add(time.Hour))
	must(t, err)
	if !s.IsOpenTo(filepath.Join(scratch, "shop"), id) || s.IsOpenTo(filepath.Join(scratch, "blog"), id) {
		t.Error("the original must be open to shop alone")
	}
}
