package outbound

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
)

// A Stage is one part of reaching a server.
type Stage string

// The steps, in their order.
const (
	StageCAFile      Stage = "reading the CA file"
	StageProxy       Stage = "connecting through the outbound proxy"
	StageLookup      Stage = "the DNS look-up"
	StageConnect     Stage = "the TCP connection"
	StageHandshake   Stage = "the TLS handshake"
	StageCertificate Stage = "the certificate check"
	StageExchange    Stage = "waiting for the answer"
)

var advice = map[Stage]string{
	StageCAFile:      "check CODEX_CA_CERTIFICATE, SSL_CERT_FILE and proxy.extra_ca_files",
	StageProxy:       "check HTTPS_PROXY, NO_PROXY and proxy.outbound_proxy",
	StageLookup:      "check the address and the network",
	StageConnect:     "check the address and the network",
	StageCertificate: "if your network has its own CA, name its file in CODEX_CA_CERTIFICATE or proxy.extra_ca_files",
}

// An Error is a failure to reach a server.
type Error struct {
	Stage Stage
	Host  string
	Cause error
}

func (e *Error) Error() string {
	message := fmt.Sprintf("cannot reach %s: %s failed (%v)", e.Host, e.Stage, e.Cause)
	if next := advice[e.Stage]; next != "" {
		message += "; " + next
	}
	return message
}

func (e *Error) Unwrap() error { return e.Cause }

// IsOffline reports whether a request failed before any connection to its server was made.
func IsOffline(err error) bool {
	failure, ok := errors.AsType[*Error](err)
	return ok && (failure.Stage == StageLookup || failure.Stage == StageConnect || failure.Stage == StageProxy)
}

var errTunnel = errors.New("it answered")

func refuseFailedTunnel(_ context.Context, _ *url.URL, _ *http.Request, response *http.Response) error {
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%w %s", errTunnel, response.Status)
	}
	return nil
}

func stepOf(err error) Stage {
	operation, _ := errors.AsType[*net.OpError](err)
	_, isLookup := errors.AsType[*net.DNSError](err)
	_, isCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case errors.Is(err, errTunnel) || operation != nil && (operation.Op == "proxyconnect" || strings.HasPrefix(operation.Op, "socks")):
		return StageProxy
	case isLookup:
		return StageLookup
	case operation != nil && operation.Op == "dial":
		return StageConnect
	case isCertificate:
		return StageCertificate
	case strings.Contains(strings.ToLower(err.Error()), "tls") || errors.Is(err, http.ErrSchemeMismatch):
		return StageHandshake
	}
	return StageExchange
}
