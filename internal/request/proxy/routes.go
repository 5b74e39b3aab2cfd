package proxy

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"everestagi.com/everest/internal/request/wire"
)

// CodexMount is the base path that keeps Codex's first-party behaviour switched on.
const CodexMount = "/backend-api/codex"

// Routes are the only places that requests go to.
type Routes struct {
	OpenAI    *url.URL // for API keys
	ChatGPT   *url.URL // for ChatGPT logins
	Anthropic *url.URL // like the others, it includes the version: ".../v1"
	// Mounts are the base paths under which clients call. A mount is replaced by
	// the upstream's own path; any other path goes to its origin as it is.
	Mounts []string
	// Providers are further mounts, each with an upstream of its own. With no
	// upstream above, every other path is refused.
	Providers map[string]*url.URL
	// ChatOff stops the shortening of new results in Chat Completions.
	ChatOff bool
}

// storedRoutes are Routes in JSON, in which one process hands them to another.
type storedRoutes struct {
	// Upstreams holds the three vendors' by name.
	Upstreams map[string]string `json:"upstreams"`
	Mounts    []string          `json:"mounts"`
	Providers map[string]string `json:"providers"`
}

// MarshalJSON leaves out ChatOff, which is a setting and no part of an address.
func (r Routes) MarshalJSON() ([]byte, error) {
	upstreams := map[string]*url.URL{"openai": r.OpenAI, "chatgpt": r.ChatGPT, "anthropic": r.Anthropic}
	return json.Marshal(storedRoutes{Upstreams: formatAll(upstreams), Mounts: r.Mounts, Providers: formatAll(r.Providers)})
}

// UnmarshalJSON undoes MarshalJSON.
func (r *Routes) UnmarshalJSON(data []byte) error {
	var stored storedRoutes
	if err := json.Unmarshal(data, &stored); err != nil {
		return err
	}
	upstreams, upstreamErr := parseAll(stored.Upstreams)
	providers, providerErr := parseAll(stored.Providers)
	*r = Routes{
		OpenAI: upstreams["openai"], ChatGPT: upstreams["chatgpt"], Anthropic: upstreams["anthropic"],
		Mounts: stored.Mounts, Providers: providers,
	}
	return errors.Join(upstreamErr, providerErr)
}

func formatAll(addresses map[string]*url.URL) map[string]string {
	texts := map[string]string{}
	for name, address := range addresses {
		if address != nil {
			texts[name] = address.String()
		}
	}
	return texts
}

func parseAll(texts map[string]string) (map[string]*url.URL, error) {
	addresses := map[string]*url.URL{}
	for name, text := range texts {
		address, err := url.Parse(text)
		if err != nil {
			return nil, fmt.Errorf("the address of %s is not valid", name) // the address itself may hold a key
		}
		addresses[name] = address
	}
	return addresses, nil
}

// StandardMounts serve any OpenAI or Anthropic client, and Codex.
var StandardMounts = []string{"/v1", CodexMount}

// AllTo gives routes that lead to one upstream, whatever the API and the login.
func (r Routes) AllTo(upstream *url.URL) Routes {
	r.OpenAI, r.ChatGPT, r.Anthropic = upstream, upstream, upstream
	return r
}

// resolve gives a request's target, or nil, and its API if it is one that Everest reads.
func (r Routes) resolve(request *http.Request) (*url.URL, wire.API) {
	api, path := r.apiOf(request), request.URL.EscapedPath()
	upstream, mounts := r.upstreamOf(request, api), r.Mounts
	for mount, provider := range r.Providers {
		if isUnder(path, mount) {
			upstream, mounts = provider, []string{mount}
		}
	}
	if upstream == nil {
		return nil, nil
	}
	for _, mount := range mounts {
		if isUnder(path, mount) {
			path = upstream.EscapedPath() + path[len(mount):]
			break
		}
	}
	target := *upstream
	target.RawPath = path
	target.Path, _ = url.PathUnescape(path) // EscapedPath gave a valid one
	if target.RawQuery != "" && request.URL.RawQuery != "" {
		target.RawQuery += "&"
	}
	target.RawQuery += request.URL.RawQuery
	return &target, api
}

func isUnder(path, mount string) bool { return strings.HasPrefix(path+"/", mount+"/") }

func (r Routes) apiOf(request *http.Request) wire.API {
	counted := strings.TrimSuffix(strings.TrimSuffix(request.URL.Path, "/count_tokens"), "/input_tokens")
	api := r.apiAt(counted, request.Header)
	if api != nil && counted != request.URL.Path {
		return wire.Counting{API: api}
	}
	return api
}

func (r Routes) apiAt(path string, header http.Header) wire.API {
	switch {
	// Older versions of Codex compact through a path of its own, with the whole history.
	case strings.HasSuffix(path, "/responses") || strings.HasSuffix(path, "/responses/compact"):
		return wire.Responses{}
	case strings.HasSuffix(path, "/chat/completions"):
		return wire.Chat{NothingNew: r.ChatOff}
	// OpenAI has paths that end in "/messages" too.
	case strings.HasSuffix(path, "/v1/messages") || strings.HasSuffix(path, "/messages") && wire.IsAnthropicClient(header):
		return wire.Messages{}
	}
	return nil
}

// upstreamOf goes by the headers where the path does not tell, so that one vendor's key never reaches the other.
func (r Routes) upstreamOf(request *http.Request, api wire.API) *url.URL {
	switch {
	case api == wire.Messages{}, api == wire.Counting{API: wire.Messages{}}, isUnder(request.URL.Path, "/v1/messages"),
		api == nil && wire.IsAnthropicClient(request.Header):
		return r.Anthropic
	case wire.IsChatGPTLogin(request.Header):
		return r.ChatGPT
	}
	return r.OpenAI
}
