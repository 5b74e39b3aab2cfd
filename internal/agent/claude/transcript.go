package claude

import (
	"cmp"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/agent/transcript"
	"everestagi.com/everest/internal/request/rewrite"
	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/state/usage"
	"everestagi.com/everest/internal/text/tokens"
)

var transcripts = transcript.Format{
	Agent:     ownDialect.Name,
	Folders:   func(home string) []string { return []string{filepath.Join(folder(home), "projects")} },
	NewReader: newReader,
	// Corpus files use this name, and users' scripts pass it to "replay --agent".
	Aliases:         []string{"claude-code"},
	Relink:          relink,
	CacheLife:       5 * time.Minute,
	Way:             rewrite.ByPlugin,
	PluginShortens:  shortenedTool.MatchString,
	SuggestsPrompts: func(home string) bool { return loadConfig(home, home, agent.CommandLine{}).suggestsPrompts() },
	ResponseIn:      responseIn,
	Companions: func(file string) []string {
		found, _ := transcript.Formats{}.Files(filepath.Join(strings.TrimSuffix(file, ".jsonl"), "subagents")) // most sessions have none
		return found
	},
}

// The plugin has the same pattern.
var shortenedTool = regexp.MustCompile(`^(Bash|Read|Grep|Glob|mcp__.*)$`)

// newReader goes by the file's order. Following parentUuid would lose all but one of a turn's parallel results.
func newReader() transcript.LineReader {
	seen := map[string]bool{} // a file may hold a message more than once
	return func(t *transcript.Transcript, line transcript.Line) (known bool) {
		kind, id, session := line.Get("type").Str, line.Get("uuid").Str, line.Get("sessionId").Str
		// Other agents use some of the same names.
		if kind == "" || (kind == "user" || kind == "assistant") && !line.Has("message") {
			return false
		}
		if id != "" && seen[id] {
			return true
		}
		seen[id] = true
		t.ID = cmp.Or(t.ID, session)
		if line.Get("isSidechain").Bool() {
			t = t.Subagent(session + "/" + line.Get("agentId").Str)
		}
		switch {
		case kind == "user" || kind == "assistant":
			readMessage(t, line)
		case kind == "attachment":
			readAttachment(t, line.Get("attachment"), line.Get("timestamp").Time())
		case line.Get("subtype").Str == "compact_boundary":
			t.StartThread()
		default:
			return session != "" || kind == "summary" || kind == "file-history-snapshot"
		}
		return true
	}
}

func readMessage(t *transcript.Transcript, line transcript.Line) {
	t.Project = cmp.Or(t.Project, line.Get("cwd").Str)
	t.IsInteractive = line.Get("entrypoint").Str == "cli" && !t.IsSubagent
	if !line.Has("toolUseResult") && line.Get("type").Str == "user" {
		if text := line.Get("message.content").Str; strings.HasPrefix(text, reportOpening) {
			addNotification(t, text, line.Get("timestamp").Time())
			return
		}
	}
	t.Add(line, transcript.Entry{API: wire.Messages{}, List: "messages", Path: "message", Time: "timestamp"})
	if line.Get("type").Str != "assistant" {
		return
	}
	message := line.Get("message")
	reply := transcript.Reply{Effort: line.Get("effort").Str, MissCause: message.Get("diagnostics.cache_miss_reason.type").Str}
	wire.ReadMessage(message, &reply.Reply)
	if reply.Model != "<synthetic>" { // an error that Claude Code has worded itself
		t.Model = cmp.Or(reply.Model, t.Model)
	}
	t.AddReply(reply)
}

func responseIn(line transcript.Line) (response transcript.Response, found bool) {
	if line.Get("type").Str != "assistant" || line.Get("isSidechain").Bool() {
		return response, false
	}
	wire.ReadMessage(line.Get("message"), &response.Reply)
	response.At = line.Get("timestamp").Time()
	response.Conversation = line.Get("sessionId").Str
	return response, response.Usage != nil && response.Usage.Input() > 0
}

var notInToolNames = regexp.MustCompile(`[^\w-]`)

// A sub-agent's report, or the end of a command in the background, starts so.
const reportOpening = "<task-notification>"

// addNotification adds the report in one as a note, and what stays around it as a message.
func addNotification(t *transcript.Transcript, notification string, at time.Time) {
	before, report, _ := strings.Cut(notification, "<result>")
	report, after, _ := strings.Cut(report, "</result>")
	t.AddNote(report, before+after, at)
}

// A transcript has a note's data, and not the sentences that Claude Code puts before it. This is of about their length.
var wording = strings.Repeat("word ", 70) + "\n"

// readAttachment takes the same notes as the plugin does.
func readAttachment(t *transcript.Transcript, attachment gjson.Result, at time.Time) {
	switch attachment.Get("type").Str {
	case "edited_text_file":
		t.AddNote(wording+attachment.Get("snippet").Str, "", time.Time{})
	case "task_reminder":
		t.AddNote(wording+attachment.Get("content.#.[id,status,subject]").Raw, "", time.Time{})
	case "queued_command":
		if prompt := attachment.Get("prompt").Str; strings.HasPrefix(prompt, reportOpening) {
			addNotification(t, prompt, at)
		}
	case "skill_listing":
		t.List(usage.OfSkills(attachment.Get("content").Str)...)
	case "deferred_tools_delta":
		var names []string
		for _, name := range attachment.Get("addedNames").Array() {
			names = append(names, name.Str)
		}
		t.List(usage.OfToolNames(names)...)
	case "mcp_instructions_delta":
		for i, name := range attachment.Get("addedNames").Array() {
			text := attachment.Get("addedBlocks").Get(strconv.Itoa(i)).Str
			t.List(usage.Piece{Part: usage.Instructions, Server: notInToolNames.ReplaceAllString(name.Str, "_"), Tokens: float64(tokens.Count(text))})
		}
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
