package proxy

import (
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"

	"everestagi.com/everest/internal/request/wire"
)

// relayWebSocket connects upstream first, so that a refusal reaches the agent as the server gave it.
func (h *Handler) relayWebSocket(w http.ResponseWriter, request *http.Request, transport http.RoundTripper, target *url.URL, api wire.API) {
	ctx, cancel := context.WithCancel(request.Context())
	defer cancel()
	link := &link{Handler: h, api: api, head: headOf(request)}

	handshake := &handshake{transport: transport, client: w}
	upstream, response, err := websocket.Dial(ctx, target.String(), &websocket.DialOptions{ //nolint:bodyclose // Dial owns it
		HTTPClient:     &http.Client{Transport: handshake},
		HTTPHeader:     endToEnd(request.Header),
		Subprotocols:   strings.FieldsFunc(strings.Join(request.Header.Values("Sec-Websocket-Protocol"), ","), isListSeparator),
		OnPingReceived: link.passPing(func() *websocket.Conn { return link.agent }),
	})
	if err != nil {
		if failure, ok := errors.AsType[*url.Error](err); ok {
			err = failure.Err // the URL's query may hold a key
		}
		if !handshake.refused {
			h.reportFailure(w, request, err)
		}
		return
	}
	defer upstream.CloseNow() //nolint:errcheck // it may be closed already

	maps.Copy(w.Header(), endToEnd(response.Header))
	agent, err := websocket.Accept(w, request, &websocket.AcceptOptions{
		Subprotocols:   []string{upstream.Subprotocol()},
		OnPingReceived: link.passPing(func() *websocket.Conn { return upstream }),
	})
	if err != nil {
		return
	}
	defer agent.CloseNow() //nolint:errcheck // as above
	link.agent = agent
	link.greeting = response.Header
	defer link.setAnswering(false)
	agent.SetReadLimit(-1)
	upstream.SetReadLimit(-1)

	var pumps sync.WaitGroup
	pumps.Go(func() { pump(ctx, cancel, agent, upstream, link.request) })
	pump(ctx, cancel, upstream, agent, link.event)
	pumps.Wait()
}

func isListSeparator(r rune) bool { return r == ',' || r == ' ' }

// endToEnd drops the headers that belong to one connection.
func endToEnd(header http.Header) http.Header {
	kept := header.Clone()
	for _, name := range strings.FieldsFunc(strings.Join(header.Values("Connection"), ","), isListSeparator) {
		kept.Del(name)
	}
	maps.DeleteFunc(kept, func(name string, _ []string) bool {
		return strings.HasPrefix(name, "Sec-Websocket-") || strings.HasPrefix(name, "Proxy-") ||
			name == "Connection" || name == "Upgrade" || name == "Keep-Alive" || name == "Transfer-Encoding"
	})
	return kept
}

// A handshake hands a refused upgrade to the client whole. Dial would cut its body and follow a redirect.
type handshake struct {
	transport http.RoundTripper
	client    http.ResponseWriter
	refused   bool
}

var errRefused = errors.New("the upgrade was refused")

func (h *handshake) RoundTrip(request *http.Request) (*http.Response, error) {
	if _, ok := request.Header["User-Agent"]; !ok {
		request.Header.Set("User-Agent", "") // or Go would add its own
	}
	response, err := h.transport.RoundTrip(request)
	if err != nil || response.StatusCode == http.StatusSwitchingProtocols {
		return response, err
	}
	defer response.Body.Close()
	h.refused = true
	h.client.Header()["Content-Type"] = nil
	maps.Copy(h.client.Header(), endToEnd(response.Header))
	h.client.WriteHeader(response.StatusCode)
	_, _ = io.Copy(h.client, response.Body)
	return nil, errRefused
}

// A link is one relayed connection. The server answers its requests one at a time.
type link struct {
	*Handler
	api   wire.API
	head  wire.Head
	agent *websocket.Conn

	mu        sync.Mutex
	observer  wire.Observer
	greeting  http.Header // of the handshake's response, until an observer has seen it
	answering atomic.Bool
}

// A filter sees each text message on its way, and gives the one to pass on, if any.
type filter func(ctx context.Context, message []byte) (next []byte, passOn bool)

func (l *link) request(ctx context.Context, message []byte) (next []byte, passOn bool) {
	if !wire.StartsResponse(message) {
		return message, true
	}
	outcome := l.Rewriter.Rewrite(ctx, l.api, l.head, message)
	l.setAnswering(!outcome.NeedsHistory)
	if outcome.NeedsHistory {
		_ = l.agent.Write(ctx, websocket.MessageText, []byte(wire.HistoryWanted)) // its pump sees any failure
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.observer = outcome.Observer
	if l.observer != nil && l.greeting != nil {
		l.observer.Header(l.greeting)
		l.greeting = nil
	}
	return outcome.Body, !outcome.NeedsHistory
}

func (l *link) event(_ context.Context, message []byte) (next []byte, passOn bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.observer != nil {
		l.observer.Event(message)
	}
	if wire.EndsResponse(message) {
		l.setAnswering(false)
	}
	return message, true
}

func (l *link) setAnswering(now bool) {
	switch was := l.answering.Swap(now); {
	case now && !was:
		l.answers.Add(1)
	case was && !now:
		l.answers.Add(-1)
	}
}

// passPing answers a ping and sends one on, so that the other side sees the same signs of life.
func (l *link) passPing(peer func() *websocket.Conn) func(context.Context, []byte) bool {
	return func(context.Context, []byte) bool {
		go func() {
			ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
			defer cancel()
			_ = peer().Ping(ctx)
		}()
		return true
	}
}

// pump copies messages until either side ends, and then ends the other in the same way.
func pump(ctx context.Context, cancel func(), from, to *websocket.Conn, see filter) {
	for {
		kind, reader, err := from.Reader(ctx)
		var message []byte
		var overflow io.Reader
		if err == nil {
			message, overflow, err = readUpTo(reader, 0)
		}
		if err != nil {
			if closed, ok := errors.AsType[websocket.CloseError](err); ok {
				_ = to.Close(closed.Code, closed.Reason)
			}
			cancel()
			return
		}
		switch {
		case overflow != nil:
			err = stream(ctx, to, kind, overflow)
		case kind == websocket.MessageText:
			if next, passOn := see(ctx, message); passOn {
				err = to.Write(ctx, kind, next)
			}
		default:
			err = to.Write(ctx, kind, message)
		}
		if err != nil {
			// The other pump still delivers what "to" sent before it went, and then ends the link.
			time.AfterFunc(5*time.Second, cancel)
			return
		}
	}
}

func stream(ctx context.Context, to *websocket.Conn, kind websocket.MessageType, message io.Reader) error {
	writer, err := to.Writer(ctx, kind)
	if err != nil {
		return err
	}
	if _, err := io.Copy(writer, message); err != nil {
		return err
	}
	return writer.Close()
}
