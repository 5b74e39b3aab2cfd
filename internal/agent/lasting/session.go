package lasting

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/coder/websocket/wsjson"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/host/safefile"
	"everestagi.com/everest/internal/service"
)

// Options say which proxy a launch wants.
type Options struct {
	Env     *service.Env
	Profile Profile
	Launch  Launch
	// Command starts a process that calls Serve.
	Command    []string
	ServerSize agent.ServerSize
}

// A Session keeps a proxy at one address for as long as a launch lasts, and brings it back if it dies.
type Session struct {
	Options
	slot    slot
	address string

	exitCode chan int
	ended    chan struct{}
}

func newSession(options Options) *Session {
	options.Launch.Run.Started = time.Now()
	return &Session{Options: options, slot: options.Profile.slot(options.Env.Layout), exitCode: make(chan int, 1), ended: make(chan struct{})}
}

// Join starts the profile's proxy unless it is running, and tells it of the launch.
func Join(options Options) (*Session, error) {
	s := newSession(options)
	connected, err := s.connect(s.bindAnyPort)
	if err == nil && ownBuild().supersedes(connected.build) {
		_ = connected.ask(request{HandOverTo: s.Command}) // whichever version listens afterwards will do
		_ = connected.CloseNow()
		connected, err = s.connect(s.bindAnyPort)
	}
	if err != nil {
		return nil, err
	}
	s.address = connected.record.Address
	if err := connected.ask(request{Join: &s.Launch}); err != nil {
		// The proxy was just ending.
		connected, err = s.rejoin()
		if err != nil {
			return nil, err
		}
	}
	go s.keep(connected)
	return s, nil
}

// InProcess gives a proxy that ends with the launch, for when no lasting one can be had.
func InProcess(options Options) (*Session, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	s := newSession(options)
	s.address = listener.Addr().String()
	finish := s.serveHere(listener)
	go func() {
		defer close(s.ended)
		finish(<-s.exitCode)
	}()
	return s, nil
}

// Origin is the proxy's, such as "http://127.0.0.1:20123".
func (s *Session) Origin() string { return "http://" + s.address }

// End records how the agent ended, and waits until the run's savings are in the store.
func (s *Session) End(exitCode int) {
	s.exitCode <- exitCode
	<-s.ended
}

// connect reaches the profile's proxy. If none answers, it starts one on the socket that bind gives.
func (s *Session) connect(bind func() (net.Listener, record, error)) (*link, error) {
	if connected, err := s.dialRunning(); err == nil {
		return connected, nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), 3*patience)
	defer cancel()
	unlock, err := lockFolder(ctx, filepath.Dir(string(s.slot)))
	if err != nil {
		return nil, err
	}
	defer unlock()
	connected, err := s.dialRunning()
	if err == nil { // another launcher was quicker
		return connected, nil
	}
	// A proxy that hangs strands its agents, and would hold up every later launch too.
	if errors.Is(err, context.DeadlineExceeded) {
		s.Env.Log.Warn("a proxy that did not answer is replaced")
		if err := s.slot.processes().Kill(); err != nil {
			return nil, err
		}
	}
	listener, stored, err := bind()
	if err != nil {
		return nil, err
	}
	err = spawn(s.Command, s.Profile.environment(), listener, s.assignment())
	_ = listener.Close()
	if err != nil {
		return nil, err
	}
	return dial(stored)
}

// lockFolder keeps others from starting or stopping a proxy.
func lockFolder(ctx context.Context, folder string) (unlock func(), err error) {
	return safefile.Lock(ctx, filepath.Join(folder, "start.lock"))
}

func (s *Session) assignment() assignment {
	return assignment{Slot: s.slot, Routes: s.Profile.Routes, ServerCost: s.Launch.ServerCost}
}

var errNotRunning = errors.New("the proxy is not running")

func (s *Session) dialRunning() (*link, error) {
	stored, found := s.slot.read()
	if !found || !s.slot.processes().Resume() {
		return nil, errNotRunning
	}
	return dial(stored)
}

// bindAnyPort leaves the recorded port only if a stranger has taken it.
func (s *Session) bindAnyPort() (net.Listener, record, error) {
	if stored, found := s.slot.read(); found {
		listener, err := net.Listen("tcp", stored.Address)
		if err == nil {
			return listener, stored, nil
		}
		if stuck := s.slot.processes().Member(); stuck != nil {
			return nil, record{}, fmt.Errorf("the proxy, process %d, does not answer", stuck.Pid)
		}
	}
	return s.slot.moveToFreePort()
}

var errAddressGivenUp = errors.New("the proxy has been removed, or has moved")

func (s *Session) bindSamePort() (net.Listener, record, error) {
	stored, _ := s.slot.read()
	if stored.Address != s.address {
		return nil, record{}, errAddressGivenUp
	}
	listener, err := net.Listen("tcp", s.address)
	return listener, stored, err
}

// rejoin gets a proxy at the address that the agent has.
func (s *Session) rejoin() (*link, error) {
	if stored, _ := s.slot.read(); stored.Address != s.address {
		return nil, errAddressGivenUp
	}
	connected, err := s.connect(s.bindSamePort)
	if err != nil {
		return nil, err
	}
	return connected, connected.ask(request{Join: &s.Launch})
}

// keep lasts until the launch ends. If no process can be had for the address, as after an uninstall, this one serves it.
func (s *Session) keep(connected *link) {
	defer close(s.ended)
	for s.stayLinked(connected) {
		var err error
		for connected, err = s.rejoin(); err != nil; connected, err = s.rejoin() {
			if listener, err := net.Listen("tcp", s.address); err == nil {
				finish := s.serveHere(listener)
				finish(<-s.exitCode)
				return
			}
			select {
			case <-s.exitCode:
				return
			case <-time.After(100 * time.Millisecond):
			}
		}
	}
}

// stayLinked waits for the end of the launch, or for the loss of the link.
func (s *Session) stayLinked(connected *link) (lost bool) {
	defer connected.CloseNow() //nolint:errcheck // it may be closed already
	answered := make(chan struct{})
	go func() {
		_, _, _ = connected.Read(context.Background())
		close(answered)
	}()
	ticker := time.NewTicker(checkEvery)
	defer ticker.Stop()
	for {
		select {
		case <-answered: // a proxy says nothing unasked
			return true
		case <-ticker.C: // a suspended proxy keeps its link, and the agent would wait for it without end
			s.slot.processes().Resume()
		case exitCode := <-s.exitCode:
			s.sayFarewell(connected, exitCode, answered)
			return false
		}
	}
}

func (s *Session) sayFarewell(connected *link, exitCode int, answered <-chan struct{}) {
	s.slot.processes().Resume()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	_ = wsjson.Write(ctx, connected.Conn, farewell{ExitCode: exitCode}) // the read fails too if this does
	select {
	case <-answered:
	case <-ctx.Done():
	}
}

// serveHere serves the launch from this process, until finish is called.
func (s *Session) serveHere(listener net.Listener) (finish func(exitCode int)) {
	for name, value := range s.Profile.Variables {
		_ = os.Setenv(name, value) // fails only on a NUL, which no agent could pass on either
	}
	service.SpareMemory()
	env := *s.Env
	env.Config.ApplyEnvironment() // again, with the profile's variables
	h := startHost(&env, s.ServerSize, listener, record{Address: s.address, Secret: rand.Text()}, s.assignment())
	active := h.launches.add(s.Launch)
	return func(exitCode int) {
		ctx, cancel := context.WithTimeout(context.Background(), 200*time.Millisecond)
		defer cancel()
		h.stop(ctx)
		h.launches.remove(active, exitCode)
	}
}
