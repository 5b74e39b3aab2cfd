package lasting

import (
	"context"
	"net"
	"net/http"
	"os"
	"sync"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/agent/agents"
	"everestagi.com/everest/internal/request/ledger"
	"everestagi.com/everest/internal/request/proxy"
	"everestagi.com/everest/internal/service"
)

// A host serves one socket: the clients' requests, and the holders' links.
type host struct {
	env      *service.Env
	settings *service.Follower
	profile  Profile
	build    build
	listener *net.TCPListener
	server   *proxy.Server
	control  *controlSocket // nil if none could be made
	clients  *clients

	// retired ends when the host takes no more holders. That closes the links, and the holders join its successor.
	retired context.Context
	retire  context.CancelFunc
	// holderLeft is signalled for each hold that ends, with whether the holder said so.
	holderLeft chan bool

	mu      sync.Mutex
	holders map[*link]bool
}

// startHost serves a listener. It takes over env, whose store it closes.
func startHost(env *service.Env, size agent.ServerSize, listener net.Listener, profile Profile, isUninstalled bool) *host {
	service.SpareMemory()
	program, _ := os.Executable()
	h := &host{
		env: env, settings: env.Follow(), profile: profile, build: buildOf(program), listener: listener.(*net.TCPListener),
		holderLeft: make(chan bool, 1), holders: map[*link]bool{},
	}
	h.retired, h.retire = context.WithCancel(context.Background())
	if isUninstalled {
		h.settings.Freeze() // before anything looks for the config file
	}
	overhead := func() int { return profile.ServerCost.Tokens(size) }
	h.clients = newClients(h.settings, profile, ledger.Additions{Overhead: overhead, HasLongScripts: profile.HasLongScripts})
	if isUninstalled {
		h.onlyRelay()
	}
	handler := &proxy.Handler{Upstreams: h.settings.Upstreams(h.routes), Rewriter: h.clients, Refusal: h.refusal, Log: h.env.Log}
	h.server = proxy.Serve(listener, handler)
	return h
}

func (h *host) routes(current *service.Env) proxy.Routes {
	routes := current.Routes()
	if h.profile.Routes != nil {
		chatOff := routes.ChatOff
		routes = *h.profile.Routes
		routes.ChatOff = chatOff
	}
	return routes
}

func (h *host) refusal(header http.Header) error {
	launched, known := agents.Find(h.profile.Agent)
	if !known || launched.Refusal == nil {
		return nil
	}
	current, _ := h.settings.Current()
	return launched.Refusal(header, current.Config)
}

// takeLinks listens on a control socket.
func (h *host) takeLinks(path string) (err error) {
	h.control, err = listenForControl(path)
	if err != nil {
		return err
	}
	go func() {
		for connection, err := h.control.AcceptUnix(); err == nil; connection, err = h.control.AcceptUnix() {
			go h.greet(connection)
		}
	}()
	return nil
}

func (h *host) greet(connection *net.UnixConn) {
	if sendGreeting(connection, greeting{Build: h.build}, h.listener) != nil {
		_ = connection.Close()
		return
	}
	h.serveLink(newLink(connection))
}

func (h *host) serveLink(l *link) {
	defer l.Close()
	defer context.AfterFunc(h.retired, func() { _ = l.Close() })()
	var asked request
	if l.decoder.Decode(&asked) != nil {
		return
	}
	switch {
	case asked.Hold != nil:
		h.serveHolder(l, *asked.Hold)
	case asked.Retire:
		h.server.StopListening()
		defer h.retire()
	case asked.Uninstall:
		h.settings.Current() // the file is still there
		h.onlyRelay()
	}
	_ = l.send(report{}) // whoever has gone needs no answer
}

func (h *host) serveHolder(l *link, launch Launch) {
	end := h.clients.addLaunch(launch)
	h.mu.Lock()
	h.holders[l] = true
	h.mu.Unlock()
	_ = l.send(report{Uninstalled: h.clients.onlyRelays()})

	var asked request
	saidSo := l.decoder.Decode(&asked) == nil && asked.Leave != nil
	switch {
	case saidSo:
		end(*asked.Leave)
	case h.retired.Err() == nil: // it was killed
		end(1)
	}
	h.mu.Lock()
	delete(h.holders, l)
	h.mu.Unlock()
	select {
	case h.holderLeft <- saidSo:
	default:
	}
}

func (h *host) isHeld() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.holders) > 0
}

// onlyRelay is for after an uninstall. The host then writes no file, and keeps its upstreams though the config file may go.
func (h *host) onlyRelay() {
	h.settings.Freeze()
	h.clients.stopRewriting()
	h.control.withdraw()
	h.env.Close()
	h.env.Silence()
	h.mu.Lock()
	defer h.mu.Unlock()
	for holder := range h.holders {
		_ = holder.send(report{Uninstalled: true}) // one that has gone need not know
	}
}

// stop gives open responses until ctx ends to finish, and then writes the ledgers.
func (h *host) stop(ctx context.Context) {
	h.control.withdraw()
	h.server.StopListening()
	h.retire()
	h.server.Close(ctx)
	h.clients.flush()
	h.env.Close()
}
