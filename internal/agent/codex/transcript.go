package codex

import (
	"cmp"
	"path/filepath"

	"everestagi.com/everest/internal/agent/transcript"
	"everestagi.com/everest/internal/engine/dialect"
	"everestagi.com/everest/internal/request/wire"
)

// Codex calls a transcript a rollout.
var rollouts = transcript.Format{
	Agent: dialect.Codex.Name,
	Folders: func(home string) []string {
		return []string{filepath.Join(folder(home), "sessions"), filepath.Join(folder(home), "archived_sessions")}
	},
	NewReader: func() transcript.LineReader { return readLine },
}

func readLine(t *transcript.Transcript, line transcript.Line) (known bool) {
	switch line.Get("type").Str {
	case "response_item":
		t.Add(line, transcript.Entry{API: wire.Responses{}, List: "input", Path: "payload", Time: "timestamp"})
	case "compacted":
		t.StartThread()
	case "turn_context":
		t.Model = cmp.Or(line.Get("payload.model").Str, t.Model)
	case "session_meta", "event_msg", "token_usage_record", "world_state":
	default:
		return false
	}
	return true
}
