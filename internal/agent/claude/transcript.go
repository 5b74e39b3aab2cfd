package claude

import (
	"cmp"
	"path/filepath"
	"slices"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"everestagi.com/everest/internal/agent/transcript"
	"everestagi.com/everest/internal/engine/dialect"
	"everestagi.com/everest/internal/request/wire"
)

var transcripts = transcript.Format{
	Agent:     dialect.Claude.Name,
	Folders:   func(home string) []string { return []string{filepath.Join(folder(home), "projects")} },
	NewReader: newReader,
	// Corpus files use this name, and users' scripts pass it to "replay --agent".
	Aliases:   []string{"claude-code"},
	Relink:    relink,
	CacheLife: 5 * time.Minute,
	// On current Claude models, a change to an earlier result voids the thinking that follows it.
	NoPruning: true,
}

// These kinds of line hold no message.
var otherKinds = []string{"system", "attachment", "summary", "progress", "file-history-snapshot", "queue-operation", "last-prompt"}

// newReader goes by the file's order. Following parentUuid would lose all but one of a turn's parallel results.
func newReader() transcript.LineReader {
	seen := map[string]bool{} // a file may hold a message more than once
	return func(t *transcript.Transcript, line transcript.Line) (known bool) {
		kind := line.Get("type").Str
		switch {
		case kind == "user" || kind == "assistant":
			id := line.Get("uuid").Str
			if id != "" && seen[id] {
				return true
			}
			seen[id] = true
			t.Model = cmp.Or(line.Get("message.model").Str, t.Model)
			t.Project = cmp.Or(t.Project, line.Get("cwd").Str)
			t.Add(line, transcript.Entry{API: wire.Messages{}, List: "messages", Path: "message", Time: "timestamp"})
			var reply wire.Reply
			wire.ReadMessage(line.Get("message"), &reply)
			t.AddReply(reply)
		case line.Get("subtype").Str == "compact_boundary":
			t.StartThread()
		default:
			return slices.Contains(otherKinds, kind)
		}
		return true
	}
}

// relink gives each line whose parent is dropped the nearest ancestor that stays.
func relink(lines [][]byte, dropped []int) {
	parentOfDropped := map[string]string{}
	for _, line := range dropped {
		if id := gjson.GetBytes(lines[line], "uuid").Raw; id != "" {
			parentOfDropped[id] = gjson.GetBytes(lines[line], "parentUuid").Raw
		}
	}
	if len(parentOfDropped) == 0 {
		return
	}
	for i, line := range lines {
		parent := gjson.GetBytes(line, "parentUuid").Raw
		ancestor := parent
		// The limit ends a loop of links in a damaged file.
		for hops := 0; parentOfDropped[ancestor] != "" && hops < len(lines); hops++ {
			ancestor = parentOfDropped[ancestor]
		}
		if ancestor != parent {
			lines[i], _ = sjson.SetRawBytes(line, "parentUuid", []byte(ancestor)) // it fails only on an empty path
		}
	}
}
