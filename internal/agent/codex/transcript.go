package codex

import (
	"cmp"
	"path/filepath"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/agent/transcript"
	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/state/usage"
	"everestagi.com/everest/internal/text/tokens"
)

// Codex calls a transcript a rollout.
var rollouts = transcript.Format{
	Agent: ownDialect.Name,
	Folders: func(home string) []string {
		return []string{filepath.Join(folder(home), "sessions"), filepath.Join(folder(home), "archived_sessions")}
	},
	NewReader: func() transcript.LineReader { return (&rolloutReader{}).readLine },
}

// A rolloutReader reads one file. Codex logs a response's usage as an event, which it repeats, and newer versions also as a record.
type rolloutReader struct {
	tier, effort string
	// runningTotal is that of the last event. An event with the same total tells of no new response.
	runningTotal string
	// last is the latest usage, and lastKind the kind of line that gave it, until a line of the other kind has given it too.
	last     tokens.Usage
	lastKind string
}

func (r *rolloutReader) readLine(t *transcript.Transcript, line transcript.Line) (known bool) {
	if !line.Has("payload") {
		return false
	}
	switch kind := line.Get("type").Str; kind {
	case "response_item":
		t.Add(line, transcript.Entry{API: wire.Responses{}, List: "input", Path: "payload", Time: "timestamp"})
		if line.Get("payload.type").Str == "message" && line.Get("payload.role").Str == "developer" {
			for _, text := range line.Get("payload.content.#.text").Array() {
				t.List(usage.OfSkills(usage.SkillList(text.Str))...)
			}
		}
	case "compacted":
		t.StartThread()
	case "session_meta", "turn_context":
		r.readSettings(t, line.Get("payload"))
	case "token_usage_record":
		r.addUsage(t, kind, line.Get("payload.response_id").Str, line.Get("payload.usage"))
	case "event_msg":
		r.readEvent(t, line)
	case "world_state":
	default:
		return false
	}
	return true
}

func (r *rolloutReader) readSettings(t *transcript.Transcript, settings gjson.Result) {
	t.Model = cmp.Or(settings.Get("model").Str, t.Model)
	t.Project = cmp.Or(t.Project, settings.Get("cwd").Str)
	t.ID = cmp.Or(t.ID, settings.Get("id").Str)
	t.Repository = cmp.Or(t.Repository, settings.Get("git.repository_url").Str)
	t.IsSubagent = t.IsSubagent || settings.Get("source.subagent").Exists()
	t.Parent = cmp.Or(t.Parent, settings.Get("source.subagent.thread_spawn.parent_thread_id").Str)
	r.effort = cmp.Or(settings.Get("effort").Str, r.effort)
	if tier := settings.Get("service_tier"); tier.Exists() {
		r.tier = tier.Str
	}
}

func (r *rolloutReader) readEvent(t *transcript.Transcript, line transcript.Line) {
	switch line.Get("payload.type").Str {
	case "thread_settings_applied":
		r.tier = line.Get("payload.thread_settings.service_tier").Str
	case "token_count":
		info := line.Get("payload.info")
		if total := info.Get("total_token_usage").Raw; total == "" || total != r.runningTotal {
			r.runningTotal = cmp.Or(total, r.runningTotal)
			r.addUsage(t, "event_msg", "", info.Get("last_token_usage"))
		}
	}
}

func (r *rolloutReader) addUsage(t *transcript.Transcript, kind, responseID string, figures gjson.Result) {
	if !figures.IsObject() {
		return
	}
	used := tokens.Usage{
		Cached:     figures.Get("cached_input_tokens").Int(),
		CacheWrite: figures.Get("cache_write_input_tokens").Int(),
		Output:     figures.Get("output_tokens").Int(),
	}
	used.Uncached = max(0, figures.Get("input_tokens").Int()-used.Cached-used.CacheWrite)
	if used == r.last && kind != r.lastKind {
		r.last = tokens.Usage{}
		return
	}
	r.last = used
	r.lastKind = kind
	t.AddReply(transcript.Reply{Reply: wire.Reply{ID: responseID, Model: t.Model, Tier: r.tier, Usage: &used}, Effort: r.effort})
}
