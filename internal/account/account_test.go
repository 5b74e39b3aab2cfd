package account

import (
	"net/http"
	"testing"

	"github.com/zalando/go-keyring"

	"everestagi.com/everest/internal/engine/compress"
	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/testkit"
)

func TestARefusedLoginIsReportedUntilItWorksOrIsReplaced(t *testing.T) {
	keyring.MockInit()
	layout, server := paths.Under(t.TempDir()), testkit.NewCompressor(t)
	logIn := func() {
		if _, err := LoginWithToken(t.Context(), service.Open(layout), server.Endpoint(), testkit.LoginToken); err != nil {
			t.Fatal(err)
		}
	}
	answerWith := func(code int) func() {
		return func() {
			server.Answer(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) })
			_, _, _ = service.Open(layout).Compressor().Ask(t.Context(), "", compress.Section{Text: testkit.TestLog(100)})
		}
	}
	logOut := func() { _ = Logout(t.Context(), service.Open(layout)) }
	for _, step := range []struct {
		name    string
		do      func()
		expired bool
	}{
		{"a login", logIn, false},
		{"a server's fault", answerWith(http.StatusInternalServerError), false},
		{"a refusal", answerWith(http.StatusUnauthorized), true},
		{"a fault after it", answerWith(http.StatusInternalServerError), true},
		{"an acceptance", answerWith(http.StatusOK), false},
		{"another refusal", answerWith(http.StatusForbidden), true},
		{"a new login", logIn, false},
		{"a third refusal", answerWith(http.StatusUnauthorized), true},
		{"a logout", logOut, false},
	} {
		step.do()
		if got := LoginExpired(service.Open(layout)); got != step.expired {
			t.Fatalf("after %s: expired is %v", step.name, got)
		}
	}
}
