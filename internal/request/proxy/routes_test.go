package proxy

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"

	"everestagi.com/everest/internal/request/wire"
)

func TestEachAPIGoesToItsOwnUpstream(t *testing.T) {
	at := func(host string) *url.URL { return &url.URL{Scheme: "https", Host: host, Path: "/base"} }
	standing := Routes{Mounts: StandardMounts, Upstreams: map[string]*url.URL{
		wire.OpenAI: at("openai.test"), wire.Anthropic: at("anthropic.test"), wire.Google: at("google.test"),
	}}
	one := standing.AllTo(&url.URL{Scheme: "https", Host: "one.test", Path: "/v1"})
	providers := Routes{Providers: map[string]*url.URL{"/1": at("one.test"), "/10/v1": at("ten.test")}}
	for _, c := range []struct {
		routes             Routes
		path, header, want string
	}{
		{standing, "/v1/messages?beta=true", "", "https://anthropic.test/base/messages?beta=true wire.Messages"},
		{standing, "/v1/messages/count_tokens", "", "https://anthropic.test/base/messages/count_tokens wire.Counting"},
		{standing, "/v1/responses/input_tokens", "", "https://openai.test/base/responses/input_tokens wire.Counting"},
		{standing, "/v1/models", "Anthropic-Version", "https://anthropic.test/base/models <nil>"},
		{standing, "/api/hello", "X-Claude-Code-Session-Id", "https://anthropic.test/api/hello <nil>"},
		{standing, "/v1/models", "", "https://openai.test/base/models <nil>"},
		{standing, "/v1/threads/t/messages", "", "https://openai.test/base/threads/t/messages <nil>"},
		{standing, "/v1/chat/completions", "", "https://openai.test/base/chat/completions wire.Chat"},
		{standing, "/v1/models/m:generateContent", "", "https://google.test/base/v1/models/m:generateContent wire.Gemini"},
		{standing, "/v1beta/models/m:countTokens", "", "https://google.test/base/v1beta/models/m:countTokens wire.Counting"},
		{standing, "/v1/models", "X-Goog-Api-Key", "https://google.test/base/v1/models <nil>"},
		{standing, "/v1beta/files?key=k", "", "https://google.test/base/v1beta/files?key=k <nil>"},
		{standing, "/v1/models?a=b&key=AIzaMadeUp", "", "https://google.test/base/v1/models?a=b&key=AIzaMadeUp <nil>"},
		{standing, "/v1/models?key=gateway", "", "https://openai.test/base/models?key=gateway <nil>"},
		{standing, "/v1beta/openai/chat/completions", "", "https://google.test/base/v1beta/openai/chat/completions wire.Chat"},
		{one, "/v1beta/models/m:generateContent", "", "https://one.test/v1beta/models/m:generateContent wire.Gemini"},
		{providers, "/1/messages", "Anthropic-Version", "https://one.test/base/messages wire.Messages"},
		{providers, "/10/v1/responses", "", "https://ten.test/base/responses wire.Responses"},
		{providers, "/v1/responses", "", "<nil> <nil>"},
	} {
		request := httptest.NewRequest(http.MethodPost, c.path, nil)
		request.Header.Set(c.header, "set")
		if target, api := c.routes.resolve(request); fmt.Sprintf("%v %T", target, api) != c.want {
			t.Errorf("%s: got %v %T, want %s", c.path, target, api, c.want)
		}
	}
}
