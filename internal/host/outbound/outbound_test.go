package outbound

import (
	"encoding/pem"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func cleanEnvironment(t *testing.T) {
	variables := []string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "CODEX_CA_CERTIFICATE", "SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"}
	for _, name := range variables {
		t.Setenv(name, "")
		t.Setenv(strings.ToLower(name), "")
	}
}

func secureServer(t *testing.T) (server *httptest.Server, caFile string) {
	server = httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	caFile = filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(caFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	return server, caFile
}

func failedStep(settings Settings, address string) Stage {
	request, _ := http.NewRequest(http.MethodGet, address, nil)
	response, err := New(settings).RoundTrip(request)
	if failure, ok := errors.AsType[*Error](err); ok {
		return failure.Stage
	}
	response.Body.Close()
	return ""
}

func TestCertificateSettings(t *testing.T) {
	server, caFile := secureServer(t)
	for _, c := range []struct {
		variable, value string
		settings        Settings
		want            Stage
	}{
		{"SSL_CERT_FILE", "", Settings{}, StageCertificate},
		{"CODEX_CA_CERTIFICATE", caFile, Settings{}, ""},
		{"SSL_CERT_FILE", caFile, Settings{}, ""},
		{"NODE_EXTRA_CA_CERTS", caFile, Settings{}, ""},
		{"NODE_EXTRA_CA_CERTS", caFile + ".missing", Settings{ExtraCAFiles: []string{caFile}}, ""},
		{"SSL_CERT_FILE", "", Settings{ExtraCAFiles: []string{caFile}}, ""},
		{"CODEX_CA_CERTIFICATE", caFile + ".missing", Settings{}, StageCAFile},
		{"CODEX_CA_CERTIFICATE", caFile + ".missing", Settings{ExtraCAFiles: []string{caFile}}, ""},
		{"NODE_EXTRA_CA_CERTS", caFile, Settings{ExtraCAFiles: []string{caFile + ".missing"}}, ""},
	} {
		cleanEnvironment(t)
		t.Setenv(c.variable, c.value)
		if got := failedStep(c.settings, server.URL); got != c.want {
			t.Errorf("%+v: %q", c, got)
		}
	}
}

func TestAMendedCAFileNeedsNoRestart(t *testing.T) {
	cleanEnvironment(t)
	server, caFile := secureServer(t)
	transport := New(Settings{ExtraCAFiles: []string{caFile + ".later"}})
	request, _ := http.NewRequest(http.MethodGet, server.URL, nil)
	if _, err := transport.RoundTrip(request); err == nil || !strings.Contains(err.Error(), ".later") { //nolint:bodyclose // it must fail
		t.Fatalf("with no file: %v", err)
	}
	if err := os.Rename(caFile, caFile+".later"); err != nil {
		t.Fatal(err)
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		t.Fatal(err)
	}
	response.Body.Close()
}

func TestOutboundProxy(t *testing.T) {
	cleanEnvironment(t)
	server, caFile := secureServer(t)
	// It tunnels the test certificate's name to the loopback server, and refuses any other.
	tunnel := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Host != "example.com:443" {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		far, _ := net.Dial("tcp", server.Listener.Addr().String())
		near, _, _ := http.NewResponseController(w).Hijack()
		_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
		go io.Copy(far, near) //nolint:errcheck // it ends with the server
		go io.Copy(near, far) //nolint:errcheck // as above
	}))
	defer tunnel.Close()
	t.Setenv("HTTPS_PROXY", tunnel.URL)
	t.Setenv("NO_PROXY", ".direct.test")
	settings := Settings{ExtraCAFiles: []string{caFile}}
	if got := failedStep(settings, "https://example.com/"); got != "" {
		t.Errorf("through the tunnel: %s", got)
	}
	if got := failedStep(settings, "https://refused.test/"); got != StageProxy {
		t.Errorf("a refused tunnel: %s", got)
	}
	if via, _ := New(settings).proxy(&url.URL{Scheme: "https", Host: "api.direct.test"}); via != nil {
		t.Errorf("NO_PROXY was ignored")
	}
}

func TestOtherSteps(t *testing.T) {
	cleanEnvironment(t)
	plain := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer plain.Close()
	for address, want := range map[string]Stage{plain.URL: StageExchange, strings.Replace(plain.URL, "http", "https", 1): StageHandshake} {
		if got := failedStep(Settings{}, address); got != want {
			t.Errorf("%s: %s", address, got)
		}
	}
	if got := stepOf(&net.OpError{Op: "dial", Err: &net.DNSError{}}); got != StageLookup {
		t.Errorf("a failed look-up: %s", got)
	}
}
