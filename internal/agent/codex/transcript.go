package codex

import (
	"cmp"
	"path/filepath"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/agent/transcript"
	"everestagi.com/everest/internal/engine/dialect"
	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/text/tokens"
)

// Codex calls a transcript a rollout.
var rollouts = transcript.Format{
	Agent: dialect.Codex.Name,
	Folders: func(home string) []string {
		return []string{filepath.Join(folder(home), "sessions"), filepath.Join(folder(home), "archived_sessions")}
	},
	NewReader: func() transcript.LineReader { return (&rolloutReader{}).readLine },
}

// A rolloutReader reads one file. Codex logs a response's usage as an event, which it repeats, and newer versions also as a record.
type rolloutReader struct {
	tier string
	// runningTotal is that of the last event. An event with the same total tells of no new response.
	runningTotal string
	// last is the latest usage, and lastKind the kind of line that gave it, until a line of the other kind has given it too.
	last     tokens.Usage
	lastKind string
}

func (r *rolloutReader) readLine(t *transcript.Transcript, line transcript.Line) (known bool) {
	payload := line.Get("payload")
	switch kind := line.Get("type").Str; kind {
	case "response_item":
		t.Add(line, transcript.Entry{API: wire.Responses{}, List: "input", Path: "payload", Time: "timestamp"})
	case "compacted":
		t.StartThread()
	case "session_meta", "turn_context":
		t.Model = cmp.Or(payload.Get("model").Str, t.Model)
		t.Project = cmp.Or(t.Project, payload.Get("cwd").Str)
		r.tier = payload.Get("service_tier").Str
	case "token_usage_record":
		r.addUsage(t, kind, payload.Get("response_id").Str, payload.Get("usage"))
	case "event_msg":
		total := payload.Get("info.total_token_usage").Raw
		if payload.Get("type").Str == "token_count" && (total == "" || total != r.runningTotal) {
			r.runningTotal = cmp.Or(total, r.runningTotal)
			r.addUsage(t, kind, "", payload.Get("info.last_token_usage"))
		}
	case "world_state":
	default:
		return false
	}
	return true
}

func (r *rolloutReader) addUsage(t *transcript.Transcript, kind, responseID string, figures gjson.Result) {
	if !figures.IsObject() {
		return
	}
	usage := tokens.Usage{
		Cached:     figures.Get("cached_input_tokens").Int(),
		CacheWrite: figures.Get("cache_write_input_tokens").Int(),
		Output:     figures.Get("output_tokens").Int(),
	}
	usage.Uncached = max(0, figures.Get("input_tokens").Int()-usage.Cached-usage.CacheWrite)
	if usage == r.last && kind != r.lastKind {
		r.last = tokens.Usage{}
		return
	}
	r.last = usage
	r.lastKind = kind
	t.AddReply(wire.Reply{ID: responseID, Model: t.Model, Tier: r.tier, Usage: &usage})
}
