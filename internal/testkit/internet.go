package testkit

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"
)

// An Internet stands in for every HTTPS host, so that an agent needs no base URL: behind one, an agent sends
// other requests. It is an outbound proxy that ends each tunnel itself, with a certificate from a CA of its own.
type Internet struct {
	// Variables make an agent, or Everest, use it.
	Variables []string

	mu     sync.Mutex
	visits []string
}

// NewInternet starts servers that stop with the test. The handler answers for all hosts.
func NewInternet(t testing.TB, handler http.Handler) *Internet {
	n := &Internet{}
	authority := certify(nil, &x509.Certificate{Subject: pkix.Name{CommonName: "scratch CA"}, IsCA: true, KeyUsage: x509.KeyUsageCertSign})
	authorityFile := filepath.Join(t.TempDir(), "ca.pem")
	WriteFile(t, authorityFile, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: authority.Leaf.Raw})))

	hosts := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		n.mu.Lock()
		n.visits = append(n.visits, r.Method+" "+r.Host+r.URL.Path)
		n.mu.Unlock()
		handler.ServeHTTP(w, r)
	}))
	hosts.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError) // agents drop connections as they end
	hosts.TLS = &tls.Config{GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
		return certify(authority, &x509.Certificate{
			Subject: pkix.Name{CommonName: hello.ServerName}, DNSNames: []string{hello.ServerName},
			ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		}), nil
	}}
	hosts.StartTLS()
	t.Cleanup(hosts.Close)
	tunnels := httptest.NewServer(tunnelTo(hosts.Listener.Addr().String()))
	t.Cleanup(tunnels.Close)
	n.Variables = []string{
		"HTTPS_PROXY=" + tunnels.URL, "NO_PROXY=127.0.0.1", "NODE_EXTRA_CA_CERTS=" + authorityFile, "CODEX_CA_CERTIFICATE=" + authorityFile,
	}
	return n
}

// TakeVisits gives each different "METHOD HOST/PATH" since the last call, sorted.
func (n *Internet) TakeVisits() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	visits := n.visits
	n.visits = nil
	slices.Sort(visits)
	return slices.Compact(visits)
}

// certify makes a key for a certificate. With no authority, that signs itself.
func certify(authority *tls.Certificate, wanted *x509.Certificate) *tls.Certificate {
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	wanted.NotBefore = time.Now().Add(-time.Hour)
	wanted.NotAfter = time.Now().AddDate(0, 0, 1)
	wanted.BasicConstraintsValid = true
	if authority == nil {
		authority = &tls.Certificate{Leaf: wanted, PrivateKey: key}
	}
	signed, err := x509.CreateCertificate(rand.Reader, wanted, authority.Leaf, key.Public(), authority.PrivateKey)
	if err != nil {
		panic(err)
	}
	leaf, _ := x509.ParseCertificate(signed)
	return &tls.Certificate{Certificate: [][]byte{signed}, PrivateKey: key, Leaf: leaf}
}

// tunnelTo takes every CONNECT to one address, whichever host it names.
func tunnelTo(address string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect {
			http.NotFound(w, r)
			return
		}
		client, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		defer client.Close()
		server, err := net.Dial("tcp", address)
		if err != nil {
			return
		}
		_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() {
			defer server.Close()
			_, _ = io.Copy(server, client)
		}()
		_, _ = io.Copy(client, server)
	}
}
