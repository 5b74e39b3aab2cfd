package wire

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"

	"everestagi.com/everest/internal/engine/dialect"
)

// The upstreams' names, as under [proxy.upstreams] in the settings.
const (
	OpenAI    = "openai"
	ChatGPT   = "chatgpt"
	Anthropic = "anthropic"
	Google    = "google"
)

// An entry says how to tell one API's requests, and where they go.
type entry struct {
	api      API
	upstream string
	// generates and counts match the paths that ask for a response, and for a count of tokens.
	generates, counts *regexp.Regexp
	// Any of the headers marks a request for the upstream, whatever its path. So does a path that others matches.
	headers []string
	others  *regexp.Regexp
	// bare matches further paths that ask for a response, but only with one of the headers.
	bare *regexp.Regexp
}

// table lists the APIs that a proxy reads.
var table = []entry{
	{
		api: Responses{}, upstream: OpenAI,
		// Older versions of Codex compact through a path of its own, with the whole history.
		generates: regexp.MustCompile(`/responses(/compact)?$`), counts: regexp.MustCompile(`/responses/input_tokens$`),
	},
	{api: Chat{}, upstream: OpenAI, generates: regexp.MustCompile(`/chat/completions$`)},
	{
		api: Messages{}, upstream: Anthropic,
		generates: regexp.MustCompile(`/v1/messages$`), counts: regexp.MustCompile(`/messages/count_tokens$`),
		headers: []string{"Anthropic-Version", "Anthropic-Beta"}, others: regexp.MustCompile(`^/v1/messages/`),
		bare: regexp.MustCompile(`/messages$`), // OpenAI has such paths too
	},
	{
		api: Gemini{}, upstream: Google,
		generates: regexp.MustCompile(`/models/[^/]+:(generate|streamGenerate)Content$`), counts: regexp.MustCompile(`/models/[^/]+:countTokens$`),
		headers: []string{"X-Goog-Api-Key"}, others: regexp.MustCompile(`^(/upload)?/v1(alpha|beta)/`),
	},
}

// APIs gives them all.
func APIs() (apis []API) {
	for _, e := range table {
		apis = append(apis, e.api)
	}
	return apis
}

// Find gives a request's API, or nil for one that is only relayed, and the name of its upstream.
// Where the path does not tell the upstream the headers do, so that one vendor's key never reaches another.
func Find(head Head) (api API, upstream string) {
	matches := func(pattern *regexp.Regexp) bool { return pattern != nil && pattern.MatchString(head.URL.Path) }
	for _, e := range table {
		switch {
		case matches(e.generates), matches(e.bare) && e.isFor(head.Header):
			return e.api, byLogin(e.upstream, head.Header)
		case matches(e.counts):
			return Counting{e.api}, byLogin(e.upstream, head.Header)
		case matches(e.others), e.isFor(head.Header):
			upstream = cmp.Or(upstream, e.upstream)
		}
	}
	return nil, byLogin(cmp.Or(upstream, OpenAI), head.Header)
}

func (e entry) isFor(header http.Header) bool {
	if sender := dialect.Recognise(header.Get); sender != nil && sender.Upstream == e.upstream {
		return true
	}
	return slices.ContainsFunc(e.headers, func(name string) bool { return header.Get(name) != "" })
}

func byLogin(upstream string, header http.Header) string {
	if upstream == OpenAI && IsChatGPTLogin(header) {
		return ChatGPT
	}
	return upstream
}
