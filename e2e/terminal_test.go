package e2e

import (
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"
)

// A terminal is one that a program runs in. What it shows is logged if the test fails.
//
// It draws the program's output, since an agent sends only the letters that change. Whether a word
// stands whole in those bytes depends on what was in its place a moment before.
type terminal struct {
	t       testing.TB
	device  *os.File
	program watchedProgram
	printed lockedText // all the bytes, for what must not show even for a moment

	mu     sync.Mutex
	screen *vt.Emulator
}

const terminalColumns = 160 // so that Everest's last line is not broken

func (u *user) inTerminal(program *exec.Cmd) *terminal { return u.inTallTerminal(program, 40) }

func (u *user) inTallTerminal(program *exec.Cmd, rows uint16) *terminal {
	device, err := pty.StartWithSize(program, &pty.Winsize{Rows: rows, Cols: terminalColumns})
	must(u.t, err)
	window := &terminal{t: u.t, device: device, program: watch(program), screen: vt.NewEmulator(terminalColumns, int(rows))}
	go func() { _, _ = io.Copy(io.MultiWriter(&window.printed, window), device) }()
	go window.answerQueries()
	u.t.Cleanup(func() {
		if u.t.Failed() {
			u.t.Logf("%q showed:\n%s", program.Args, window.text())
		}
		window.close()
	})
	return window
}

func (w *terminal) Write(output []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.screen.Write(output)
}

// answerQueries tells the program what it asks of a terminal, such as where the cursor is.
func (w *terminal) answerQueries() {
	_, _ = io.Copy(w.device, w.screen)
	_, _ = io.Copy(io.Discard, w.screen) // the program has gone, and an answer that nobody takes would stop the drawing
}

// text gives the lines that have scrolled away, and those on the screen.
func (w *terminal) text() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	var lines []string
	for _, line := range w.screen.Scrollback().Lines() {
		lines = append(lines, line.String())
	}
	return strings.Join(append(lines, w.screen.String()), "\n")
}

func (w *terminal) shows(texts ...string) bool {
	shown := w.text()
	for _, text := range texts {
		if !strings.Contains(shown, text) {
			return false
		}
	}
	return true
}

// await waits until the texts are all there at once.
func (w *terminal) await(texts ...string) {
	w.t.Helper()
	eventually(w.t, "the terminal shows "+strings.Join(texts, ", and "), func() bool { return w.shows(texts...) })
}

func (w *terminal) press(keys string) { _, _ = w.device.WriteString(keys) }

// say pastes a message into an agent, and sends it once it is on the screen.
func (w *terminal) say(message string) {
	w.t.Helper()
	w.press("\x1b[200~" + message + "\x1b[201~")
	w.await(message)
	w.press("\r")
}

// quitAgent holds Ctrl-D down, since an agent wants it twice in a short time.
func (w *terminal) quitAgent() {
	w.t.Helper()
	eventually(w.t, "the agent has quit", func() bool {
		w.press("\x04")
		return w.program.hasEnded()
	})
	if !w.program.ProcessState.Success() {
		w.t.Fatalf("the agent ended with %v", w.program.ProcessState)
	}
}

// close hangs up on the program, as closing a window does, and waits for its end.
func (w *terminal) close() {
	if !w.program.hasEnded() {
		_ = syscall.Kill(-w.program.Process.Pid, syscall.SIGHUP)
	}
	_ = w.device.Close()
	<-w.program.ended
}
