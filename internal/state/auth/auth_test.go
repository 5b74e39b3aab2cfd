package auth

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/zalando/go-keyring"

	"everestagi.com/everest/internal/host/paths"
)

func TestEveryStateOfTheDeviceFlow(t *testing.T) {
	const started = `200 {"device_code":"d","user_code":"AB\u001b-CD","verification_uri":"https://login.test","interval":1,"expires_in":3600}`
	const pending, granted = `400 {"error":"authorization_pending"}`, `200 {"access_token":"made-up"}`
	for want, answers := range map[string][]string{
		"made-up":          {started, pending, `200 {"error":"slow_down"}`, `503 down`, granted},
		"denied":           {started, `200 {"error":"access_denied"}`},
		"expired":          {started, `400 {"error":"expired_token"}`},
		"code expired":     {strings.Replace(started, "3600", "5", 1), pending},
		"invalid_grant":    {started, `400 {"error":"invalid_grant"}`},
		"status 503":       {started, `503 down`},
		"no browser login": {`404 nothing`},
		"HTTPS address":    {strings.Replace(started, "https://login.test", "file:///etc/hosts", 1)},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			status, _ := strconv.Atoi(answers[0][:3])
			w.WriteHeader(status)
			fmt.Fprint(w, answers[0][4:])
			answers = answers[min(1, len(answers)-1):]
		}))
		endpoint, _ := url.Parse(server.URL)
		token, err := Service{endpoint, server.Client().Transport, time.Millisecond}.Login(t.Context(), func(prompt Prompt) {
			if prompt != (Prompt{"AB-CD", "https://login.test"}) {
				t.Errorf("%q", prompt)
			}
		})
		server.Close()
		if !strings.Contains(fmt.Sprint(token, err), want) {
			t.Errorf("%s: got %q, %v", want, token, err)
		}
	}
}

func TestTokenIsBoundToItsEndpoint(t *testing.T) {
	t.Setenv("DBUS_SESSION_BUS_ADDRESS", "mocked:")
	for name, mock := range map[string]func(){"keyring": keyring.MockInit, "file": func() { keyring.MockInitWithError(errors.New("none")) }} {
		mock()
		layout := paths.Under(t.TempDir())
		notice, err := Save(t.Context(), layout, "https://a.test/v1", "made-up")
		data, _ := os.ReadFile(recordFile(layout))
		info, _ := os.Stat(recordFile(layout))
		inFile := name == "file"
		if err != nil || (notice != "") != inFile || strings.Contains(string(data), "made-up") != inFile || info.Mode().Perm() != 0o600 {
			t.Fatalf("%s: %q, %s, %v", name, notice, data, err)
		}
		own, _ := TokenSource(layout, "https://a.test/v1")(t.Context())
		other, _ := TokenSource(layout, "https://b.test/v1")(t.Context())
		if err := Forget(layout); own != "made-up" || other != "" || err != nil || Endpoint(layout) != "" {
			t.Errorf("%s: %q and %q, %v", name, own, other, err)
		}
	}
}

func TestALockedKeyringIsGivenUpOn(t *testing.T) {
	t.Setenv("DBUS_SESSION_BUS_ADDRESS", "mocked:")
	unlocked := make(chan struct{})
	c := startCall(func() (string, error) { <-unlocked; return "made-up", nil })
	if _, err := c.wait(context.Background(), time.Millisecond); err == nil || c.failed() {
		t.Fatal(err)
	}
	close(unlocked)
	if token, err := c.wait(context.Background(), time.Minute); token != "made-up" {
		t.Fatal(err)
	}
}

func TestAKeyInUTF16NeedsItsMark(t *testing.T) {
	const wide = "k\x00e\x00y\x00\n\x00"
	for saved, want := range map[string]string{"\xff\xfe" + wide: "key<nil>", wide: "UTF-16 without a byte order mark"} {
		file := filepath.Join(t.TempDir(), "key")
		if err := os.WriteFile(file, []byte(saved), 0o600); err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(ReadKey("", file)); !strings.Contains(got, want) {
			t.Errorf("%q gave %q, want %q", saved, got, want)
		}
	}
}
