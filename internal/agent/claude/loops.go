package claude

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/agent/helper"
	"everestagi.com/everest/internal/request/rewrite"
	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/state/savings"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/state/usage"
	"everestagi.com/everest/internal/text/jsonspan"
	"everestagi.com/everest/internal/text/tokens"
)

// A loop is the main conversation, or a sub-agent's.
type loop struct {
	*rewrite.Feed
	lastUsed time.Time
	// These are of its last request. When either falls, Claude Code has taken something out of the history.
	messageCount int
	inputTokens  int64
	startsTurn   bool
	// isKnown is set while the Feed holds what the model has. Until then, parts gathers the history.
	isKnown bool
	parts   []json.RawMessage
	model   string
	// plan is a pruning that waits for Claude Code to compact.
	plan *rewrite.PruningPlan
}

// Nothing says when a sub-agent has ended. One that is dropped too early is asked for its history again.
const maxLoops = 32

// A step is a request that is about to go, or its history.
type step struct {
	Index, MessageCount int
	Messages            []json.RawMessage
	Opening             []struct {
		Part                usage.Part
		Server, Skill, Tool string
		Tokens              float64
	}
	CompactsAt int64
	// IsSent is set if the history is that of a request.
	IsSent bool
}

// An arrival says how the result at the end of Messages may be shortened.
type arrival struct {
	CanRead bool
	// Patience is how many milliseconds the plugin can wait. It is 0 if the result is to stay as it is.
	Patience int64
}

type response struct {
	Usage *struct {
		Model      string `json:"model"`
		Input      int64  `json:"input_tokens"`
		Cached     int64  `json:"cache_read_input_tokens"`
		CacheWrite int64  `json:"cache_creation_input_tokens"`
		LongWrite  int64  `json:"ephemeral_1h_input_tokens"`
		Output     int64  `json:"output_tokens"`
	}
	TextBytes         int
	CacheLife         string
	Effort, MissCause string
	// EndsTurn is set if a person at the terminal is now to type.
	EndsTurn, HasOurLongCache bool
	Limits                    []rateLimit
}

// follow answers the questions that keep a loop's history.
func (h *server) follow(ctx context.Context, q question) (reply answer, err error) {
	id := strings.TrimSuffix(q.Session+"/"+q.Loop, "/") // as a request's headers give it
	l := h.loops[id]
	if l == nil && slices.Contains([]string{"request", "due", "prune"}, q.Kind) {
		l = h.addLoop(id, q)
	}
	if l == nil {
		return answer{}, nil
	}
	h.rewriter.TakeUpSettings()
	l.lastUsed = time.Now()
	l.Project = cmp.Or(q.Project, l.Project)
	l.Transcript = store.Transcript{File: q.Transcript}
	switch q.Kind {
	case "request":
		l.isKnown = l.isKnown && q.Index > 0 && q.MessageCount > l.messageCount
		l.messageCount = q.MessageCount
		l.startsTurn = q.Index == 0 && q.Loop == ""
		l.parts, l.plan = nil, nil
		reply.WantsHistory = !l.isKnown
		if l.isKnown {
			l.Send(l.startsTurn)
		}
	case "part":
		l.parts = append(l.parts, q.Messages...)
	case "history":
		err = l.restore(q.step)
		reply.SampleOriginal = h.env().Store.ShelfOf(l.Project).Path("000000000000")
		if q.IsSent {
			l.Send(l.startsTurn)
		}
	case "due", "prune", "note":
		return h.answerOnPruning(ctx, l, q)
	case "news":
		news := parseMessages(q.Messages)
		l.NoteCalls(news)
		reply.Content = h.shorten(ctx, l, news, q.arrival)
	case "compaction":
		l.NoteCompaction()
		l.Send(false)
		fallthrough
	case "response":
		l.NoteText(q.TextBytes)
		h.charge(l, q.response)
	}
	return reply, err
}

// parseMessages gives no item for what it cannot read.
func parseMessages(messages []json.RawMessage) *wire.Request {
	body := []byte(`{"messages":[`)
	for i, message := range messages {
		if i > 0 {
			body = append(body, ',')
		}
		body = append(body, message...)
	}
	request, err := wire.Messages{}.Parse(wire.Head{}, append(body, "]}"...))
	if err != nil {
		return &wire.Request{}
	}
	return request
}

func (h *server) addLoop(id string, q question) *loop {
	if h.rewriter == nil {
		h.rewriter = helper.StartRun(h.settings, ownDialect.Name, q.Project, func(*rewrite.Options) {})
	}
	if len(h.loops) >= maxLoops {
		byAge := func(a, b string) int { return h.loops[a].lastUsed.Compare(h.loops[b].lastUsed) }
		delete(h.loops, slices.MinFunc(slices.Collect(maps.Keys(h.loops)), byAge))
	}
	origin := rewrite.Origin{Conversation: id, Agent: ownDialect.Name}
	if q.Loop != "" {
		origin.Parent = q.Session
	}
	h.loops[id] = &loop{Feed: h.rewriter.NewFeed(origin)}
	return h.loops[id]
}

