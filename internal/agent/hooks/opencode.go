package hooks

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"

	"everestagi.com/everest/internal/engine/command"
	"everestagi.com/everest/internal/request/rewrite"
	"everestagi.com/everest/internal/service"
)

//go:embed plugin.js
var pluginSource []byte

func plugin(target Target) []byte {
	settings, _ := json.Marshal(map[string]any{"program": target.Program, "originals": Spellings(target.Originals), "seconds": hookSeconds}) // these always encode
	return bytes.Replace(pluginSource, []byte("SETTINGS"), settings, 1)
}

func isPlugin(file []byte) bool { return bytes.Contains(file, []byte("// Everest's OpenCode plugin.")) }

func answerOpenCode(ctx context.Context, env *service.Env, question []byte) ([]byte, error) {
	var q struct {
		Compacting                                         bool
		Tool, SessionID, CallID, Directory, Provider, Text string
		Args                                               json.RawMessage
		Exit                                               *int
	}
	if err := json.Unmarshal(question, &q); err != nil {
		return nil, err
	}
	var text string
	var err error
	if q.Compacting {
		text = summaryRequest(env)
	} else if !skipped(OpenCode + "/" + q.Provider) {
		text, err = shorten(ctx, env, result{agent: OpenCode, session: q.SessionID, project: q.Directory, Text: rewrite.Text{
			Output: q.Text, ExitCode: q.Exit, Call: command.Call{ID: q.CallID, Name: q.Tool, Arguments: string(q.Args)},
		}})
	}
	if text == "" || err != nil {
		return nil, err
	}
	return json.Marshal(map[string]string{"text": text})
}
