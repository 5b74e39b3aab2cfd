package transcript

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/engine/command"
	"everestagi.com/everest/internal/request/wire"
)

func (t *Transcript) addCodexLine(record gjson.Result, line int) (known bool) {
	payload := record.Get("payload")
	switch record.Get("type").Str {
	case "response_item":
		t.Agent = Codex
		t.addEmbedded(wire.Responses{}, "input", record, payload, line)
	case "compacted":
		t.compact()
	case "turn_context":
		t.Model = cmp.Or(payload.Get("model").Str, t.Model)
	case "session_meta", "event_msg", "token_usage_record", "world_state":
	default:
		return false
	}
	return true
}

// addClaudeLine goes by the file's order. Following parentUuid would lose all but one of a turn's parallel results.
func (t *Transcript) addClaudeLine(record gjson.Result, line int, seen map[string]bool) (known bool) {
	switch kind, id := record.Get("type").Str, record.Get("uuid").Str; {
	case kind == "user" || kind == "assistant":
		if id == "" || !seen[id] {
			t.Agent, t.Model, seen[id] = ClaudeCode, cmp.Or(record.Get("message.model").Str, t.Model), true
			t.addEmbedded(wire.Messages{}, "messages", record, record.Get("message"), line)
		}
	case record.Get("subtype").Str == "compact_boundary":
		t.compact()
	default:
		return slices.Contains([]string{"system", "attachment", "summary", "progress", "file-history-snapshot", "queue-operation", "last-prompt"}, kind)
	}
	return true
}

func fromCorpus(record gjson.Result) Transcript {
	t := Transcript{Agent: record.Get("agent").Str, Model: record.Get("model").Str}
	kinds := map[string]wire.ItemKind{"user": wire.UserText, "assistant": wire.ModelText, "call": wire.ToolCall, "result": wire.ToolResult}
	for _, entry := range record.Get("items").ForEach {
		item := Item{
			Kind: kinds[entry.Get("type").Str], Call: command.Call{ID: entry.Get("id").Str, Name: entry.Get("name").Str, Arguments: entry.Get("arguments").Str},
			At: time.Unix(1e9+entry.Get("t").Int(), 0), line: -1,
		}
		if item.Kind != wire.ToolCall {
			item.Texts = []string{entry.Get("text").Str + entry.Get("output").Str}
		}
		if item.Kind != 0 {
			t.add(item)
		} else if entry.Get("type").Str == "compaction" {
			t.compact()
		}
	}
	return t
}

// Folders lists where Codex and Claude Code keep a user's transcripts.
func Folders(home string) []string {
	codex := cmp.Or(os.Getenv("CODEX_HOME"), filepath.Join(home, ".codex"))
	claude := cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), filepath.Join(home, ".claude"))
	return []string{filepath.Join(codex, "sessions"), filepath.Join(codex, "archived_sessions"), filepath.Join(claude, "projects")}
}

// Find gives a file, or the transcripts below a folder.
func Find(root string) (files []string, err error) {
	if info, err := os.Stat(root); err != nil {
		return nil, err
	} else if !info.IsDir() {
		return []string{root}, nil
	}
	// The slash follows a folder that is itself a link.
	err = filepath.WalkDir(root+"/", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && strings.HasSuffix(strings.TrimSuffix(path, ".gz"), ".jsonl") {
			files = append(files, path)
		}
		return err
	})
	return files, err
}
