package proxy

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/klauspost/compress/zstd"

	"everestagi.com/everest/internal/host/outbound"
	"everestagi.com/everest/internal/request/wire"
)

// A recorder turns "long" into "short", and notes the events that it is shown.
type recorder struct {
	mu     sync.Mutex
	events []string
}

func (r *recorder) Rewrite(_ context.Context, _ wire.API, _ wire.Head, body []byte) wire.Outcome {
	return wire.Outcome{Body: bytes.ReplaceAll(body, []byte("long"), []byte("short")), Observer: r}
}

func (*recorder) Header(http.Header) {}

func (r *recorder) Event(data []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.events = append(r.events, string(data))
}

func (r *recorder) seen() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.events)
}

func start(t testing.TB, upstream http.HandlerFunc) (origin string, r *recorder) {
	server := httptest.NewServer(upstream)
	t.Cleanup(server.Close)
	return startTo(t, server.URL)
}

func always(routes Routes) func() Upstreams {
	upstreams := Upstreams{Routes: routes, Transport: outbound.New(outbound.Settings{})}
	return func() Upstreams { return upstreams }
}

func startTo(t testing.TB, upstream string) (origin string, r *recorder) {
	openAI, _ := url.Parse(upstream + "/key/v1")
	chatGPT, _ := url.Parse(upstream + "/plan")
	r = &recorder{}
	listener, err := Listen("127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server := Serve(listener, &Handler{
		Upstreams: always(Routes{Upstreams: map[string]*url.URL{wire.OpenAI: openAI, wire.ChatGPT: chatGPT}, Mounts: StandardMounts}),
		Rewriter:  r, Log: slog.New(slog.DiscardHandler),
	})
	t.Cleanup(func() { server.Close(t.Context()) })
	return "http://" + server.Address(), r
}

