package proxy

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"everestagi.com/everest/internal/host/outbound"
	"everestagi.com/everest/internal/host/process"
)

// ErrNotLoopback is returned for an address that Listen refuses.
var ErrNotLoopback = errors.New("not a loopback address with a port, such as 127.0.0.1:8848")

// A Server is a Handler that listens on loopback.
type Server struct {
	handler  *Handler
	listener net.Listener
	server   *http.Server
	abort    context.CancelFunc
	failed   chan error

	open   atomic.Int32 // requests
	plain  atomic.Int32 // those of them that are not WebSockets
	served atomic.Bool
	deaf   atomic.Bool // set by StopListening
}

// Listen starts serving. It refuses an address that another machine could reach.
func Listen(address string, handler *Handler) (*Server, error) {
	if host, _, err := net.SplitHostPort(address); err != nil || !outbound.IsLoopback(host) {
		return nil, fmt.Errorf("%q is %w", address, ErrNotLoopback)
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	return Serve(listener, handler), nil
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
	if request.Header.Get("Upgrade") == "" {
		s.plain.Add(1)
		defer s.plain.Add(-1)
		if s.deaf.Load() {
			w.Header().Set("Connection", "close") // so that the client's next request reaches whoever listens now
		}
	}
	s.handler.ServeHTTP(w, request)
}

type callerKey struct{}

func withCaller(ctx context.Context, connection net.Conn) context.Context {
	return context.WithValue(ctx, callerKey{}, sync.OnceValues(func() ([]int, error) {
		return process.Lineage(connection.RemoteAddr().(*net.TCPAddr).AddrPort(), connection.LocalAddr().(*net.TCPAddr).AddrPort())
	}))
}

// Caller gives the process.Lineage behind the context that a Server has handed to its Rewriter. It is looked up once for a connection.
func Caller(ctx context.Context) (pids []int, err error) {
	return ctx.Value(callerKey{}).(func() ([]int, error))()
}

// TakeActivity reports whether a request is open, or has been served since the last call.
func (s *Server) TakeActivity() bool { return s.served.Swap(false) || s.open.Load() > 0 }

// IsAnswering reports whether a client waits for a response. An idle WebSocket does not.
func (s *Server) IsAnswering() bool { return s.plain.Load() > 0 || s.handler.answers.Load() > 0 }

// Socket gives a second descriptor of the listener. While that is open, a client that connects is kept waiting, and not refused.
func (s *Server) Socket() (*os.File, error) {
	listener, ok := s.listener.(*net.TCPListener)
	if !ok {
		return nil, errors.ErrUnsupported
	}
	return listener.File()
}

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
