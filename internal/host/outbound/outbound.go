// Package outbound makes Everest's connections to the outside, through the same
// proxy and with the same trust as the agent, and explains their failures.
package outbound

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/http/httpproxy"
)

var (
	// ProxyVariables choose an outbound proxy.
	ProxyVariables = []string{"HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy", "NO_PROXY", "no_proxy"}
	// CAVariables each name a file of certificates to trust.
	CAVariables = []string{"CODEX_CA_CERTIFICATE", "NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE"}
	// Variables are all that a Transport depends on.
	Variables = slices.Concat(ProxyVariables, CAVariables, []string{"SSL_CERT_DIR"})
)

// Settings add to what the environment says. A tray that starts at login does not see the shell's variables.
type Settings struct {
	Proxy        string
	ExtraCAFiles []string
}

// A Transport is an http.RoundTripper whose errors say which step failed.
type Transport struct {
	proxy   func(*url.URL) (*url.URL, error)
	caFiles []string
	// nodeCAFile is never complained of, since Claude Code and OpenCode do without it too.
	nodeCAFile string

	mu sync.Mutex
	// loaded is nil until it is needed: reading the system's certificates takes milliseconds that a launch should not wait for.
	loaded *trustingTransport
}

// A trustingTransport trusts the CA files as they were when it was made.
type trustingTransport struct {
	*http.Transport
	// skipped says why some of the files could not be used.
	skipped error
}

// New reads HTTPS_PROXY, HTTP_PROXY, ALL_PROXY and NO_PROXY, in either case, and
// the agents' CA variables. Extra CAs add to the system's.
func New(settings Settings) *Transport {
	proxies := httpproxy.FromEnvironment()
	fallback := cmp.Or(os.Getenv("ALL_PROXY"), os.Getenv("all_proxy"), settings.Proxy)
	proxies.HTTPProxy = cmp.Or(proxies.HTTPProxy, fallback)
	proxies.HTTPSProxy = cmp.Or(proxies.HTTPSProxy, fallback)
	nodeFile := os.Getenv("NODE_EXTRA_CA_CERTS")
	files := []string{cmp.Or(os.Getenv("CODEX_CA_CERTIFICATE"), os.Getenv("SSL_CERT_FILE")), nodeFile}
	files = append(files, settings.ExtraCAFiles...)
	files = slices.DeleteFunc(files, func(file string) bool { return file == "" })
	return &Transport{proxy: proxies.ProxyFunc(), caFiles: files, nodeCAFile: nodeFile}
}

func (t *Transport) load() *trustingTransport {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.loaded != nil {
		return t.loaded
	}
	roots, skipped := t.trustedRoots()
	t.loaded = &trustingTransport{skipped: skipped, Transport: &http.Transport{
		Proxy:               func(request *http.Request) (*url.URL, error) { return t.proxy(request.URL) },
		DialContext:         (&net.Dialer{Timeout: 30 * time.Second, KeepAlive: 30 * time.Second}).DialContext,
		TLSClientConfig:     &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12},
		TLSHandshakeTimeout: 30 * time.Second,
		ForceAttemptHTTP2:   true,
		// Finds a connection that died while the machine slept.
		HTTP2:                  &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
		WriteBufferSize:        256 << 10, // a request holds the whole history, and would else take a dozen writes
		DisableCompression:     true,
		MaxIdleConnsPerHost:    8,
		IdleConnTimeout:        90 * time.Second,
		OnProxyConnectResponse: refuseFailedTunnel,
	}}
	return t.loaded
}

// unload has the next request read the CA files again. A proxy lasts longer than it takes the user to mend one.
func (t *Transport) unload() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.loaded = nil
}

// trustedRoots adds the files' CAs to the system's. With no file it gives nil, which crypto/tls takes for the
// system's alone. A file that cannot be used is skipped, since the server may not need it.
func (t *Transport) trustedRoots() (roots *x509.CertPool, skipped error) {
	if len(t.caFiles) == 0 {
		return nil, nil
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	for _, file := range t.caFiles {
		pem, err := os.ReadFile(file)
		if err == nil && !roots.AppendCertsFromPEM(pem) {
			err = fmt.Errorf("%s holds no PEM certificate", file)
		}
		if file != t.nodeCAFile {
			skipped = cmp.Or(skipped, err)
		}
	}
	return roots, skipped
}

// Check reports a CA file that cannot be used. It makes no connection.
func (t *Transport) Check() error { return t.load().skipped }

// RoundTrip implements http.RoundTripper. Its error is an *Error, unless the request was cancelled.
func (t *Transport) RoundTrip(request *http.Request) (*http.Response, error) {
	inner := t.load()
	response, err := inner.RoundTrip(request)
	if err == nil || errors.Is(request.Context().Err(), context.Canceled) {
		return response, err
	}
	failure := &Error{Stage: stepOf(err), Host: request.URL.Host, Cause: err}
	if _, isUntrusted := errors.AsType[*tls.CertificateVerificationError](err); isUntrusted {
		t.unload()
		if inner.skipped != nil {
			failure.Stage = StageCAFile
			failure.Cause = inner.skipped
		}
	}
	return nil, failure
}

// IsLoopback reports whether a host name or address is this machine's own.
func IsLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}
