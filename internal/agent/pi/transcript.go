package pi

import (
	"cmp"
	"os"
	"path/filepath"

	"everestagi.com/everest/internal/agent/transcript"
)

// Pi calls a transcript a session. Its entries form a tree, since the user can go back and branch.
var sessions = transcript.Format{
	Agent: ownDialect.Name,
	Folders: func(home string) []string {
		return []string{cmp.Or(os.Getenv("PI_CODING_AGENT_SESSION_DIR"), filepath.Join(folder(home), "sessions"))}
	},
	NewReader: func() transcript.LineReader { return (&sessionReader{}).readLine },
}

// A sessionReader reads one file.
type sessionReader struct {
	isSession bool
	lastID    string
}

func (r *sessionReader) readLine(t *transcript.Transcript, line transcript.Line) (known bool) {
	kind := line.Get("type").Str
	if kind == "session" && line.Has("cwd") {
		r.isSession = true
		t.ID, t.Project = line.Get("id").Str, line.Get("cwd").Str
		return true
	}
	if !r.isSession {
		return false
	}
	// A branch is taken for a new history, so that nothing is pointed at which it may lack.
	if kind == "compaction" || line.Get("parentId").Str != r.lastID {
		t.StartThread()
	}
	r.lastID = line.Get("id").Str
	if kind != "message" {
		return true
	}
	t.Add(line, transcript.Entry{API: ownMessages{}, List: "messages", Path: "message", Time: "timestamp"})
	if line.Get("message.role").Str == "assistant" {
		reply := transcript.Reply{Effort: line.Get("message.thinkingLevel").Str}
		ownMessages{}.Read([]byte(line.Get("message").Raw), &reply.Reply)
		t.Model = cmp.Or(reply.Model, t.Model)
		t.AddReply(reply)
	}
	return true
}
