package store

import (
	"bufio"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"everestagi.com/everest/internal/text/tokens"
)

const sharedResults = 40

// TestMain turns the test program into a writer for the tests with several processes.
func TestMain(m *testing.M) {
	dir, name := os.Getenv("STORE_TEST_DIR"), os.Getenv("STORE_TEST_WRITER")
	if dir == "" {
		os.Exit(m.Run())
	}
	s := New(dir, slog.New(slog.DiscardHandler))
	for n := 0; n < sharedResults || strings.HasPrefix(name, "endless"); n++ {
		call := fmt.Sprint(n)
		if strings.HasPrefix(name, "endless") {
			call += name
		}
		d := decision(call, name)
		err := s.SaveOriginal(d.Key.ID(), bigOriginal)
		_, decideErr := s.Decide(d)
		variants, _, readErr := s.Decisions(d.Key)
		writeErr := s.Write(
			Batch{Entries: []Entry{{Run: "run", At: time.Now(), Line: LineUsage, Count: 1, Tokens: tokens.Usage{Output: 1}}}},
			time.Now(),
		)
		if err := errors.Join(err, decideErr, readErr, writeErr, s.Checkpoint()); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		fmt.Println(d.Key.ID(), variants[0].Parts[0])
	}
}

var bigOriginal = strings.Repeat("a line of the original\n", 10_000)

func decision(call, sent string) *Decision {
	return &Decision{Key: KeyOf(call, []string{"text"}), SentKey: KeyOf(call, []string{sent}), Parts: []string{sent}, Created: time.Now()}
}

func writer(dir, name string) *exec.Cmd {
	command := exec.Command(os.Args[0])
	command.Env, command.Stderr = append(os.Environ(), "STORE_TEST_DIR="+dir, "STORE_TEST_WRITER="+name), os.Stderr
	return command
}

func open(t *testing.T, dir string) *Store {
	s := New(dir, slog.New(slog.DiscardHandler))
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestEightProcessesAgreeOnEveryDecision(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new store?#%")
	var outputs [8]strings.Builder
	var writers []*exec.Cmd
	for n := range outputs {
		w := writer(dir, fmt.Sprint("writer", n))
		w.Stdout, writers = &outputs[n], append(writers, w)
		must(t, w.Start())
	}
	for _, w := range writers {
		must(t, w.Wait())
	}
	for n := range outputs {
		if got := outputs[n].String(); got != outputs[0].String() || strings.Count(got, "\n") != sharedResults {
			t.Fatalf("writer %d would send\n%s\nand writer 0\n%s", n, got, outputs[0].String())
		}
	}
	entries, err := open(t, dir).EntriesOf("run")
	total := int64(0)
	for _, e := range entries {
		total += e.Tokens.Output
	}
	if err != nil || total != 8*sharedResults {
		t.Fatalf("the ledger sums to %d: %v", total, err)
	}
}

func TestKillInTheMiddleOfAWrite(t *testing.T) {
	dir := t.TempDir()
	var promised []string
	for round := range 12 {
		w := writer(dir, fmt.Sprint("endless", round))
		stdout, err := w.StdoutPipe()
		must(t, err)
		must(t, w.Start())
		lines := bufio.NewScanner(stdout)
		for n := 0; n <= round && lines.Scan(); n++ {
			promised = append(promised, strings.Fields(lines.Text())[0])
		}
		time.Sleep(time.Duration(round) * 170 * time.Microsecond) // so that the kill lands in different places
		must(t, w.Process.Kill())
		_ = w.Wait()
	}
	s := open(t, dir)
	must(t, s.Check())
	if len(promised) != 78 || len(s.SetAside()) > 0 {
		t.Fatalf("%d decisions; set aside: %v", len(promised), s.SetAside())
	}
	for _, id := range promised {
		_, err := s.Find(id)
		must(t, err)
	}
	decisions, err := s.Recent(Pick{}, 10_000)
	must(t, err)
	for _, d := range decisions {
		if text, err := s.Original(d.Key.ID()); text != bigOriginal {
			t.Fatalf("original %s has %d bytes: %v", d.Key.ID(), len(text), err)
		}
	}
}

func TestCorruptDatabaseIsSetAside(t *testing.T) {
	for name, spoil := range map[string]func([]byte) []byte{
		"no database": func([]byte) []byte { return []byte(strings.Repeat("rubbish ", 1000)) },
		"bad pages":   func(data []byte) []byte { return append(data[:4096], strings.Repeat("x", len(data)-4096)...) },
	} {
		t.Run(name, func(t *testing.T) {
			s := open(t, t.TempDir())
			must(t, s.Check())
			must(t, s.Close())
			data, err := os.ReadFile(s.Path())
			must(t, err)
			data = spoil(data)
			must(t, os.WriteFile(s.Path(), data, 0o600))

			if stored, err := s.Decide(decision("call", "sent")); !stored {
				t.Fatal(err)
			}
			if len(s.SetAside()) != 1 {
				t.Fatalf("set aside: %v", s.SetAside())
			}
			if kept, _ := os.ReadFile(s.SetAside()[0]); string(kept) != string(data) {
				t.Error("the corrupt file was not kept as it was")
			}
		})
	}
}

func TestNewerSchemaIsLeftAlone(t *testing.T) {
	s := open(t, t.TempDir())
	db, err := sql.Open("sqlite", s.Path())
	must(t, err)
	_, err = db.Exec(`PRAGMA user_version = 99`)
	must(t, errors.Join(err, db.Close()))
	if err := s.Check(); err == nil || !strings.Contains(err.Error(), "newer Everest") || len(s.SetAside()) > 0 {
		t.Fatal(err)
	}
}

func TestDecisionsKeepEveryByte(t *testing.T) {
	s, d := open(t, t.TempDir()), decision("call", "")
	d.Parts, d.Targets = []string{"", "\xff\x00é"}, []Key{d.SentKey}
	_, err := s.Decide(d)
	must(t, err)
	got, err := s.Find(d.Key.ID())
	if err != nil || fmt.Sprintf("%q", got.Parts) != fmt.Sprintf("%q", d.Parts) || got.Targets[0] != d.SentKey {
		t.Fatalf("%+v: %v", got, err)
	}
}

func TestKeysNeverChange(t *testing.T) {
	// The start of: printf '\x04call\x01a\x01b' | sha256sum
	if got := KeyOf("call", []string{"a", "b"}).ID(); got != "fd2edba2da60" {
		t.Fatal(got)
	}
}

func TestCapRemovesTheOldestOriginals(t *testing.T) {
	s, now := open(t, t.TempDir()), time.Now()
	ids := []string{"00000000000a", "00000000000b", "00000000000c"}
	for age, id := range ids {
		must(t, s.SaveOriginal(id, strings.Repeat("x", 400)))
		s.TouchOriginal(id, now.Add(-time.Duration(age)*time.Hour))
	}
	must(t, s.Sweep(now, Limits{Retention: 24 * time.Hour, MaxBytes: 1000}))
	if !s.HasOriginal(ids[0]) || !s.HasOriginal(ids[1]) || s.HasOriginal(ids[2]) {
		t.Fatal("the wrong originals were removed")
	}
}
