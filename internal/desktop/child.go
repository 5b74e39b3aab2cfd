package desktop

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"time"
)

// The windows run in a child process, so that their toolkit takes memory and time only while one is open. The tray writes
// Updates to its standard input, and it answers with replies on its standard output, all as JSON. The child never ends by
// itself, or it could miss a window that is on its way: it says that it is idle, and ends when its input does.

// WindowsFlag makes the tray's program that child.
const WindowsFlag = "windows"

// NoDisplayCode is the child's exit code for ErrNoDisplay.
const NoDisplayCode = 3

// ErrNoDisplay means that no window can be shown.
var ErrNoDisplay = errors.New("there is no display to show the tray on (on Wayland it needs XWayland).\n" +
	"Everything works from a terminal too: 'everest install' sets it up, and 'everest proxy' runs the standing proxy")

// A child that does not read, or does not end, for this long is killed.
const childPatience = 10 * time.Second

// A reply holds one of its two fields.
type reply struct {
	Action *Action `json:",omitempty"`
	// IdleAfter says that no window is open, and how many updates had asked for one by then.
	IdleAfter int `json:",omitempty"`
}

// ChildWindows starts the child when a window is wanted. Its methods and callbacks run on the goroutine that Do leads to.
type ChildWindows struct {
	Program string
	Do      func(func())
	Perform func(Action)
	// Failed is told why a window could not be shown.
	Failed func(error)

	current *child
	running sync.WaitGroup
}

type child struct {
	process *os.Process
	input   *os.File
	asked   int // for a window, so many times
}

// Show passes an update on. With no window open or asked for, it does nothing.
func (w *ChildWindows) Show(update Update) {
	if w.current == nil && update.OpensWindow() {
		if err := w.start(); err != nil {
			w.Failed(err)
		}
	}
	if w.current == nil {
		return
	}
	if update.OpensWindow() {
		w.current.asked++
	}
	_ = w.current.input.SetWriteDeadline(time.Now().Add(childPatience))
	if json.NewEncoder(w.current.input).Encode(update) != nil {
		_ = w.current.process.Kill() // its end is then reported
		w.dismiss()
	}
}

func (w *ChildWindows) start() error {
	theirs, ours, err := os.Pipe()
	if err != nil {
		return err
	}
	defer theirs.Close()
	command := exec.Command(w.Program, "--"+WindowsFlag)
	command.Stdin = theirs
	command.Stderr = os.Stderr
	output, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		return errors.Join(err, ours.Close())
	}
	started := &child{process: command.Process, input: ours}
	w.current = started
	w.running.Go(func() {
		for replies := json.NewDecoder(output); ; {
			var next reply
			if replies.Decode(&next) != nil {
				break
			}
			w.Do(func() { w.receive(started, next) })
		}
		err := command.Wait()
		w.Do(func() { w.ended(started, err) })
	})
	return nil
}

func (w *ChildWindows) ended(gone *child, err error) {
	if w.current == gone {
		w.dismiss()
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == NoDisplayCode {
		w.Failed(ErrNoDisplay)
	} else if err != nil {
		w.Failed(fmt.Errorf("the windows ended unexpectedly (%w); the log may say why", err))
	}
}

func (w *ChildWindows) receive(from *child, r reply) {
	switch {
	case r.Action != nil:
		w.Perform(*r.Action)
	case from == w.current && r.IdleAfter == from.asked:
		w.dismiss()
	}
}

func (w *ChildWindows) dismiss() {
	if leaving := w.current; leaving != nil {
		w.current = nil
		_ = leaving.input.Close()
		time.AfterFunc(childPatience, func() { _ = leaving.process.Kill() })
	}
}

// Close ends the child, and waits for it.
func (w *ChildWindows) Close() {
	w.dismiss()
	w.running.Wait()
}

// A Parent is the child's side: the tray that started it.
type Parent struct {
	updates *json.Decoder
	replies *json.Encoder
}

// NewParent takes the child's standard input and output.
func NewParent(input io.Reader, output io.Writer) *Parent {
	return &Parent{json.NewDecoder(input), json.NewEncoder(output)}
}

// Next waits for an update. It reports false when the child should end.
func (p *Parent) Next() (update Update, ok bool) {
	err := p.updates.Decode(&update)
	return update, err == nil
}

// Perform asks the tray for an action. If the tray has gone, Next says so.
func (p *Parent) Perform(action Action) { _ = p.replies.Encode(reply{Action: &action}) }

// Idle says that no window is open, after so many updates that asked for one.
func (p *Parent) Idle(asked int) { _ = p.replies.Encode(reply{IdleAfter: asked}) }
