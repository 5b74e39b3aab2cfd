package proxy

import (
	"net/http"
	"net/url"
	"strings"

	"everestagi.com/everest/internal/wire"
)

// CodexMount is the base path that keeps Codex's first-party behaviour switched on.
const CodexMount = "/backend-api/codex"

// Routes are the only places that requests go to.
type Routes struct {
	OpenAI  *url.URL // for API keys
	ChatGPT *url.URL // for ChatGPT logins
	// Mounts are the base paths under which clients call. A mount is replaced by
	// the upstream's own path; any other path goes to its origin as it is.
	Mounts []string
}

// StandardMounts serve any OpenAI client, and Codex.
var StandardMounts = []string{"/v1", CodexMount}

// AllTo gives routes that lead to one upstream, whatever the login.
func (r Routes) AllTo(upstream *url.URL) Routes {
	r.OpenAI, r.ChatGPT = upstream, upstream
	return r
}

// resolve gives a request's target, and its API if it is one that Everest reads.
func (r Routes) resolve(request *http.Request) (*url.URL, wire.API) {
	upstream := r.OpenAI
	if wire.IsChatGPTLogin(request.Header) {
		upstream = r.ChatGPT
	}
	target := *upstream
	path := request.URL.EscapedPath()
	for _, mount := range r.Mounts {
		if rest, ok := strings.CutPrefix(path, mount); ok && (rest == "" || rest[0] == '/') {
			path = upstream.EscapedPath() + rest
			break
		}
	}
	target.RawPath = path
	target.Path, _ = url.PathUnescape(path) // EscapedPath gave a valid one
	if target.RawQuery != "" && request.URL.RawQuery != "" {
		target.RawQuery += "&"
	}
	target.RawQuery += request.URL.RawQuery

	// Older versions of Codex compact through a path of its own, with the whole history.
	if strings.HasSuffix(target.Path, "/responses") || strings.HasSuffix(target.Path, "/responses/compact") {
		return &target, wire.Responses{}
	}
	return &target, nil
}
