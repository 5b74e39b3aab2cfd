package cli

import (
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"

	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/testkit"
	"everestagi.com/everest/internal/text/tokens"
)

func TestTerminalCodesInOutputsAndNamesNeverReachTheTerminal(t *testing.T) {
	const codes = "zqx\x1b]0;title\a\x1b[2J\x1b[8m\u009b2J\b"
	program, err := exec.LookPath("everest")
	if err != nil {
		t.Fatal(err)
	}
	home, now := testkit.EmptyEnvironment(t), time.Now()
	log := filepath.Join(home, "log")
	if err := os.WriteFile(log, []byte(codes+"\n"+testkit.TestLog(300)), 0o600); err != nil {
		t.Fatal(err)
	}
	s := store.New(paths.Under(home).State, slog.New(slog.DiscardHandler))
	defer s.Close()
	err = s.Write(store.Batch{
		Runs:    []store.Run{{ID: "run", Agent: "codex", Project: "/" + codes, PID: os.Getpid(), Started: now, Active: now}},
		Entries: []store.Entry{{Run: "run", At: now, Model: codes, Line: store.LineUsage, Count: 1, Tokens: tokens.Usage{Output: 9}}},
	}, now)
	if err != nil {
		t.Fatal(err)
	}
	piped, err := exec.Command(program, "compress", "--command", "pytest "+codes, log).Output()
	if err != nil {
		t.Fatal(err)
	}
	id := filepath.Base(testkit.OriginalPath(string(piped)))
	if original, _ := exec.Command(program, "retrieve", id).Output(); !strings.HasPrefix(string(original), codes) {
		t.Errorf("a pipe did not get every byte: %.60q", original)
	}

	ours := regexp.MustCompile("\x1b\\[(0|1|2|3[123])m|\r?\n")
	for _, args := range [][]string{
		{"show"}, {"show", id}, {"show", id, "--json"}, {"retrieve", id}, {"search", "--all", "zqx"}, {"compress", log},
		{"status"}, {"status", "--json"}, {"savings", "--details"}, {"compress", "missing" + codes},
	} {
		terminal, err := pty.Start(exec.Command(program, args...))
		if err != nil {
			t.Fatal(err)
		}
		shown, _ := io.ReadAll(terminal) // on Linux its end is an error
		_ = terminal.Close()
		if text := ours.ReplaceAllString(string(shown), ""); strings.ContainsAny(text, "\x1b\a\u009b\b\r") || !strings.Contains(text, "zqx") {
			t.Errorf("%q showed %.600q", args, shown)
		}
	}
}
