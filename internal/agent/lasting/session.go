package lasting

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"time"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/host/safefile"
	"everestagi.com/everest/internal/request/proxy"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/store"
)

// Options say which proxy a holder wants.
type Options struct {
	Env     *service.Env
	Profile Profile
	Launch  Launch
	// Command starts a process that calls Serve. With none, or if it fails, the proxy runs in this process and ends with the Session.
	Command    []string
	ServerSize agent.ServerSize
}

// A Session is a hold on a proxy. It keeps the address served, whatever becomes of the proxy's process.
type Session struct {
	Options
	slot    string
	socket  *os.File
	address string
	latest  atomic.Pointer[service.Env]

	// These belong to the goroutine of keep.
	link          *link
	inProcess     *host
	isUninstalled bool

	exitCode chan int
	ended    chan struct{}
}

// Hold starts the profile's proxy unless it is running. It fails only if no socket can be had.
func Hold(options Options) (*Session, error) {
	options.Launch.Run.Started = time.Now()
	s := &Session{Options: options, slot: options.Profile.slot(options.Env.Layout), exitCode: make(chan int, 1), ended: make(chan struct{})}
	s.Update(options.Env)
	if err := s.attach(); err != nil {
		return nil, err
	}
	go s.keep()
	return s, nil
}

// Address is the proxy's HOST:PORT.
func (s *Session) Address() string { return s.address }

// Update gives the Session newer settings that are not broken, for a proxy that it may have to start after the file has broken or gone.
func (s *Session) Update(env *service.Env) { s.latest.Store(env) }

// End records how the agent ended, and waits until the run's savings are in the store.
func (s *Session) End(exitCode int) {
	s.exitCode <- exitCode
	<-s.ended
}

// attach gets a socket if there is none yet, and then a link to a proxy that serves it.
func (s *Session) attach() error {
	if len(s.Command) > 0 && !s.isUninstalled {
		err := s.attachToProcess()
		if err == nil {
			return nil
		}
		if s.socket != nil {
			s.Env.Log.Warn("the proxy has no process of its own", "cause", err)
		}
	}
	if err := s.bind(); err != nil {
		return err
	}
	return s.serveHere()
}

func (s *Session) attachToProcess() error {
	ctx, cancel := context.WithTimeout(context.Background(), 4*patience)
	defer cancel()
	unlock, err := safefile.Lock(ctx, filepath.Join(folder(s.Env.Layout), "start"))
	if err != nil {
		return err
	}
	defer unlock()
	running := s.findRunning()
	if running != nil && !buildOf(s.Command[0]).supersedes(running.build) {
		if s.holdThrough(running) == nil {
			return nil
		}
		running = nil // it was just ending
	}
	if err := s.bind(); err != nil {
		return err
	}
	control := filepath.Join(folder(s.Env.Layout), s.Profile.controlName(s.slot, s.address))
	err = spawn(s.Command, s.Profile.environment(), s.socket, assignment{Profile: s.Profile, Control: control})
	if running != nil && err != nil {
		s.Env.Log.Warn("the proxy goes on in its old version", "cause", err)
		return s.holdThrough(running)
	}
	if running != nil {
		_, _ = running.ask(request{Retire: true}) // it may close the link first
		_ = running.Close()
	}
	if err != nil {
		return err
	}
	started := s.findRunning()
	if started == nil {
		return errors.New("the proxy ended as soon as it had started")
	}
	return s.holdThrough(started)
}

// findRunning gives a link to the process of the slot, and of the address if there is one yet. It takes that one's socket otherwise.
func (s *Session) findRunning() *link {
	prefix := s.Profile.controlName(s.slot, s.address)
	for _, file := range controlSockets(s.Env.Layout, prefix) {
		if s.address != "" && filepath.Base(file) != prefix {
			continue
		}
		connection, err := connect(file)
		if err != nil {
			_ = os.Remove(file) // its process was killed
			continue
		}
		found, socket, err := receiveGreeting(connection, true)
		if err == nil {
			s.keepSocket(socket, addressIn(file))
			return found
		}
		// A proxy that hangs strands its agents. Their holders start another.
		if errors.Is(err, os.ErrDeadlineExceeded) {
			s.Env.Log.Warn("a proxy that did not answer is replaced")
			found.signal(syscall.SIGKILL)
		}
		_ = found.Close()
	}
	return nil
}

