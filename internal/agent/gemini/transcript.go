package gemini

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/agent/transcript"
	"everestagi.com/everest/internal/engine/command"
	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/text/tokens"
)

// Gemini CLI calls a transcript a chat.
var chats = transcript.Format{
	Agent: ownDialect.Name,
	Folders: func(home string) []string {
		folders, _ := filepath.Glob(filepath.Join(folder(home), "tmp", "*", "chats")) // a home with odd characters has none
		return folders
	},
	NewReader: func() transcript.LineReader { return (&chatReader{seen: map[string]bool{}}).readLine },
}

// A chatReader reads one file. Gemini CLI writes a message again whenever it gains something, such as a call's result.
type chatReader struct {
	isChat bool
	seen   map[string]bool
}

func (r *chatReader) isNew(kind, id string) bool {
	defer func() { r.seen[kind+id] = true }()
	return !r.seen[kind+id]
}

func (r *chatReader) readLine(t *transcript.Transcript, line transcript.Line) (known bool) {
	switch kind := line.Get("type").Str; {
	case line.Has("projectHash"):
		r.isChat = true
		t.ID, t.Project = line.Get("sessionId").Str, line.Get("directories.0").Str
		t.IsSubagent = line.Get("kind").Str == "subagent"
	case !r.isChat:
	case line.Has("$rewindTo"):
		t.StartThread()
	case kind == "user":
		r.readUsers(t, line)
	case kind == "gemini":
		r.readModels(t, line)
	}
	return r.isChat
}

func (r *chatReader) readUsers(t *transcript.Transcript, line transcript.Line) {
	for n, part := range line.Get("content").Array() {
		if !part.Get("text").Exists() {
			r.readResult(t, line, fmt.Sprint("content.", n), part)
			continue
		}
		if _, rest, found := strings.Cut(part.Get("text").Str, workspaceOpening); found && t.Project == "" {
			t.Project, _, _ = strings.Cut(rest, "\n")
		}
		if r.isNew("text", fmt.Sprint(line.Get("id").Str, n)) {
			t.AddItem(line, transcript.Item{Kind: wire.UserText, At: line.Get("timestamp").Time()}, fmt.Sprint("content.", n, ".text"))
		}
	}
}

// idOf gives a call's or a result's id as a request has it.
func idOf(function gjson.Result) string {
	return strings.TrimPrefix(function.Get("id").Str, function.Get("name").Str+"__")
}

func (r *chatReader) readModels(t *transcript.Transcript, line transcript.Line) {
	id, at, calls := line.Get("id").Str, line.Get("timestamp").Time(), line.Get("toolCalls").Array()
	if r.isNew("text", id) {
		t.AddItem(line, transcript.Item{Kind: wire.ModelText, At: at}, "content")
	}
	for _, call := range calls {
		if r.isNew("call", idOf(call)) {
			made := command.Call{ID: idOf(call), Name: call.Get("name").Str, Arguments: call.Get("args").Raw}
			t.AddItem(line, transcript.Item{Kind: wire.ToolCall, Call: made, At: at})
		}
	}
	if used := line.Get("tokens"); used.IsObject() && r.isNew("usage", id) {
		t.Model = cmp.Or(line.Get("model").Str, t.Model)
		t.AddReply(transcript.Reply{Reply: wire.Reply{ID: id, Model: t.Model, Usage: &tokens.Usage{
			Uncached: max(0, used.Get("input").Int()-used.Get("cached").Int()) + used.Get("tool").Int(),
			Cached:   used.Get("cached").Int(), Output: used.Get("output").Int() + used.Get("thoughts").Int(),
		}}})
	}
	for n, call := range calls {
		r.readResult(t, line, fmt.Sprint("toolCalls.", n, ".result.0"), call.Get("result.0"))
	}
}

func (r *chatReader) readResult(t *transcript.Transcript, line transcript.Line, path string, part gjson.Result) {
	result := part.Get("functionResponse")
	if !result.Exists() || !r.isNew("result", idOf(result)) {
		return
	}
	item := transcript.Item{
		Kind: wire.ToolResult, Call: command.Call{ID: idOf(result)}, IsError: result.Get("response.error").Exists(), At: line.Get("timestamp").Time(),
	}
	t.AddItem(line, item, path+".functionResponse.response.output", path+".functionResponse.response.error")
}
