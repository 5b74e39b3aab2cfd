package claude

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/engine/command"
	"everestagi.com/everest/internal/text/jsonspan"
)

const (
	// Claude Code puts a long output in a file, and shows the model its first 2 KB.
	previewBytes = 2 << 10
	// A shortened text may be somewhat longer than that preview, because it also shows how the output ends.
	maxInPlaceOfPreview = 4 << 10
	maxSavedOutput      = 16 << 20
)

// soleProvider is the provider's name in agent.SkipHooksVariable. A run of Claude Code has only one, so it needs none.
const soleProvider = ""

// Where an answer holds the replacement for a tool's response.
const updatedOutput = "hookSpecificOutput.updatedToolOutput"

func (hooks) Answer(call []byte, host agent.HookHost) ([]byte, error) {
	if err := validate(call); err != nil {
		return nil, err
	}
	event := gjson.ParseBytes(call)
	// Of a saved output the proxy sees only the preview, so that one is the hook's even in a launch.
	isSaved := event.Get("tool_response.persistedOutputPath").Str != ""
	switch name := event.Get("hook_event_name").Str; {
	case name == "PreCompact":
		return []byte(host.SummaryRequest()), nil
	case name == "PostToolUse" && (isSaved || !host.Proxied(soleProvider)):
		return answerAfterTool(event, host)
	}
	return nil, nil
}

// answerAfterTool gives the tool's response in the same shape, with its texts shortened.
func answerAfterTool(event gjson.Result, host agent.HookHost) ([]byte, error) {
	response := event.Get("tool_response")
	answer := []byte(`{"hookSpecificOutput":{"hookEventName":"PostToolUse","updatedToolOutput":` + response.Raw + `}}`)
	result := agent.HookResult{
		Conversation: strings.TrimSuffix(event.Get("session_id").Str+"/"+event.Get("agent_id").Str, "/"), // as in a request
		Project:      event.Get("cwd").Str,
		Call:         command.Call{ID: event.Get("tool_use_id").Str, Name: event.Get("tool_name").Str, Arguments: event.Get("tool_input").Raw},
	}
	result.MayRead = func(home, original string) bool {
		config, err := loadConfig(home, result.Project, agent.CommandLine{})
		return err == nil && config.mayRead(original)
	}
	changed := false
	for _, field := range textFields(result.Call.Name, response) {
		result.Output = gjson.GetBytes(answer, updatedOutput+field).Str
		if saved := response.Get("persistedOutputPath").Str; saved != "" {
			whole, usable, err := readSavedOutput(saved)
			if !usable {
				return nil, err
			}
			result.Output = whole
			result.PreviewBytes = previewBytes
			result.MaxBytes = maxInPlaceOfPreview
		}
		text, shortened, err := host.Shorten(result)
		if err != nil {
			return nil, err
		}
		if !shortened {
			continue
		}
		answer, err = sjson.SetRawBytes(answer, updatedOutput+field, jsonspan.Quote(strings.ToValidUTF8(text, "\ufffd")))
		if err != nil {
			return nil, err
		}
		changed = true
	}
	if !changed {
		return nil, nil
	}
	if !response.IsObject() {
		return answer, nil
	}
	// If these stayed, Claude Code would show the replacement as the preview of a saved output.
	answer, pathErr := sjson.DeleteBytes(answer, updatedOutput+".persistedOutputPath")
	answer, sizeErr := sjson.DeleteBytes(answer, updatedOutput+".persistedOutputSize")
	return answer, errors.Join(pathErr, sizeErr)
}

func readSavedOutput(file string) (text string, usable bool, err error) {
	info, err := os.Stat(file)
	if err != nil || !info.Mode().IsRegular() || info.Size() > maxSavedOutput {
		return "", false, err
	}
	data, err := os.ReadFile(file)
	return string(data), err == nil, err
}

func validate(document []byte) error {
	s := jsonspan.NewScanner(document)
	s.Value()
	return s.Finish()
}

// textFields gives the paths, below a tool's response, of the texts that may be shortened.
func textFields(tool string, response gjson.Result) (fields []string) {
	switch isMCP := strings.HasPrefix(tool, "mcp__"); {
	case tool == "Bash" && !response.Get("isImage").Bool():
		return []string{".stdout"}
	case tool == "Grep" && response.Get("mode").Str == "content":
		return []string{".content"}
	case isMCP && response.Type == gjson.String:
		return []string{""}
	case isMCP && response.IsArray():
		for i, block := range response.Array() {
			if block.Get("type").Str == "text" {
				fields = append(fields, fmt.Sprintf(".%d.text", i))
			}
		}
	}
	return fields
}
