// Package quill is a made-up agent, which only the contract suite registers.
// It shows all that a new agent needs, with both of the optional parts.
package quill

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/agent/transcript"
	"everestagi.com/everest/internal/engine/command"
	"everestagi.com/everest/internal/engine/dialect"
	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/service"
)

const name = "quill"

// Agent is Quill.
var Agent = &agent.Agent{
	Dialect: &dialect.Dialect{
		Name:  name,
		Signs: []dialect.Sign{{Header: "User-Agent", Prefix: "quill/"}},
		Tools: map[string]dialect.Role{"sh": dialect.RunsCommand},
	},
	Title:    "Quill",
	Install:  "make install",
	Syntax:   agent.Syntax{ValuedFlags: []string{"--model"}, HelpFlags: []string{"--help"}, LocalCommands: []string{"login"}},
	Launcher: launcher{},
	Hooks:    hooks{},
	Transcripts: &transcript.Format{
		Agent:     name,
		Folders:   func(home string) []string { return []string{filepath.Join(home, ".quill", "chats")} },
		NewReader: func() transcript.LineReader { return readLine },
	},
}

type launcher struct{}

func (launcher) Purpose(line agent.CommandLine) agent.Purpose {
	return agent.Purpose{CallsModel: !line.Local, Interactive: !line.Has("--once")}
}

func (launcher) Plan(line agent.CommandLine, env *service.Env) (agent.Plan, error) {
	project, err := os.Getwd()
	prepare := func(site agent.Site) (agent.Start, error) {
		return agent.Start{Args: line.Args, Variables: map[string]string{"QUILL_API": site.Origin + "/v1"}}, nil
	}
	return agent.Plan{Project: project, Routes: new(env.Routes()), Prepare: prepare}, err
}

// hooks are a file that holds the command to run after each tool.
type hooks struct{}

const hookArgs = " hooks answer " + name + "\n"

func (hooks) Folder(home string) string { return filepath.Join(home, ".quill") }

func (h hooks) File(home string) string { return filepath.Join(h.Folder(home), "after-tool") }

func (hooks) IsWired(text []byte) bool { return bytes.HasSuffix(text, []byte(hookArgs)) }

func (h hooks) Wire(text []byte, target agent.HookTarget, before *agent.Before) (wired []byte, err error) {
	if before.FileExisted && !h.IsWired(text) {
		return nil, errors.New("it holds another hook")
	}
	return []byte(target.Program + hookArgs), nil
}

func (hooks) Unwire(file string, _ []byte, _ agent.Before) (changed bool, err error) {
	err = os.Remove(file)
	return err == nil, err
}

func (hooks) Answer(encoded []byte, host agent.HookHost) ([]byte, error) {
	if !json.Valid(encoded) {
		return nil, errors.New("the call is not JSON")
	}
	call := gjson.ParseBytes(encoded)
	text, _, err := host.Shorten(agent.HookResult{
		Conversation: call.Get("chat").Str,
		Shelf:        host.Env().Store.CommonShelf(),
		Call:         command.Call{ID: call.Get("id").Str, Name: call.Get("tool").Str, Arguments: call.Get("input").Raw},
		Output:       call.Get("output").Str,
	})
	return []byte(text), err
}

func readLine(t *transcript.Transcript, line transcript.Line) (known bool) {
	if !line.Get("said").Exists() {
		return false
	}
	t.Add(line, transcript.Entry{API: wire.Chat{}, List: "messages", Path: "said", Time: "at"})
	return true
}
