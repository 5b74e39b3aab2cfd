package proxy

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"everestagi.com/everest/internal/host/outbound"
)

// ErrNotLoopback is returned for an address that Listen refuses.
var ErrNotLoopback = errors.New("not a loopback address with a port, such as 127.0.0.1:8848")

// A Server is a Handler that listens on loopback.
type Server struct {
	handler  *Handler
	listener net.Listener
	server   *http.Server
	abort    context.CancelFunc
	handlers sync.WaitGroup
	failed   chan error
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
	ctx, abort := context.WithCancel(context.Background())
	s := &Server{handler: handler, listener: listener, abort: abort, failed: make(chan error, 1)}
	s.server = &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			s.handlers.Add(1)
			defer s.handlers.Done()
			handler.ServeHTTP(w, request)
		}),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: time.Minute,
		ErrorLog:          slog.NewLogLogger(handler.Log.Handler(), slog.LevelError),
	}
	go func() {
		if err := s.server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			s.failed <- err
		}
	}()
	return s, nil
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
	s.handlers.Wait()
}