func (s *Session) keepSocket(socket *os.File, address string) {
	if s.socket != nil {
		_ = socket.Close()
		return
	}
	s.socket = socket
	s.address = address
}

func (s *Session) bind() error {
	if s.socket != nil {
		return nil
	}
	listener, err := proxy.Listen(cmp.Or(s.Profile.Listen, "127.0.0.1:0"))
	if err != nil {
		return err
	}
	defer listener.Close()
	socket, err := duplicate(listener)
	if err == nil {
		s.keepSocket(socket, listener.Addr().String())
	}
	return err
}

func (s *Session) holdThrough(l *link) error {
	answer, err := l.ask(request{Hold: &s.Launch})
	if err != nil {
		return errors.Join(err, l.Close())
	}
	s.link = l
	s.isUninstalled = s.isUninstalled || answer.Uninstalled
	return nil
}

func (s *Session) serveHere() error {
	listener, err := net.FileListener(s.socket)
	if err != nil {
		return err
	}
	for name, value := range s.Profile.Variables {
		_ = os.Setenv(name, value) // fails only on a NUL, which no agent could pass on either
	}
	env := *s.latest.Load()
	env.Config.ApplyEnvironment() // again, with the profile's variables
	env.Store = store.New(env.Layout.State, env.Log)
	s.inProcess = startHost(&env, s.ServerSize, listener, s.Profile, s.isUninstalled)
	if !s.isUninstalled {
		name := s.Profile.controlName(fmt.Sprint(inProcessSlot, os.Getpid()), s.address)
		_ = s.inProcess.takeLinks(filepath.Join(folder(env.Layout), name)) // without it, the proxy is only unlisted
	}
	ours, theirs := net.Pipe()
	go s.inProcess.serveLink(newLink(theirs))
	return s.holdThrough(newLink(ours))
}

// keep lasts until End.
func (s *Session) keep() {
	defer close(s.ended)
	defer s.socket.Close()
	for s.stayLinked() {
		if err := s.attach(); err != nil {
			s.Env.Log.Warn("the proxy could not be started again", "cause", err)
			<-s.exitCode
			return
		}
	}
	if s.inProcess != nil {
		// A launch's agent has ended by now. Other clients may be waiting for a response.
		grace := 200 * time.Millisecond
		if s.Profile.Listen != "" {
			grace = stopGrace
		}
		ctx, cancel := context.WithTimeout(context.Background(), grace)
		defer cancel()
		s.inProcess.stop(ctx)
	}
}

// stayLinked waits for End, or for the loss of the link.
func (s *Session) stayLinked() (lost bool) {
	l := s.link
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		for told := (report{}); l.decoder.Decode(&told) == nil; {
			s.isUninstalled = s.isUninstalled || told.Uninstalled
		}
	}()
	defer func() {
		_ = l.Close()
		<-closed
	}()
	// A suspended proxy keeps its link, and an agent would wait for it without end. The tray does not wake for that.
	var ticks <-chan time.Time
	if s.Launch.Run.PID != 0 {
		ticks = time.Tick(checkEvery)
	}
	for {
		select {
		case <-closed:
			return true
		case <-ticks:
			l.signal(syscall.SIGCONT)
		case exitCode := <-s.exitCode:
			l.signal(syscall.SIGCONT)
			_ = l.SetReadDeadline(time.Now().Add(patience))
			_ = l.send(request{Leave: &exitCode}) // the proxy closes the link once it has written the ledger
			<-closed
			return false
		}
	}
}
