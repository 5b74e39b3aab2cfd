package lasting

import (
	"context"
	"crypto/hmac"
	"net"
	"net/http"
	"os"
	"sync"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/request/proxy"
	"everestagi.com/everest/internal/service"
)

// A host serves one profile's address: the agents' requests, and their launchers' links.
type host struct {
	env      *service.Env
	job      assignment
	record   record
	build    build
	listener net.Listener
	server   *proxy.Server
	launches *launches

	// retired ends when the host takes no more launches. That closes the links, and the launchers join its successor.
	retired    context.Context
	retire     context.CancelFunc
	handingOff sync.Mutex
}

func startHost(env *service.Env, size agent.ServerSize, listener net.Listener, stored record, job assignment) *host {
	settings := env.Follow()
	h := &host{env: env, job: job, record: stored, build: ownBuild(), listener: listener, launches: newLaunches(settings, size, job.ServerCost)}
	h.retired, h.retire = context.WithCancel(context.Background())
	routes := func(current *service.Env) proxy.Routes {
		fixed := job.Routes
		fixed.ChatOff = !current.Config.Context.AutoGateway
		return fixed
	}
	h.server = proxy.Serve(listener, &proxy.Handler{
		Upstreams: settings.Upstreams(routes), Rewriter: h.launches, Log: env.Log,
		Own: map[string]http.HandlerFunc{controlPath: h.serveLink},
	})
	return h
}

// stop gives open responses until ctx ends to finish, and then writes the ledgers.
func (h *host) stop(ctx context.Context) {
	h.server.StopListening() // first, so that a launcher whose link closes finds the port free
	h.retire()
	h.server.Close(ctx)
	h.launches.flush()
}

func (h *host) serveLink(w http.ResponseWriter, r *http.Request) {
	connection, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	defer connection.CloseNow() //nolint:errcheck // it may be closed already
	ctx, cancel := context.WithTimeout(h.retired, patience)
	defer cancel()
	if wsjson.Write(ctx, connection, greeting{Proof: h.record.proof(r.URL.Query().Get("challenge")), Build: h.build}) != nil {
		return
	}
	var asked request
	if wsjson.Read(ctx, connection, &asked) != nil || !hmac.Equal([]byte(asked.Secret), []byte(h.record.Secret)) {
		return
	}
	switch {
	case asked.Join != nil:
		h.serveLaunch(connection, *asked.Join)
	case len(asked.HandOverTo) > 0:
		h.handOver(asked.HandOverTo)
		acknowledge(r.Context(), connection)
	}
}

func (h *host) serveLaunch(connection *websocket.Conn, launch Launch) {
	active := h.launches.add(launch)
	acknowledge(h.retired, connection)
	goodbye := farewell{ExitCode: 1} // for a launcher that is killed
	if err := wsjson.Read(h.retired, connection, &goodbye); err != nil && h.retired.Err() != nil {
		return
	}
	h.launches.remove(active, goodbye.ExitCode)
	acknowledge(h.retired, connection)
}

// handOver gives the socket to another program. It stays open throughout, so no connection is refused.
func (h *host) handOver(command []string) {
	h.handingOff.Lock()
	defer h.handingOff.Unlock()
	if h.retired.Err() != nil {
		return
	}
	if err := spawn(command, os.Environ(), h.listener, h.job); err != nil {
		h.env.Log.Warn("the proxy goes on in its old version", "cause", err)
		return
	}
	h.server.StopListening()
	h.retire()
}
