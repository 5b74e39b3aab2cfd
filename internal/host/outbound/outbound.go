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
	proxy func(*url.URL) (*url.URL, error)
	// Loading the system's certificates takes milliseconds that a launch should not wait for.
	inner func() (*http.Transport, error)
}

// New reads HTTPS_PROXY, HTTP_PROXY, ALL_PROXY and NO_PROXY, in either case, and
// the agents' CA variables. Extra CAs add to the system's.
func New(settings Settings) *Transport {
	proxies := httpproxy.FromEnvironment()
	fallback := cmp.Or(os.Getenv("ALL_PROXY"), os.Getenv("all_proxy"), settings.Proxy)
	proxies.HTTPProxy = cmp.Or(proxies.HTTPProxy, fallback)
	proxies.HTTPSProxy = cmp.Or(proxies.HTTPSProxy, fallback)
	files := append([]string{cmp.Or(os.Getenv("CODEX_CA_CERTIFICATE"), os.Getenv("SSL_CERT_FILE"))}, settings.ExtraCAFiles...)
	nodeFile := os.Getenv("NODE_EXTRA_CA_CERTS")

	t := &Transport{proxy: proxies.ProxyFunc()}
	t.inner = sync.OnceValues(func() (*http.Transport, error) {
		roots, err := trustedRoots(files, nodeFile)
		return &http.Transport{
			Proxy:               func(request *http.Request) (*url.URL, error) { return t.proxy(request.URL) },
			DialContext:         (&net.Dialer{Timeout: 30 * time.Second, KeepAlive: 30 * time.Second}).DialContext,
			TLSClientConfig:     &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12},
			TLSHandshakeTimeout: 30 * time.Second,
			ForceAttemptHTTP2:   true,
			// Finds a connection that died while the machine slept.
			HTTP2:                  &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
			DisableCompression:     true,
			MaxIdleConnsPerHost:    8,
			IdleConnTimeout:        90 * time.Second,
			OnProxyConnectResponse: refuseFailedTunnel,
		}, err
	})
	return t
}

// trustedRoots adds the CAs in files to the system's. With no file it gives nil, which crypto/tls takes for the
// system's alone. An optional file that cannot be used is skipped, as Claude Code and OpenCode skip it.
func trustedRoots(files []string, optional string) (*x509.CertPool, error) {
	if optional != "" {
		if roots, err := trustedRoots(append([]string{optional}, files...), ""); err == nil {
			return roots, nil
		}
	}
	var roots *x509.CertPool
	for _, file := range files {
		if file == "" {
			continue
		}
		pem, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		if roots == nil {
			roots, err = x509.SystemCertPool()
			if err != nil {
				roots = x509.NewCertPool()
			}
		}
		if !roots.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%s holds no PEM certificate", file)
		}
	}
	return roots, nil
}

// Check reports a CA file that cannot be used. It makes no connection.
func (t *Transport) Check() error {
	_, err := t.inner()
	return err
}

// RoundTrip implements http.RoundTripper. Its error is an *Error, unless the request was cancelled.
func (t *Transport) RoundTrip(request *http.Request) (*http.Response, error) {
	inner, err := t.inner()
	if err != nil && request.URL.Scheme == "https" {
		return nil, &Error{Stage: StageCAFile, Host: request.URL.Host, Cause: err}
	}
	response, err := inner.RoundTrip(request)
	if err != nil && !errors.Is(request.Context().Err(), context.Canceled) {
		return nil, &Error{Stage: stepOf(err), Host: request.URL.Host, Cause: err}
	}
	return response, err
}

// IsLoopback reports whether a host name or address is this machine's own.
func IsLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}
