package launch

import (
	"cmp"
	"maps"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/request/proxy"
)

// The provider that OpenCode offers with no key.
const openCodeZen = "opencode"

// These stand in until OpenCode has fetched its catalogue of providers.
const baseCatalogue = `{
	"anthropic": {"npm": "@ai-sdk/anthropic", "env": ["ANTHROPIC_API_KEY"]},
	"openai": {"npm": "@ai-sdk/openai", "env": ["OPENAI_API_KEY"]},
	"opencode": {"npm": "@ai-sdk/openai-compatible", "env": ["OPENCODE_API_KEY"], "api": "https://opencode.ai/zen/v1"}
}`

// The client libraries that speak one of Everest's APIs, and sign nothing.
var relayableLibraries = []string{"@ai-sdk/openai-compatible", "@ai-sdk/openai", "@ai-sdk/anthropic", "@openrouter/ai-sdk-provider"}

var variableReference = regexp.MustCompile(`\$\{([^}]+)\}`)

// upstreams gives the address of each provider that is in use and can be relayed.
// Where there is any doubt of it, the provider is left to go its own way.
func (s openCodeSettings) upstreams(defaults proxy.Routes, modelIsChosen bool) map[string]*url.URL {
	logins := s.peek("XDG_DATA_HOME", ".local/share", "auth.json").Map()
	catalogue := gjson.Parse(baseCatalogue).Map()
	fetched := s.peek("XDG_CACHE_HOME", ".cache", "models.json")
	if file := os.Getenv("OPENCODE_MODELS_PATH"); file != "" {
		fetched = peekJSON(file)
	}
	maps.Copy(catalogue, fetched.Map())

	// An organisation's remote config may hold addresses that only the user's own beat.
	remote := slices.ContainsFunc(slices.Collect(maps.Values(logins)), func(login gjson.Result) bool { return login.Get("type").Str == "wellknown" })
	named := s.names("provider")
	inUse := slices.Concat(named, slices.Collect(maps.Keys(logins)), []string{openCodeZen})
	for id, entry := range catalogue {
		if slices.ContainsFunc(entry.Get("env").Array(), func(name gjson.Result) bool { return os.Getenv(name.Str) != "" }) {
			inUse = append(inUse, id)
		}
	}
	upstreams, missed := map[string]*url.URL{}, false
	for _, id := range inUse {
		library := cmp.Or(s.text("provider", id, "npm"), catalogue[id].Get("npm").Str, relayableLibraries[0])
		address := s.text("provider", id, "options", "baseURL")
		// A subscription's plugin chooses its own address.
		subscription := logins[id].Get("type").Str == "oauth"
		if address == "" && !remote && !subscription && !strings.HasPrefix(id, "github-copilot") {
			address = s.defaultAddress(id, library, catalogue[id], defaults)
		}
		address = expand(variableReference, address, func(name string) string { return cmp.Or(os.Getenv(name), "${}") })
		if upstream, ok := parsePlainURL(address); ok && slices.Contains(relayableLibraries, library) && !strings.Contains(address, "${") && (id != "openai" || !subscription) {
			upstreams[id] = upstream
		} else {
			missed = true
		}
	}
	// With no model chosen, OpenCode picks one among the providers that its config names. Naming more must not change the pick.
	modelIsChosen = modelIsChosen || s.peek("XDG_STATE_HOME", ".local/state", "model.json").Get("recent.0").Exists()
	unlisted := !fetched.IsObject() && len(upstreams) == 1 // there may be a key for a provider that the base catalogue lacks
	if !modelIsChosen && (len(named) > 0 || missed || unlisted) {
		maps.DeleteFunc(upstreams, func(id string, _ *url.URL) bool { return !slices.Contains(named, id) })
	}
	return upstreams
}

// defaultAddress gives where a provider with no baseURL sends all its models' requests, or "".
func (s openCodeSettings) defaultAddress(id, library string, entry gjson.Result, defaults proxy.Routes) string {
	address := cmp.Or(s.text("provider", id, "api"), entry.Get("api").Str)
	own := entry.Get("models.@values.#.provider.api").Array()
	for _, model := range s.names("provider", id, "models") {
		own = append(own, s.lookup("provider", id, "models", model, "provider", "api"))
	}
	switch {
	case slices.ContainsFunc(own, func(api gjson.Result) bool { return api.Str != "" && api.Str != address }):
		return ""
	case address == "" && library == "@ai-sdk/anthropic":
		return cmp.Or(os.Getenv("ANTHROPIC_BASE_URL"), defaults.Anthropic.String())
	case address == "" && library == "@ai-sdk/openai":
		return cmp.Or(os.Getenv("OPENAI_BASE_URL"), defaults.OpenAI.String())
	}
	return address
}
