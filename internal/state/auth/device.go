// Package auth logs in to a compression service and keeps its token. A token is
// bound to the endpoint that issued it, and is never logged or shown. Nothing
// here reads or writes a terminal, because the tray uses it too.
package auth

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode"

	"everestagi.com/everest/internal/host/outbound"
)

// A Prompt is what the user needs to approve a login.
type Prompt struct {
	Code    string
	Address string
}

// A Service is one endpoint's login API.
type Service struct {
	Endpoint  *url.URL
	Transport http.RoundTripper
	// Second is the unit of the server's intervals. It defaults to a second.
	Second time.Duration
}

const (
	clientID    = "everest-cli"
	callTimeout = 15 * time.Second
	maxGlitches = 5 // polls in a row that may fail before the login does
)

// CanCarryToken refuses an address to which a token would travel in the clear.
func CanCarryToken(endpoint *url.URL) error {
	if endpoint.Scheme == "https" || endpoint.Scheme == "http" && outbound.IsLoopback(endpoint.Hostname()) {
		return nil
	}
	return fmt.Errorf("a token goes only over HTTPS or to loopback, and %s is neither", endpoint.Host)
}

// A deviceAnswer is the service's answer to the request for a code, or to a poll for the token.
type deviceAnswer struct {
	DeviceCode      string  `json:"device_code"`
	UserCode        string  `json:"user_code"`
	Address         string  `json:"verification_uri"`
	CompleteAddress string  `json:"verification_uri_complete"`
	ExpiresIn       float64 `json:"expires_in"`
	Interval        float64 `json:"interval"`
	AccessToken     string  `json:"access_token"`
	Error           string  `json:"error"`
}

var errExpired = errors.New("the code expired before it was approved; log in again")

// Login runs the device flow. It calls show once, and then waits for the user.
func (s Service) Login(ctx context.Context, show func(Prompt)) (token string, err error) {
	if err := CanCarryToken(s.Endpoint); err != nil {
		return "", err
	}
	status, start, err := s.post(ctx, "auth/device/code", "", map[string]string{"client_id": clientID})
	switch {
	case err != nil:
		return "", err
	case status == http.StatusNotFound:
		return "", fmt.Errorf("%s has no browser login; if it needs a token, give it with: everest login --token-stdin", s.Endpoint.Host)
	case start.Error != "" || status/100 != 2:
		return "", fmt.Errorf("%s would not start a login (%s)", s.Endpoint.Host, cmp.Or(printable(start.Error), http.StatusText(status)))
	}
	// The address goes to the system's opener, which would also run a file or an app's link.
	address, err := url.Parse(cmp.Or(start.CompleteAddress, start.Address))
	if err != nil || CanCarryToken(address) != nil || start.DeviceCode == "" || start.UserCode == "" {
		return "", fmt.Errorf("%s did not answer with a code and an HTTPS address", s.Endpoint.Host)
	}
	show(Prompt{Code: printable(start.UserCode), Address: address.String()})
	return s.poll(ctx, start)
}

func (s Service) poll(ctx context.Context, start deviceAnswer) (string, error) {
	seconds := func(n, fallback float64) time.Duration {
		if n <= 0 {
			n = fallback
		}
		return time.Duration(min(max(n, 0.1), 3600) * float64(cmp.Or(s.Second, time.Second)))
	}
	ctx, cancel := context.WithTimeoutCause(ctx, seconds(start.ExpiresIn, 900), errExpired)
	defer cancel()
	interval := seconds(start.Interval, 5)
	glitches := 0
	for {
		select {
		case <-ctx.Done():
			return "", context.Cause(ctx)
		case <-time.After(interval):
		}
		status, answer, err := s.post(ctx, "auth/device/token", "", map[string]string{"client_id": clientID, "device_code": start.DeviceCode})
		switch {
		case answer.Error == "authorization_pending":
			glitches = 0
		case answer.Error == "slow_down":
			interval += seconds(5, 0)
		case answer.Error == "access_denied":
			return "", errors.New("the login was denied in the browser")
		case answer.Error == "expired_token":
			return "", errExpired
		case answer.Error == "" && status/100 == 2 && answer.AccessToken != "":
			return answer.AccessToken, nil
		case glitches < maxGlitches && (err != nil || status >= 500 || status == http.StatusTooManyRequests):
			glitches++
		case err != nil:
			return "", err
		default:
			return "", fmt.Errorf("the login failed (%s); try again", cmp.Or(printable(answer.Error), fmt.Sprintf("status %d, and no token", status)))
		}
	}
}

// Revoke tells the service that a token is given up. Its answer does not matter.
func (s Service) Revoke(ctx context.Context, token string) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	if CanCarryToken(s.Endpoint) == nil {
		_, _, _ = s.post(ctx, "auth/logout", token, map[string]string{})
	}
}

// post follows no redirect, so that a code or a token reaches the endpoint alone.
func (s Service) post(ctx context.Context, path, token string, body map[string]string) (status int, answer deviceAnswer, err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	encoded, _ := json.Marshal(body) // strings always encode
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.Endpoint.JoinPath(path).String(), bytes.NewReader(encoded))
	if err != nil {
		return 0, answer, err
	}
	request.Header.Set("Content-Type", "application/json")
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := s.Transport.RoundTrip(request)
	if err != nil {
		return 0, answer, err
	}
	defer response.Body.Close()
	_ = json.NewDecoder(io.LimitReader(response.Body, 64<<10)).Decode(&answer) // the caller checks the fields that it needs
	return response.StatusCode, answer, nil
}

// printable makes a server's words safe for a terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return -1
	}, strings.ToValidUTF8(text[:min(len(text), 100)], ""))
}