func call(t testing.TB, method, address string, header http.Header, body io.Reader) (status int, answer http.Header, text string) {
	t.Helper()
	request, _ := http.NewRequest(method, address, body)
	if header != nil {
		request.Header, request.Host = header, header.Get("Host")
	}
	response, err := (&http.Transport{DisableCompression: true, DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	data, _ := io.ReadAll(response.Body)
	return response.StatusCode, response.Header, string(data)
}

func TestRoutes(t *testing.T) {
	origin, _ := start(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprint(w, r.RequestURI, " ", string(body))
	})
	plan := http.Header{"Chatgpt-Account-Id": {"made-up"}}
	for _, c := range []struct {
		path   string
		header http.Header
		want   string
	}{
		{"/v1/responses", nil, "/key/v1/responses short"},
		{"/backend-api/codex/responses", nil, "/key/v1/responses short"},
		{"/backend-api/codex/responses?a=1;b", plan, "/plan/responses?a=1;b short"},
		{"/v1/alpha/a%2Fb", plan, "/plan/alpha/a%2Fb long"},
		{"/v1x/tags", nil, "/v1x/tags long"},
	} {
		if _, _, got := call(t, http.MethodPost, origin+c.path, c.header, strings.NewReader("long")); got != c.want {
			t.Errorf("%s: got %q, want %q", c.path, got, c.want)
		}
	}
}

func TestHeadersAndErrorsPassUntouched(t *testing.T) {
	errorBody := strings.Repeat("an error body that is not JSON\n", 200)
	var got http.Header
	origin, _ := start(t, func(w http.ResponseWriter, r *http.Request) {
		got = r.Header
		w.Header()["X-Limit"] = []string{"a", "b"}
		w.WriteHeader(http.StatusTooManyRequests)
		fmt.Fprint(w, errorBody)
	})
	for method, hop := range map[string]http.Header{
		http.MethodPost: {},
		http.MethodGet: {"Connection": {"Upgrade"}, "Upgrade": {"websocket"}, "Sec-Websocket-Version": {"13"},
			"Sec-Websocket-Key": {"AAAAAAAAAAAAAAAAAAAAAA=="}},
	} {
		sent := http.Header{"Authorization": {"Bearer made-up"}, "X-New": {"1", "2"}, "X-Forwarded-For": {"a"}, "User-Agent": {"agent"}}
		header := sent.Clone()
		for name, values := range hop {
			header[name] = values
		}
		status, answer, text := call(t, method, origin+"/v1/responses", header, nil)
		if status != http.StatusTooManyRequests || text != errorBody || len(answer["X-Limit"]) != 2 {
			t.Errorf("%s: %d, %d bytes, %v", method, status, len(text), answer)
		}
		got.Del("Content-Length")
		if fmt.Sprint(endToEnd(got)) != fmt.Sprint(sent) {
			t.Errorf("%s: the upstream got %v", method, got)
		}
	}
}

func TestBrowsersAndOtherHostsAreRefused(t *testing.T) {
	origin, _ := start(t, func(http.ResponseWriter, *http.Request) { t.Error("it was forwarded") })
	for _, header := range []http.Header{
		{"Origin": {"http://localhost:3000"}}, {"Origin": {"null"}}, {"Host": {"rebound.example.com"}},
		{"Sec-Fetch-Site": {"cross-site"}, "Sec-Fetch-Mode": {"no-cors"}}, {"Sec-Fetch-Site": {"same-site"}},
		{"Sec-Fetch-Site": {"none"}, "Sec-Fetch-Mode": {"navigate"}}, {"Referer": {"http://localhost:3000/"}, "User-Agent": {"Mozilla/5.0"}},
	} {
		if status, _, _ := call(t, http.MethodGet, origin+"/v1/models", header, nil); status != http.StatusForbidden {
			t.Errorf("%v: %d", header, status)
		}
	}
	for _, address := range []string{"0.0.0.0:0", ":0", "example.com:80", "127.0.0.1"} {
		if _, err := Listen(address); !errors.Is(err, ErrNotLoopback) {
			t.Errorf("%s: %v", address, err)
		}
	}
}

func TestNodeAndElectronAreNotTakenForBrowsers(t *testing.T) {
	origin, _ := start(t, func(http.ResponseWriter, *http.Request) {})
	for _, header := range []http.Header{{"Sec-Fetch-Mode": {"cors"}}, {"Sec-Fetch-Site": {"none"}, "User-Agent": {"Mozilla/5.0"}}} {
		if status, _, _ := call(t, http.MethodGet, origin+"/v1/models", header, nil); status != http.StatusOK {
			t.Errorf("%v: %d", header, status)
		}
	}
}

func TestStreamArrivesAtOnceAndCancellationReachesTheUpstream(t *testing.T) {
	const first = ": comment\r\nevent: new.kind\r\ndata: {\"a\":\r\ndata: 1}\r\n\r\n"
	cancelled := make(chan struct{})
	origin, r := start(t, func(w http.ResponseWriter, request *http.Request) {
		_, _ = io.Copy(io.Discard, request.Body)
		fmt.Fprint(w, first)
		w.(http.Flusher).Flush()
		<-request.Context().Done()
		close(cancelled)
	})
	response, err := http.Post(origin+"/v1/responses", "application/json", strings.NewReader("{}"))
	if err != nil {
		t.Fatal(err)
	}
	got := make([]byte, len(first))
	if _, err := io.ReadFull(response.Body, got); err != nil || string(got) != first || !slices.Equal(r.seen(), []string{"{\"a\":\n1}"}) {
		t.Errorf("%q, %q: %v", got, r.seen(), err)
	}
	response.Body.Close()
	<-cancelled
}

func bomb() []byte {
	var packed bytes.Buffer
	encoder, _ := zstd.NewWriter(&packed, zstd.WithEncoderLevel(zstd.SpeedFastest))
	_, _ = io.WriteString(encoder, "long")
	_, _ = io.CopyN(encoder, zeros{}, 4*wire.MaxRequest)
	_ = encoder.Close()
	return packed.Bytes()
}

type zeros struct{}

func (zeros) Read(buffer []byte) (int, error) {
	clear(buffer)
	return len(buffer), nil
}

func digest(reader io.Reader) string {
	hash := sha256.New()
	_, _ = io.Copy(hash, reader)
	return fmt.Sprintf("%x", hash.Sum(nil))
}

func TestBodiesThatCannotBeReadGoUnchanged(t *testing.T) {
	origin, _ := start(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, digest(r.Body)) })
	huge := append([]byte("long"), make([]byte, wire.MaxRequest)...)
	for name, c := range map[string]struct {
		encoding string
		body     []byte
	}{"too large": {"", huge}, "bomb": {"zstd", bomb()}, "broken zstd": {"zstd", []byte("long")}, "unknown encoding": {"lzma", []byte("long")}} {
		for _, body := range []io.Reader{bytes.NewReader(c.body), bufio.NewReader(bytes.NewReader(c.body))} { // with a length, and chunked
			if _, _, got := call(
				t,
				http.MethodPost,
				origin+"/v1/responses",
				http.Header{"Content-Encoding": {c.encoding}},
				body,
			); got != digest(
				bytes.NewReader(c.body),
			) {
				t.Errorf("%s was changed", name)
			}
		}
	}
}

// Its B/op shows that memory follows the limit, and not what the body would unpack to.
func BenchmarkZstdBomb(b *testing.B) {
	packed := bomb()
	b.ReportAllocs()
	for b.Loop() {
		if _, err := decode("zstd", packed); !errors.Is(err, errTooLarge) {
			b.Fatal(err)
		}
	}
}

func TestEncodedBodiesKeepTheirEncoding(t *testing.T) {
	origin, r := start(t, func(w http.ResponseWriter, request *http.Request) {
		encoding := request.Header.Get("Content-Encoding")
		raw, _ := io.ReadAll(request.Body)
		body, _ := decode(encoding, raw)
		w.Header().Set("Content-Encoding", encoding)
		_, _ = w.Write(encode(encoding, fmt.Appendf(nil, "data: %s %s\n\n", encoding, body)))
	})
	for _, encoding := range []string{"zstd", "gzip", "deflate"} {
		_, _, got := call(
			t,
			http.MethodPost,
			origin+"/v1/responses",
			http.Header{"Content-Encoding": {encoding}},
			bytes.NewReader(encode(encoding, []byte("long"))),
		)
		want := encoding + " short"
		if got != string(encode(encoding, []byte("data: "+want+"\n\n"))) || !slices.Contains(r.seen(), want) {
			t.Errorf("%s: got %q, saw %q", encoding, got, r.seen())
		}
	}
}

