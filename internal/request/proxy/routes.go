package proxy

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/state/config"
)

// CodexMount is the base path that keeps Codex's first-party behaviour switched on.
const CodexMount = "/backend-api/codex"

// Routes are the only places that requests go to.
type Routes struct {
	// Upstreams are by name. Each but Google's includes its API's version, as in ".../v1".
	Upstreams map[string]*url.URL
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
	Upstreams map[string]string `json:"upstreams"`
	Mounts    []string          `json:"mounts"`
	Providers map[string]string `json:"providers"`
}

// MarshalJSON leaves out ChatOff, which is a setting and no part of an address.
func (r Routes) MarshalJSON() ([]byte, error) {
	return json.Marshal(storedRoutes{Upstreams: formatAll(r.Upstreams), Mounts: r.Mounts, Providers: formatAll(r.Providers)})
}

// UnmarshalJSON undoes MarshalJSON.
func (r *Routes) UnmarshalJSON(data []byte) error {
	var stored storedRoutes
	if err := json.Unmarshal(data, &stored); err != nil {
		return err
	}
	upstreams, upstreamErr := parseAll(stored.Upstreams)
	providers, providerErr := parseAll(stored.Providers)
	*r = Routes{Upstreams: upstreams, Mounts: stored.Mounts, Providers: providers}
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
	r.Upstreams = map[string]*url.URL{}
	for name := range (config.Upstreams{}).ByName() {
		r.Upstreams[name] = upstream
	}
	return r
}

// resolve gives a request's target, or nil, and its API if it is one that Everest reads.
func (r Routes) resolve(request *http.Request) (*url.URL, wire.API) {
	api, name := wire.Find(headOf(request))
	if api == (wire.Chat{}) {
		api = wire.Chat{NothingNew: r.ChatOff}
	}
	path := request.URL.EscapedPath()
	upstream, mounts := r.Upstreams[name], r.Mounts
	// Google's clients choose the version themselves, so its base URL has none.
	if name == wire.Google && upstream != nil && !strings.HasSuffix(upstream.Path, "/v1") {
		mounts = []string{""}
	}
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

func headOf(request *http.Request) wire.Head {
	return wire.Head{URL: *request.URL, Header: request.Header}
}
