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
	// own matches the paths that only this upstream has, in whichever API.
	own *regexp.Regexp
	// Where the path tells nothing, any of the headers marks a request for the upstream. So does a query that holds its key.
	headers    []string
	keyInQuery *regexp.Regexp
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
		headers: []string{"Anthropic-Version", "Anthropic-Beta"}, own: regexp.MustCompile(`^/v1/messages/`),
		bare: regexp.MustCompile(`/messages$`), // OpenAI has such paths too
	},
	{
		api: Gemini{}, upstream: Google,
		generates: regexp.MustCompile(`/models/[^/]+:(generate|streamGenerate)Content$`), counts: regexp.MustCompile(`/models/[^/]+:countTokens$`),
		headers: []string{"X-Goog-Api-Key"}, own: regexp.MustCompile(`^(/upload)?/v1(alpha|beta)/`),
		keyInQuery: regexp.MustCompile(`(^|&)key=(AIza|AQ\.)`),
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
	var byPath, byAPI, byMark string
	path, sender := head.URL.Path, dialect.Recognise(head.Header.Get)
	for _, e := range table {
		isMarked := sender != nil && sender.Upstream == e.upstream || e.isFor(head)
		switch {
		case matches(e.generates, path), matches(e.bare, path) && isMarked:
			api, byAPI = e.api, e.upstream
		case matches(e.counts, path):
			api, byAPI = Counting{e.api}, e.upstream
		}
		if matches(e.own, path) {
			byPath = e.upstream
		}
		if isMarked {
			byMark = cmp.Or(byMark, e.upstream)
		}
	}
	return api, byLogin(cmp.Or(byPath, byAPI, byMark, OpenAI), head.Header)
}

func matches(pattern *regexp.Regexp, text string) bool {
	return pattern != nil && pattern.MatchString(text)
}

func (e entry) isFor(head Head) bool {
	return matches(e.keyInQuery, head.URL.RawQuery) || slices.ContainsFunc(e.headers, func(name string) bool { return head.Header.Get(name) != "" })
}

func byLogin(upstream string, header http.Header) string {
	if upstream == OpenAI && IsChatGPTLogin(header) {
		return ChatGPT
	}
	return upstream
}
