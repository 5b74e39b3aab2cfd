package proxy

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"everestagi.com/everest/internal/host/outbound"
	"everestagi.com/everest/internal/host/process"
)

// ErrNotLoopback is returned for an address that Listen refuses.
var ErrNotLoopback = errors.New("not a loopback address with a port, such as 127.0.0.1:8848")

// A Server is a Handler that listens on loopback, for this user alone.
type Server struct {
	handler  *Handler
	listener net.Listener
	server   *http.Server
	abort    context.CancelFunc
	failed   chan error

	open   atomic.Int32 // requests
	served atomic.Bool
	deaf   atomic.Bool // set by StopListening
}

// Listen opens a socket for Serve. It refuses an address that another machine could reach.
func Listen(address string) (net.Listener, error) {
	if host, _, err := net.SplitHostPort(address); err != nil || !outbound.IsLoopback(host) {
		return nil, fmt.Errorf("%q is %w", address, ErrNotLoopback)
	}
	return net.Listen("tcp", address)
}

// Serve starts serving a loopback listener, which the Server then owns.
func Serve(listener net.Listener, handler *Handler) *Server {
	ctx, abort := context.WithCancel(context.Background())
	s := &Server{handler: handler, listener: listener, abort: abort, failed: make(chan error, 1)}
	s.server = &http.Server{
		Handler:           http.HandlerFunc(s.serve),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ConnContext:       withCaller,
		ReadHeaderTimeout: time.Minute,
		ErrorLog:          slog.NewLogLogger(handler.Log.Handler(), slog.LevelError),
	}
	go func() {
		if err := s.server.Serve(listener); !errors.Is(err, http.ErrServerClosed) && !s.deaf.Load() {
			s.failed <- err
		}
	}()
	return s
}

func (s *Server) serve(w http.ResponseWriter, request *http.Request) {
	s.open.Add(1)
	defer s.open.Add(-1)
	defer s.served.Store(true)
	// Any user can reach loopback. Another one's requests would go out through this user's network, and into this user's store.
	if err := callerOf(request.Context()).verify(); err != nil && !errors.Is(err, errors.ErrUnsupported) {
		refuse(w, err)
		return
	}
	if request.Header.Get("Upgrade") == "" && s.deaf.Load() {
		w.Header().Set("Connection", "close") // so that the client's next request reaches whoever listens now
	}
	s.handler.ServeHTTP(w, request)
}

func refuse(w http.ResponseWriter, cause error) {
	w.Header().Set("Connection", "close")
	if errors.Is(cause, process.ErrOtherUser) {
		writeError(w, http.StatusForbidden, "this proxy serves only the user who started it")
		return
	}
	writeError(w, http.StatusServiceUnavailable, "this proxy could not tell whose connection this is; try again")
}

// A caller is the other end of one connection. Each fact is looked up once.
type caller struct {
	verify  func() error
	lineage func() []int
}

type callerKey struct{}

func withCaller(ctx context.Context, connection net.Conn) context.Context {
	accepted := process.Accepted(connection)
	return context.WithValue(ctx, callerKey{}, caller{
		verify: sync.OnceValue(accepted.Verify),
		lineage: sync.OnceValue(func() []int {
			pid, _ := accepted.Caller() // where the system does not tell, the lineage is empty
			return process.Lineage(pid)
		}),
	})
}

func callerOf(ctx context.Context) caller { return ctx.Value(callerKey{}).(caller) }

// Caller gives the process behind the context that a Server has handed to its Rewriter, and then its ancestors. It is empty if that is not known.
func Caller(ctx context.Context) (lineage []int) { return callerOf(ctx).lineage() }

// TakeActivity reports whether a request is open, or has been served since the last call.
func (s *Server) TakeActivity() bool { return s.served.Swap(false) || s.open.Load() > 0 }

// StopListening takes no more connections. Those that are open are still served.
func (s *Server) StopListening() {
	s.deaf.Store(true)
	_ = s.listener.Close() // it may be closed already
}

// Address is the HOST:PORT that the server listens on.
func (s *Server) Address() string { return s.listener.Addr().String() }

// Failed delivers the error if the server stops by itself.
func (s *Server) Failed() <-chan error { return s.failed }

// Close lets open responses finish until ctx ends, and then drops every
// connection. An agent reconnects an idle WebSocket by itself.
func (s *Server) Close(ctx context.Context) {
	_ = s.server.Shutdown(ctx)
	// The wait after the count falls lets the last event go out.
	for busy := s.handler.answers.Load() > 0; busy && ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
		busy = s.handler.answers.Load() > 0
	}
	s.abort()
	_ = s.server.Close()
	for s.open.Load() > 0 {
		time.Sleep(time.Millisecond)
	}
}
