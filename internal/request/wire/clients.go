package wire

import (
	"cmp"
	"net/http"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
)

// agentOf gives the command of the agent that sent a request, or "".
func agentOf(header http.Header) string {
	program := strings.ToLower(header.Get("User-Agent"))
	switch {
	case strings.HasPrefix(program, "opencode/"):
		return "opencode"
	case header.Get("X-Claude-Code-Session-Id") != "" || strings.HasPrefix(program, "claude-cli/"):
		return "claude"
	case strings.HasPrefix(strings.ToLower(header.Get("Originator")), "codex"):
		return "codex"
	}
	return ""
}

// IsAnthropicClient reports whether a request's headers are meant for Anthropic's API.
func IsAnthropicClient(header http.Header) bool {
	return header.Get("Anthropic-Version") != "" || header.Get("Anthropic-Beta") != "" || agentOf(header) == "claude"
}

// IsChatGPTLogin reports whether a request is authorised by a ChatGPT plan.
func IsChatGPTLogin(header http.Header) bool { return header.Get("Chatgpt-Account-Id") != "" }

func sessionHeader(header http.Header) string {
	return cmp.Or(header.Get("Session-Id"), header.Get("Session_id"), header.Get("X-Session-Id"))
}

var fileTool = regexp.MustCompile(`(?i)^(local_shell|shell|shell_command|bash|exec|exec_command|(run|execute)_(\w+_)?(command|cmd|terminal)|terminal|read|(read|view|open)_?file)$`)

func offersFileTool(tools []byte) bool {
	for _, tool := range gjson.ParseBytes(tools).ForEach {
		if fileTool.MatchString(cmp.Or(tool.Get("name").Str, tool.Get("function.name").Str, tool.Get("type").Str)) {
			return true
		}
	}
	return false
}