func TestWebSocketRelay(t *testing.T) {
	ended := make(chan error, 1)
	origin, r := start(t, func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("X-Codex-Turn-State", "state")
		conn, _ := websocket.Accept(w, request, nil)
		conn.SetReadLimit(-1)
		for {
			kind, message, err := conn.Read(context.Background())
			if err != nil {
				ended <- err
				return
			} else if string(message) == "close" {
				_ = conn.Close(4001, "limit reached")
				return
			}
			_ = conn.Write(context.Background(), kind, message)
		}
	})
	dial := func() *websocket.Conn {
		conn, response, err := websocket.Dial(t.Context(), origin+"/v1/responses", nil) //nolint:bodyclose // Dial owns it
		if err != nil || response.Header.Get("X-Codex-Turn-State") != "state" {
			t.Fatal(err)
		}
		conn.SetReadLimit(-1)
		return conn
	}
	conn, padding := dial(), strings.Repeat("x", 200_000)
	oversized := `{"type":"response.create","input":"long` + strings.Repeat("x", wire.MaxRequest) + `"}`
	for sent, want := range map[string]string{
		`{"type":"response.create","input":"long` + padding + `"}`: `{"type":"response.create","input":"short` + padding + `"}`,
		`{"type":"new.kind","input":"long"}`:                       `{"type":"new.kind","input":"long"}`,
		oversized:                                                  oversized,
	} {
		_ = conn.Write(t.Context(), websocket.MessageText, []byte(sent))
		if _, got, err := conn.Read(t.Context()); string(got) != want {
			t.Errorf("got %.60s: %v", got, err)
		}
	}
	if len(r.seen()) == 0 {
		t.Error("no event was observed")
	}
	_ = conn.Write(t.Context(), websocket.MessageText, []byte("close"))
	if _, _, err := conn.Read(t.Context()); websocket.CloseStatus(err) != 4001 {
		t.Errorf("the close code was lost: %v", err)
	}
	_ = dial().CloseNow()
	if err := <-ended; websocket.CloseStatus(err) != -1 {
		t.Errorf("a drop reached the upstream as %v", err)
	}
}

func TestUnreachableUpstreamNamesTheStep(t *testing.T) {
	closed := httptest.NewServer(nil)
	closed.Close()
	origin, _ := startTo(t, closed.URL)
	for _, header := range []http.Header{nil, {"Upgrade": {"websocket"}}} {
		if status, _, text := call(t, http.MethodGet, origin+"/v1/responses?key=secret", header, nil); status != http.StatusBadGateway ||
			!strings.Contains(text, "the TCP connection failed") || strings.Contains(text, "secret") {
			t.Errorf("%d: %s", status, text)
		}
	}
}

func FuzzEventsDoNotDependOnHowTheyArrive(f *testing.F) {
	f.Add("data: a\n\ndata:b\r\ndata: c\r\n\r\n: x\n\ndata", uint8(3))
	f.Fuzz(func(t *testing.T, stream string, size uint8) {
		var whole, pieces recorder
		(&eventParser{emit: whole.Event}).write([]byte(stream))
		parser := &eventParser{emit: pieces.Event}
		for piece := range slices.Chunk([]byte(stream), int(size)+1) {
			parser.write(piece)
		}
		if !slices.Equal(whole.events, pieces.events) {
			t.Fatalf("%q and %q", whole.events, pieces.events)
		}
	})
}

func TestClosingLetsAWebSocketResponseFinish(t *testing.T) {
	const last = `{"type":"response.completed"}`
	asked, closing := make(chan struct{}), make(chan struct{})
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		conn, _ := websocket.Accept(w, request, nil)
		_, _, _ = conn.Read(context.Background())
		close(asked)
		<-closing
		_ = conn.Write(context.Background(), websocket.MessageText, []byte(last))
		_, _, _ = conn.Read(context.Background())
	}))
	defer upstream.Close()
	target, _ := url.Parse(upstream.URL)
	listener, _ := Listen("127.0.0.1:0")
	server := Serve(listener, &Handler{
		Upstreams: always(Routes{}.AllTo(target)), Rewriter: &recorder{}, Log: slog.New(slog.DiscardHandler),
	})
	conn, _, err := websocket.Dial(t.Context(), "http://"+server.Address()+"/responses", nil) //nolint:bodyclose // Dial owns it
	if err != nil {
		t.Fatal(err)
	}
	_ = conn.Write(t.Context(), websocket.MessageText, []byte(`{"type":"response.create"}`))
	<-asked
	time.AfterFunc(200*time.Millisecond, func() { close(closing) })
	server.Close(t.Context())
	if _, got, err := conn.Read(t.Context()); string(got) != last {
		t.Fatal(err)
	}
}
