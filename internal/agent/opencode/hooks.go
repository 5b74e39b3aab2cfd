package opencode

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/agent/settings"
	"everestagi.com/everest/internal/engine/command"
)

//go:embed plugin.js
var pluginSource []byte

// hooks are a plugin, in a file that is Everest's alone.
type hooks struct{}

func (hooks) Folder(home string) string { return folder(home) }

func (hooks) File(home string) string { return filepath.Join(folder(home), "plugins", "everest.js") }

func (hooks) IsWired(text []byte) bool {
	return bytes.Contains(text, []byte("// Everest's OpenCode plugin."))
}

func (h hooks) Wire(text []byte, exists bool, target agent.HookTarget) (wired []byte, parts []string, err error) {
	if exists && !h.IsWired(text) {
		return nil, nil, errors.New("it is not Everest's plugin; move it away")
	}
	values, err := json.Marshal(settings.Object{
		"program": target.Program, "originals": settings.Spellings(target.Originals), "seconds": agent.HookSeconds,
	})
	return bytes.Replace(pluginSource, []byte("SETTINGS"), values, 1), nil, err
}

func (hooks) Unwire(file string, _ []byte, _ agent.Before) (changed bool, err error) {
	if err := os.Remove(file); err != nil {
		return false, err
	}
	_ = os.Remove(filepath.Dir(file)) // this fails unless the folder is now empty
	return true, nil
}

// A pluginCall is what plugin.js sends.
type pluginCall struct {
	Compacting                                         bool
	Tool, SessionID, CallID, Directory, Provider, Text string
	Args                                               json.RawMessage
	Exit                                               *int
}

func (hooks) Answer(encoded []byte, host agent.HookHost) ([]byte, error) {
	var call pluginCall
	if err := json.Unmarshal(encoded, &call); err != nil {
		return nil, err
	}
	if call.Compacting {
		return answerWith(host.SummaryRequest())
	}
	if host.Proxied(call.Provider) {
		return nil, nil
	}
	text, shortened, err := host.Shorten(agent.HookResult{
		Conversation: call.SessionID, Project: call.Directory, Output: call.Text, ExitCode: call.Exit,
		Call: command.Call{ID: call.CallID, Name: call.Tool, Arguments: string(call.Args)},
	})
	if !shortened {
		return nil, err
	}
	return answerWith(text)
}

func answerWith(text string) ([]byte, error) {
	if text == "" {
		return nil, nil
	}
	return json.Marshal(map[string]string{"text": text})
}
