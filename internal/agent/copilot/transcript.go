package copilot

import (
	"cmp"
	"slices"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/agent/transcript"
	"everestagi.com/everest/internal/engine/command"
	"everestagi.com/everest/internal/request/rewrite"
	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/text/tokens"
)

// Copilot CLI keeps a session as a list of events.
var events = transcript.Format{
	Agent:          ownDialect.Name,
	Folders:        func(home string) []string { return []string{sessionsFolder(home)} },
	NewReader:      func() transcript.LineReader { return (&eventReader{usages: map[string]transcript.Reply{}}).readLine },
	Way:            rewrite.ByHook,
	PluginShortens: func(tool string) bool { return slices.Contains(textTools, tool) },
}

// An eventReader reads one file.
type eventReader struct {
	isSession bool
	// usages wait for their messages, which follow them, by the sub-agent's id.
	usages map[string]transcript.Reply
}

func (r *eventReader) readLine(t *transcript.Transcript, line transcript.Line) (known bool) {
	kind, subagent := line.Get("type").Str, line.Get("agentId").Str
	if kind == "session.start" {
		r.isSession = true
		t.ID, t.Project = line.Get("data.sessionId").Str, line.Get("data.context.cwd").Str
	}
	if !r.isSession {
		return false
	}
	if subagent != "" {
		project := t.Project
		t = t.Subagent(subagent)
		t.Project = project
	}
	item := transcript.Item{At: line.Get("timestamp").Time()}
	switch kind {
	case "user.message":
		item.Kind = wire.UserText
		t.AddItem(line, item, "data.content")
	case "session.usage_record":
		r.usages[subagent] = replyOf(line.Get("data.usage"))
	case "assistant.message":
		item.Kind = wire.ModelText
		t.AddItem(line, item, "data.content")
		t.Model = cmp.Or(line.Get("data.model").Str, t.Model)
		t.AddReply(r.usages[subagent])
		delete(r.usages, subagent)
		for _, call := range line.Get("data.toolRequests").Array() {
			item.Kind = wire.ToolCall
			item.Call = command.Call{ID: call.Get("toolCallId").Str, Name: call.Get("name").Str, Arguments: call.Get("arguments").Raw}
			t.AddItem(line, item)
		}
	case "tool.execution_complete":
		item.Kind, item.Call.ID, item.IsError = wire.ToolResult, line.Get("data.toolCallId").Str, !line.Get("data.success").Bool()
		t.AddItem(line, item, "data.result.content", "data.error.message")
	case "session.compaction_complete":
		if line.Get("data.success").Bool() {
			t.StartThread()
		}
	}
	return true
}

// replyOf reads a usage whose input includes what the cache read and wrote.
func replyOf(used gjson.Result) transcript.Reply {
	cached, written := used.Get("cacheReadTokens").Int(), used.Get("cacheWriteTokens").Int()
	usage := tokens.Usage{
		Uncached: max(0, used.Get("inputTokens").Int()-cached-written), Cached: cached, CacheWrite: written, Output: used.Get("outputTokens").Int(),
	}
	return transcript.Reply{
		Reply:  wire.Reply{Model: used.Get("model").Str, Usage: &usage},
		Effort: used.Get("reasoningEffort").Str, IsOnPlan: !used.Get("isByok").Bool(),
	}
}
