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

// A Step is one stage of reaching a server.
type Step string

// The steps, in their order.
const (
	StepCAFile      Step = "reading the CA file"
	StepProxy       Step = "connecting through the outbound proxy"
	StepLookup      Step = "the DNS look-up"
	StepConnect     Step = "the TCP connection"
	StepHandshake   Step = "the TLS handshake"
	StepCertificate Step = "the certificate check"
	StepExchange    Step = "waiting for the answer"
)

var advice = map[Step]string{
	StepCAFile:      "check CODEX_CA_CERTIFICATE, SSL_CERT_FILE and proxy.extra_ca_files",
	StepProxy:       "check HTTPS_PROXY, NO_PROXY and proxy.outbound_proxy",
	StepLookup:      "check the address and the network",
	StepConnect:     "check the address and the network",
	StepCertificate: "if your network has its own CA, name its file in CODEX_CA_CERTIFICATE or proxy.extra_ca_files",
}

// An Error is a failure to reach a server.
type Error struct {
	Step  Step
	Host  string
	Cause error
}

func (e *Error) Error() string {
	message := fmt.Sprintf("cannot reach %s: %s failed (%v)", e.Host, e.Step, e.Cause)
	if next := advice[e.Step]; next != "" {
		message += "; " + next
	}
	return message
}

func (e *Error) Unwrap() error { return e.Cause }

var errTunnel = errors.New("it answered")

func refuseFailedTunnel(_ context.Context, _ *url.URL, _ *http.Request, response *http.Response) error {
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%w %s", errTunnel, response.Status)
	}
	return nil
}

func stepOf(err error) Step {
	operation, _ := errors.AsType[*net.OpError](err)
	_, isLookup := errors.AsType[*net.DNSError](err)
	_, isCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case errors.Is(err, errTunnel) || operation != nil && (operation.Op == "proxyconnect" || strings.HasPrefix(operation.Op, "socks")):
		return StepProxy
	case isLookup:
		return StepLookup
	case operation != nil && operation.Op == "dial":
		return StepConnect
	case isCertificate:
		return StepCertificate
	case strings.Contains(strings.ToLower(err.Error()), "tls") || errors.Is(err, http.ErrSchemeMismatch):
		return StepHandshake
	}
	return StepExchange
}
