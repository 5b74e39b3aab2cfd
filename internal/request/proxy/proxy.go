// Package proxy relays an agent's HTTP, SSE and WebSocket traffic to fixed
// upstreams. It shows each model request to a Rewriter and knows nothing of
// compression. Responses reach the agent as they arrive, unchanged.
package proxy

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"
	"log/slog"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"

	"everestagi.com/everest/internal/engine/dialect"
	"everestagi.com/everest/internal/host/outbound"
	"everestagi.com/everest/internal/request/wire"
)

// A Rewriter says what to do with a model request. It must not fail: at worst it gives body back.
// It keeps no part of either body, since their memory is used again.
type Rewriter interface {
	Rewrite(ctx context.Context, api wire.API, head wire.Head, body []byte) wire.Outcome
}

// Upstreams say where requests go, and how they get there.
type Upstreams struct {
	Routes    Routes
	Transport http.RoundTripper
}

// A Handler is the proxy.
type Handler struct {
	// Upstreams is asked for each request.
	Upstreams func() Upstreams
	Rewriter  Rewriter
	Log       *slog.Logger
	// Refusal is optional. It says why a request must not go on, if it must not.
	Refusal func(http.Header) error

	answers atomic.Int32 // WebSockets on which a response is under way
}

// ServeHTTP implements http.Handler.
func (h *Handler) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	// A web page can reach loopback too, directly or by rebinding its own name.
	if !outbound.IsLoopback(hostOf(request.Host)) || isFromBrowser(request.Header) || request.Method == http.MethodConnect {
		writeError(w, http.StatusForbidden, "this proxy serves only programs on this machine, not browsers")
		return
	}
	if h.Refusal != nil {
		if cause := h.Refusal(request.Header); cause != nil {
			writeError(w, http.StatusForbidden, cause.Error())
			return
		}
	}
	upstreams := h.Upstreams()
	target, api := upstreams.Routes.resolve(request)
	if target == nil {
		writeError(w, http.StatusNotFound, "this proxy has no upstream for that path")
		return
	}
	if api == (wire.Responses{}) && strings.EqualFold(request.Header.Get("Upgrade"), "websocket") {
		h.relayWebSocket(w, request, upstreams.Transport, target, api)
		return
	}
	var observer wire.Observer
	if api != nil && request.Method == http.MethodPost {
		body, err := h.rewriteBody(request, api)
		if err != nil {
			writeError(w, http.StatusBadRequest, "the request's body was cut short")
			return
		}
		if body != nil {
			defer body.release()
			request = body.attach(request)
			observer = body.observer
		}
	}
	h.relay(w, request, upstreams.Transport, target, observer)
}

// isFromBrowser needs more than Origin, which a page's plain GET lacks. Sec-Fetch-Mode alone tells nothing, since
// Node's fetch sends it. An editor built on Electron sends "Sec-Fetch-Site: none", as a browser does for a typed address.
func isFromBrowser(header http.Header) bool {
	site := header.Get("Sec-Fetch-Site")
	isFromPage := header.Get("Origin") != "" || site != "" && site != "none"
	isFromOldBrowser := header.Get("Referer") != "" && strings.HasPrefix(header.Get("User-Agent"), "Mozilla/")
	return isFromPage || isFromOldBrowser || header.Get("Sec-Fetch-Mode") == "navigate"
}

func (h *Handler) relay(w http.ResponseWriter, request *http.Request, transport http.RoundTripper, target *url.URL, observer wire.Observer) {
	// Without this the server may close a request's body, still being sent, once the answer starts.
	_ = http.NewResponseController(w).EnableFullDuplex()
	relay := httputil.ReverseProxy{
		Transport:     transport,
		FlushInterval: -1,
		BufferPool:    copyBuffers{},
		ErrorLog:      log.New(io.Discard, "", 0), // stderr is the agent's terminal
		ErrorHandler:  h.reportFailure,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL, r.Out.Host = target, ""
			// ReverseProxy wraps a body, which hides from the transport that it is in memory and can go out in one write.
			if r.In.GetBody != nil && r.Out.Body != nil {
				r.Out.Body, _ = r.In.GetBody()
			}
			for _, name := range []string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto"} {
				if values, ok := r.In.Header[name]; ok {
					r.Out.Header[name] = values
				}
			}
		},
		ModifyResponse: func(response *http.Response) error {
			w.Header()["Content-Type"] = nil // or the server would guess one
			if observer == nil {
				return nil
			}
			observer.Header(response.Header)
			if response.StatusCode == http.StatusOK {
				response.Body = newTap(response, observer)
			}
			return nil
		},
	}
	relay.ServeHTTP(w, request)
}

func (h *Handler) reportFailure(w http.ResponseWriter, request *http.Request, err error) {
	if errors.Is(request.Context().Err(), context.Canceled) {
		return
	}
	h.Log.Warn("the upstream could not be reached", "cause", err)
	sender := dialect.Recognise(request.Header.Get)
	if sender != nil && sender.WaitsForNetwork && request.Method == http.MethodPost && outbound.IsOffline(err) {
		w.Header().Set("Location", unreachable)
		writeError(w, http.StatusTemporaryRedirect, err.Error())
		return
	}
	writeError(w, http.StatusBadGateway, err.Error())
}

// No program can listen on port 0. An agent that is sent there fails to connect, as it would without
// a proxy, and so waits for the network. Its next try comes here again.
const unreachable = "http://127.0.0.1:0/"

// writeError answers in the shape that agents show to their user.
func writeError(w http.ResponseWriter, status int, message string) {
	type detail struct {
		Type    string `json:"type"`
		Message string `json:"message"`
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(struct {
		Type  string `json:"type"`
		Error detail `json:"error"`
	}{"error", detail{"everest_proxy_error", "everest: " + message}})
}

func hostOf(address string) string {
	if host, _, err := net.SplitHostPort(address); err == nil {
		return host
	}
	return strings.Trim(address, "[]")
}

type copyBuffers struct{}

var bufferPool = sync.Pool{New: func() any { return new([32 << 10]byte) }}

func (copyBuffers) Get() []byte       { return bufferPool.Get().(*[32 << 10]byte)[:] }
func (copyBuffers) Put(buffer []byte) { bufferPool.Put((*[32 << 10]byte)(buffer)) }