func (l *loop) restore(s step) error {
	history := parseMessages(l.parts)
	l.parts = nil
	l.isKnown = true
	if len(s.Opening) > 0 {
		l.Opening, l.CompactsAt = nil, s.CompactsAt
	}
	var named float64
	for _, piece := range s.Opening {
		// Of Claude Code's own tools, only those that it can do without are told apart.
		if piece.Tool != "" && ownDialect.Switches.Tools[piece.Tool] == nil {
			continue
		}
		if piece.Tool != "" {
			named += piece.Tokens
		}
		l.Opening = append(l.Opening, usage.Piece{Part: piece.Part, Server: piece.Server, Skill: piece.Skill, Tool: piece.Tool, Tokens: piece.Tokens})
	}
	isAllTools := func(piece usage.Piece) bool {
		return piece.Part == usage.Tools && piece.Server == "" && piece.Tool == ""
	}
	if all := slices.IndexFunc(l.Opening, isAllTools); all >= 0 {
		l.Opening[all].Tokens = max(0, l.Opening[all].Tokens-named)
	}
	return l.Restore(history)
}

// shorten gives the content to put in place of the last block's, or nil.
func (h *server) shorten(ctx context.Context, l *loop, news *wire.Request, a arrival) json.RawMessage {
	if len(news.Items) == 0 || news.Items[len(news.Items)-1].Kind != wire.ToolResult {
		return nil
	}
	const content = "messages.@reverse.0.content.0.content"
	item := news.Items[len(news.Items)-1]
	result := rewrite.Arrival{CallID: item.CallID, Texts: item.Decode(news.Body), IsError: item.IsError, CanRead: a.CanRead}
	if a.Patience > 0 && (!h.isWired || h.env().Config.Hooks.PostTool) {
		result.Record = []byte(gjson.GetBytes(news.Body, content).Raw)
	}
	if result.Record != nil && len(result.Texts) == 1 && strings.HasPrefix(result.Texts[0], "<persisted-output>") {
		// A preview is no output. And the file is from before any hook that has changed the output, perhaps to hide a secret.
		result.Record = nil
		if whole := previewedOutput(result.Texts[0], l.Transcript.File); whole != "" && !h.hasOutputHooks {
			result.Whole = whole
			result.Record = jsonspan.Quote(strings.ToValidUTF8(whole[:min(len(whole), drawnBytes)], ""))
		}
	}
	// A model-backed compressor gets most of the time that there is, and the built-in engine the rest.
	ctx, cancel := context.WithTimeout(ctx, time.Duration(a.Patience)*time.Millisecond*2/3)
	defer cancel()
	texts := l.Shorten(ctx, result)
	if texts == nil {
		return nil
	}
	edits := make([]jsonspan.Edit, len(texts))
	for i, text := range texts {
		edits[i] = jsonspan.Edit{Span: item.Texts[i], Value: jsonspan.Quote(text)}
	}
	return json.RawMessage(gjson.GetBytes(jsonspan.Splice(news.Body, edits), content).Raw)
}

// Claude Code shows this much of an output that it has saved.
const drawnBytes = 30_000

var preview = regexp.MustCompile(`(?s)^<persisted-output>\n[^\n]*saved to: ([^\n]+)\n\nPreview[^\n]*\n(.*?)(\n\.\.\.)?\n</persisted-output>`)

// previewedOutput gives the whole of a preview, or "". Any tool can print such a text, so the file must be one of the session's own.
func previewedOutput(text, transcript string) string {
	match := preview.FindStringSubmatch(text)
	if match == nil || filepath.Dir(match[1]) != filepath.Join(strings.TrimSuffix(transcript, ".jsonl"), "tool-results") {
		return ""
	}
	return savedOutput(match[1], match[2])
}

// savedOutput gives the text of a file in which Claude Code has saved an output, or "" if that does not start as the output does.
func savedOutput(file, start string) string {
	const largest = 16 << 20
	if info, err := os.Lstat(file); err != nil || !info.Mode().IsRegular() || info.Size() > largest {
		return ""
	}
	data, _ := os.ReadFile(file) // what cannot be read starts differently
	whole := strings.ToValidUTF8(string(data), "\ufffd")
	start = strings.TrimSpace(strings.TrimRight(start, "\ufffd")) // it may be cut within a character
	if start == "" || !strings.HasPrefix(strings.TrimSpace(whole), start) {
		return ""
	}
	return strings.TrimRight(whole, " \t\n")
}

func (h *server) charge(l *loop, r response) {
	if len(r.Limits) > 0 {
		h.limits = windowsOf(r.Limits, h.login.account, time.Now())
		l.NoteLimits(h.limits)
	}
	if r.Usage == nil { // the request failed
		return
	}
	used := tokens.Usage{Uncached: r.Usage.Input, Cached: r.Usage.Cached, CacheWrite: r.Usage.CacheWrite, Output: r.Usage.Output}
	l.isKnown = l.isKnown && used.Input() >= l.inputTokens
	l.inputTokens = used.Input()
	l.model = cmp.Or(r.Usage.Model, l.model)
	life, _ := time.ParseDuration(r.CacheLife) // a sub-agent's is not known
	l.Charge(rewrite.Response{
		Reply:        wire.Reply{Model: l.model, Usage: &used, LongCache: 2*r.Usage.LongWrite > r.Usage.CacheWrite},
		Subscription: h.login.plan != "" || len(h.limits) > 0, CacheLife: life,
		HasOurLongCache: r.HasOurLongCache && life == savings.LongCacheLife,
		Effort:          r.Effort, MissCause: r.MissCause, PromptsSuggestion: r.EndsTurn && h.suggestsPrompts,
	})
}
