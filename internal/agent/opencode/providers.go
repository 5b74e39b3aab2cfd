package opencode

import (
	"cmp"
	"maps"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/agent/settings"
	"everestagi.com/everest/internal/request/proxy"
	"everestagi.com/everest/internal/request/wire"
)

// The provider that OpenCode offers with no key.
const freeProvider = "opencode"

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
// A provider whose address is in any doubt is left out, and OpenCode then calls it directly.
func (c config) upstreams(defaults proxy.Routes, modelIsChosen bool) map[string]*url.URL {
	logins := c.peek("XDG_DATA_HOME", ".local/share", "auth.json").Map()
	catalogue, complete := c.catalogue()
	named := c.names("provider")
	inUse := slices.Concat(named, slices.Collect(maps.Keys(logins)), []string{freeProvider})
	for id, entry := range catalogue {
		if slices.ContainsFunc(entry.Get("env").Array(), func(name gjson.Result) bool { return os.Getenv(name.Str) != "" }) {
			inUse = append(inUse, id)
		}
	}
	upstreams := map[string]*url.URL{}
	someLeftOut := false
	for _, id := range inUse {
		if upstream, ok := c.upstream(id, catalogue[id], logins, defaults); ok {
			upstreams[id] = upstream
		} else {
			someLeftOut = true
		}
	}
	if modelIsChosen || c.peek("XDG_STATE_HOME", ".local/state", "model.json").Get("recent.0").Exists() {
		return upstreams
	}
	// With no model chosen, OpenCode picks one among the providers that its config names, or among all if it
	// names none. An override names a provider, so it is kept only where it cannot change that pick.
	mayHaveOtherKeys := !complete && len(upstreams) == 1
	if len(named) > 0 || someLeftOut || mayHaveOtherKeys {
		maps.DeleteFunc(upstreams, func(id string, _ *url.URL) bool { return !slices.Contains(named, id) })
	}
	return upstreams
}

// catalogue gives the providers that OpenCode knows. It is complete once OpenCode has fetched its own.
func (c config) catalogue() (entries map[string]gjson.Result, complete bool) {
	fetched := c.peek("XDG_CACHE_HOME", ".cache", "models.json")
	if file := os.Getenv("OPENCODE_MODELS_PATH"); file != "" {
		fetched = settings.PeekJSON(file)
	}
	entries = gjson.Parse(baseCatalogue).Map()
	maps.Copy(entries, fetched.Map())
	return entries, fetched.IsObject()
}

// upstream gives one provider's address, if it is certain and can be relayed.
func (c config) upstream(id string, entry gjson.Result, logins map[string]gjson.Result, defaults proxy.Routes) (*url.URL, bool) {
	library := cmp.Or(c.text("provider", id, "npm"), entry.Get("npm").Str, relayableLibraries[0])
	// A subscription's plugin chooses its own address. For OpenAI it does so whatever the user has set.
	subscription := logins[id].Get("type").Str == "oauth"
	if !slices.Contains(relayableLibraries, library) || subscription && id == "openai" {
		return nil, false
	}
	address := c.text("provider", id, "options", "baseURL")
	if address == "" && !hasRemoteConfig(logins) && !subscription && !strings.HasPrefix(id, "github-copilot") {
		address = c.defaultAddress(id, library, entry, defaults)
	}
	address = expand(variableReference, address, func(name string) string { return cmp.Or(os.Getenv(name), "${"+name+"}") })
	if strings.Contains(address, "${") { // a variable is not set
		return nil, false
	}
	return settings.PlainURL(address)
}

// hasRemoteConfig reports whether an organisation supplies settings, which may hold addresses that Everest cannot see.
func hasRemoteConfig(logins map[string]gjson.Result) bool {
	for _, login := range logins {
		if login.Get("type").Str == "wellknown" {
			return true
		}
	}
	return false
}

// defaultAddress gives where a provider with no baseURL sends all its models' requests, or "".
func (c config) defaultAddress(id, library string, entry gjson.Result, defaults proxy.Routes) string {
	address := cmp.Or(c.text("provider", id, "api"), entry.Get("api").Str)
	own := entry.Get("models.@values.#.provider.api").Array()
	for _, model := range c.names("provider", id, "models") {
		own = append(own, c.lookup("provider", id, "models", model, "provider", "api"))
	}
	switch {
	case slices.ContainsFunc(own, func(api gjson.Result) bool { return api.Str != "" && api.Str != address }):
		return ""
	case address == "" && library == "@ai-sdk/anthropic":
		return cmp.Or(os.Getenv("ANTHROPIC_BASE_URL"), defaults.Upstreams[wire.Anthropic].String())
	case address == "" && library == "@ai-sdk/openai":
		return cmp.Or(os.Getenv("OPENAI_BASE_URL"), defaults.Upstreams[wire.OpenAI].String())
	}
	return address
}
