package hooks

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"everestagi.com/everest/internal/engine/command"
	"everestagi.com/everest/internal/request/rewrite"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/text/jsonspan"
)

const (
	// Claude Code puts a long output in a file, and shows the model its first 2 KB.
	// A rendering of all of it is worth a little more than that, since it holds the end.
	maxInPlaceOfPreview = 4 << 10
	maxSavedOutput      = 16 << 20
)

func answerClaude(ctx context.Context, env *service.Env, question []byte) ([]byte, error) {
	if err := validate(question); err != nil {
		return nil, err
	}
	q := gjson.ParseBytes(question)
	switch event := q.Get("hook_event_name").Str; {
	case event == "PreCompact":
		return []byte(summaryRequest(env)), nil
	case event != "PostToolUse" || skipped(Claude+"/"):
		return nil, nil
	}
	call := command.Call{ID: q.Get("tool_use_id").Str, Name: q.Get("tool_name").Str, Arguments: q.Get("tool_input").Raw}
	response := q.Get("tool_response")
	answer := []byte(`{"hookSpecificOutput":{"hookEventName":"PostToolUse","updatedToolOutput":` + response.Raw + `}}`)
	const output = "hookSpecificOutput.updatedToolOutput"
	changed := false
	for _, field := range textFields(call.Name, response) {
		r := result{agent: Claude, session: q.Get("session_id").Str + q.Get("agent_id").Str, project: q.Get("cwd").Str}
		r.Text = rewrite.Text{Output: gjson.GetBytes(answer, output+field).Str, Call: call}
		if saved := response.Get("persistedOutputPath").Str; saved != "" {
			if info, err := os.Stat(saved); err != nil || !info.Mode().IsRegular() || info.Size() > maxSavedOutput {
				return nil, err
			}
			whole, err := os.ReadFile(saved)
			if err != nil {
				return nil, err
			}
			r.Output, r.limit = string(whole), maxInPlaceOfPreview
		}
		text, err := shorten(ctx, env, r)
		if text != "" && err == nil {
			answer, err = sjson.SetRawBytes(answer, output+field, jsonspan.Quote(strings.ToValidUTF8(text, "\ufffd")))
			changed = true
		}
		if err != nil {
			return nil, err
		}
	}
	if !changed {
		return nil, nil
	} else if !response.IsObject() {
		return answer, nil
	}
	// With these, the text would land inside the preview.
	answer, pathErr := sjson.DeleteBytes(answer, output+".persistedOutputPath")
	answer, sizeErr := sjson.DeleteBytes(answer, output+".persistedOutputSize")
	return answer, errors.Join(pathErr, sizeErr)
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
