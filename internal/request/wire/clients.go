package wire

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/engine/dialect"
	"everestagi.com/everest/internal/text/jsonspan"
)

// identify fills in what follows from who sent a request.
func (r *Request) identify(header func(name string) string) {
	r.Account = header("Chatgpt-Account-Id")
	r.Parent = cmp.Or(r.Parent, header("X-Parent-Session-Id"))
	sender := dialect.Recognise(header)
	if sender == nil {
		return
	}
	r.IsErrand = r.IsErrand || len(r.Tools) == 0 && r.Continues == ""
	r.Agent = sender.Name
	r.ResendsHistory = sender.ResendsHistory && header("Upgrade") != ""
	if r.Project == "" {
		r.Project = workingFolder(r.Body, sender)
	}
}

// workingFolder looks only at the start of a request, where the agent's own words come before any result.
func workingFolder(body []byte, sender *dialect.Dialect) string {
	marks := sender.WorkingFolder
	if marks.Before == "" {
		return ""
	}
	_, rest, _ := bytes.Cut(body[:min(len(body), 256<<10)], []byte(marks.Before))
	escaped, _, closed := bytes.Cut(rest[:min(len(rest), 4<<10)], []byte(marks.After))
	var folder string
	if !closed || json.Unmarshal([]byte(`"`+string(escaped)+`"`), &folder) != nil || !strings.HasPrefix(folder, "/") {
		return ""
	}
	return folder
}

// IsChatGPTLogin reports whether a request is authorised by a ChatGPT plan.
func IsChatGPTLogin(header http.Header) bool { return header.Get("Chatgpt-Account-Id") != "" }

// isAgentsRole reports whether a message with this role holds the agent's instructions.
func isAgentsRole(role jsonspan.Span, body []byte) bool {
	return role.Is(body, "system") || role.Is(body, "developer")
}

func sessionHeader(header http.Header) string {
	return cmp.Or(header.Get("Session-Id"), header.Get("Session_id"), header.Get("X-Session-Id"))
}

// nameByOpening is for a client that sends no id for its conversation. The user's first words stand for one.
func (r *Request) nameByOpening() {
	opening := r.Items
	if first := slices.IndexFunc(r.Items, Item.FromModel); first >= 0 {
		opening = r.Items[:first]
	}
	if r.Conversation != "" || len(opening) == 0 || len(opening[len(opening)-1].Texts) == 0 {
		return
	}
	// What the agent puts before them, such as the date, may change with a resume.
	texts := opening[len(opening)-1].Texts
	sum := sha256.Sum256([]byte(r.Project + "\x00" + texts[len(texts)-1].Text(r.Body)))
	r.Conversation = hex.EncodeToString(sum[:8])
}

// readTools reads a list of tool definitions.
func (r *Request) readTools(s *jsonspan.Scanner) {
	list, readsFiles := scanTools(s, r.Body)
	r.Tools = append(r.Tools, list)
	r.ReadsFiles = r.ReadsFiles || readsFiles
}

// scanTools reports whether a list has a tool that could read a file on this machine. That of an MCP server or a hosted container could not.
func scanTools(s *jsonspan.Scanner, body []byte) (list jsonspan.Span, readsFiles bool) {
	list = s.Array(func() {
		var name, kind jsonspan.Span
		isHosted, hasReader := false, false
		var member func(key []byte)
		member = func(key []byte) {
			switch string(key) {
			case "name":
				name = s.Value()
			case "type":
				kind = s.Value()
			case "function", "custom":
				s.Object(member)
			case "environment":
				isHosted = strings.HasPrefix(gjson.GetBytes(s.Value().In(body), "type").Str, "container")
			case "tools", "functionDeclarations":
				_, hasReader = scanTools(s, body)
			}
		}
		s.Object(member)
		called := cmp.Or(name, kind).Text(body)
		readsFiles = readsFiles || hasReader && !strings.HasPrefix(called, "mcp") || !isHosted && dialect.CanReadFiles(called)
	})
	return list, readsFiles
}

// clearsResults reads a request's "context_management": Anthropic's object of edits, or OpenAI's list.
// Clearing thinking leaves the results. Any other edit, known or not, may take them away.
func clearsResults(management []byte) bool {
	edits := gjson.ParseBytes(management)
	if edits.IsObject() {
		edits = edits.Get("edits")
	}
	return slices.ContainsFunc(edits.Array(), func(edit gjson.Result) bool { return !strings.HasPrefix(edit.Get("type").Str, "clear_thinking") })
}
