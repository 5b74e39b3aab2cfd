package store

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

type archive struct {
	*Store
	t testing.TB
}

func newArchive(t testing.TB) archive {
	s := archive{New(t.TempDir(), slog.New(slog.DiscardHandler)), t}
	t.Cleanup(func() { s.check(s.Close()) })
	return s
}

func (s archive) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s archive) saveText(text, project string, until time.Time) string {
	id, err := s.SaveText(text, project, until)
	s.check(err)
	return id
}

func (s archive) find(text, project string) []Hit {
	found, err := s.Search(s.t.Context(), Query{Text: text, Project: project, Limit: 5})
	s.check(err)
	return found.Hits
}

func TestSearchFindsTheLine(t *testing.T) {
	s := newArchive(t)
	routine := strings.Repeat("connection opened\n", 50)
	id := s.saveText(routine+"connection refused by db_primary\n"+routine+"--- FAIL: TestParseHTTPDates\r\n"+routine+
		"\x1b[31mtimeout\x1b[0m\n"+routine+"数据库连接失败了\ncaf\xe9 NEAR(x)\n"+
		strings.Repeat("pad ", 9000)+"needle 404 "+strings.Repeat("pad ", 9000), "/p", time.Now())
	for query, line := range map[string]int{
		"refused connection": 51, "refus": 51, "db_primary": 51, `"refused by"`: 51, "refused absentword": 51,
		"testparsehttpdates": 102, "ParseHTTP": 102,
		"dates": 102, "timeout": 153, "连接": 204, `NEAR("x`: 205, "needle": 206, "40": 0, `"by refused"`: 0, "a\x00b* OR": 0,
	} {
		hits := s.find(query, "/p")
		if line == 0 && len(hits) == 0 {
			continue
		}
		if len(hits) == 0 || hits[0].ID != id || hits[0].Line != line || len(hits[0].Fragment) > 1500 {
			t.Errorf("%q: got %+v, want line %d", query, hits, line)
		}
	}
	if fragment := s.find("needle", "/p")[0].Fragment; !strings.Contains(fragment, "needle 404") {
		t.Errorf("a long line is shown without its match: %q", fragment)
	}
	if _, err := s.Search(t.Context(), Query{Text: ` "*" `}); !errors.Is(err, ErrNoWords) {
		t.Errorf("got %v", err)
	}
}

func TestSearchKeepsToTheProject(t *testing.T) {
	s, repository, now := newArchive(t), t.TempDir(), time.Now()
	s.check(os.MkdirAll(filepath.Join(repository, ".git", "objects"), 0o700))
	s.saveText("apple saved elsewhere", "/elsewhere", now)
	s.saveText("apple saved here", repository, now)
	d := &Decision{Key: KeyOf("call", nil), Parts: []string{"short"}, Run: "r", Created: now, Details: Details{Command: "make"}}
	s.check(errors.Join(s.Replace(d), s.SaveOriginal(d.Key.ID(), "apple"), s.Write(Batch{Runs: []Run{{ID: "r", Project: repository}}}, now)))
	hits := s.find("apple", filepath.Join(repository, "sub"))
	if len(hits) != 2 || hits[0].Command != "make" || hits[1].Fragment != "1:apple saved here\n" {
		t.Errorf("got %+v", hits)
	}
	if hits := s.find("apple", ""); len(hits) != 3 {
		t.Errorf("in every project: %+v", hits)
	}
}

func TestASweepErasesIndexedWords(t *testing.T) {
	for name, limits := range map[string]Limits{"expiry": {time.Hour, 1 << 20}, "cap": {1000 * time.Hour, 12}} {
		s, now := newArchive(t), time.Now()
		s.TouchOriginal(s.saveText("zqxjsecret", "/p", now.Add(-time.Hour)), now.Add(-2*time.Hour))
		s.saveText("survivor", "/p", now.Add(-time.Hour))
		indexed := func() bool {
			data, _ := os.ReadFile(s.indexPath()) // the cap may take the whole index
			return bytes.Contains(data, []byte("zqxjsecret"))
		}
		if len(s.find("zqxjsecret", "/p")) != 1 || !indexed() {
			t.Fatal("the word was not indexed")
		}
		s.check(s.Sweep(now, limits))
		if indexed() || len(s.find("zqxjsecret", "/p")) != 0 || len(s.find("survivor", "/p")) != 1 {
			t.Errorf("%s: the wrong words are left", name)
		}
	}
}

func TestADamagedIndexIsMadeAgain(t *testing.T) {
	s := newArchive(t)
	s.saveText("apple", "/p", time.Now())
	s.check(os.WriteFile(s.indexPath(), bytes.Repeat([]byte("junk"), 2000), 0o600))
	if hits := s.find("apple", "/p"); len(hits) != 1 {
		t.Errorf("got %+v", hits)
	}
}

func TestPinsAndSavedTextOutlastTheCap(t *testing.T) {
	s, now := newArchive(t), time.Now()
	early, late, loose := KeyOf("early", nil), KeyOf("late", nil), KeyOf("loose", nil)
	for _, key := range []Key{early, late, loose} {
		s.check(s.SaveOriginal(key.ID(), "text"))
	}
	s.check(errors.Join(s.Write(Batch{Pinned: []Key{early}}, now.Add(-23*time.Hour)), s.Write(Batch{Pinned: []Key{late}}, now)))
	block := s.saveText("saved", "/p", now.Add(20*time.Hour))
	for _, step := range []struct {
		hours int
		want  [4]bool
	}{{0, [4]bool{true, true, false, true}}, {2, [4]bool{false, true, false, true}}, {11, [4]bool{false, false, false, true}}, {21, [4]bool{}}} {
		s.check(s.Sweep(now.Add(time.Duration(step.hours)*time.Hour), Limits{Retention: 10 * time.Hour, MaxBytes: 1}))
		got := [4]bool{s.HasOriginal(early.ID()), s.HasOriginal(late.ID()), s.HasOriginal(loose.ID()), s.HasOriginal(block)}
		if got != step.want {
			t.Errorf("after %d hours: %v, want %v", step.hours, got, step.want)
		}
	}
}

func BenchmarkSearch(b *testing.B) {
	s := newArchive(b)
	for i := range 100 { // 10 MB in all
		var log strings.Builder
		for line := 0; log.Len() < 100_000; line++ {
			fmt.Fprintf(&log, "tests/test_mod%d.py::TestOrders::test_case_%d PASSED in %d ms\n", i, line, line*7%300)
		}
		s.saveText(log.String(), "/p", time.Now())
	}
	b.Run("first", func(b *testing.B) {
		for b.Loop() {
			s.check(os.RemoveAll(s.indexPath()))
			s.find("test_mod42 test_case_77", "/p")
		}
	})
	b.Run("later", func(b *testing.B) {
		for b.Loop() {
			s.find("test_mod42 test_case_77", "/p")
		}
	})
}
