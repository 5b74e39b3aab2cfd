package copilot

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/agent/hooks"
	"everestagi.com/everest/internal/agent/settings"
	"everestagi.com/everest/internal/engine/command"
	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/state/trial"
)

// A hookCall tells of a session's start, or of a tool's result after the user's own hooks have had it.
type hookCall struct {
	// SessionID is a sub-agent's own if ParentAgentID is set.
	SessionID, ParentAgentID string
	Cwd                      string
	// Source is "new" for a session that is just beginning.
	Source     string
	ToolName   string
	ToolArgs   json.RawMessage
	ToolResult settings.Object
}

var (
	// With these tools the model could also read an original. A sub-agent that has only searched may have neither.
	readingTools = []string{"bash", "read_bash", "view"}
	// Any other tool's result may hold more than the hook is shown, which a replacement would lose.
	textTools = append([]string{"grep", "rg", "glob", "web_fetch"}, readingTools...)
)

// callID stands for a call's id, which the hook is not told. The transcript gives the same.
func callID(conversation, tool string) string { return conversation + "/" + tool }

// serve answers one call of the hook. After any failure that is with nothing, which leaves the result as it was.
func serve(ctx context.Context, env *service.Env, in io.Reader, out io.Writer) error {
	var call hookCall
	err := json.NewDecoder(io.LimitReader(in, wire.MaxRequest)).Decode(&call)
	var replacement settings.Object
	if err == nil {
		replacement, err = call.answer(ctx, env, os.Getenv(runVariable))
	}
	if err != nil {
		env.Log.Warn("a hook changed nothing", "agent", ownDialect.Name, "cause", err)
	}
	if replacement != nil {
		_, err = io.WriteString(out, settings.EncodeJSON(settings.Object{"modifiedResult": replacement}))
	}
	return err
}

func (c hookCall) answer(ctx context.Context, env *service.Env, run string) (replacement settings.Object, err error) {
	session := cmp.Or(c.ParentAgentID, c.SessionID)
	if !isFileName(run) || !isFileName(session) {
		return nil, errors.New("it belongs to no launch or no session")
	}
	// Copilot CLI reads this folder without a prompt. Any that was added would be named to the model.
	sessionFolder := filepath.Join(sessionsFolder(env.Layout.Home), session)
	if _, err := os.Stat(sessionFolder); err != nil && c.ToolName != "" {
		return nil, nil // a sub-agent's own sub-agent names no session
	}
	if err := noteSession(env.Layout, run, session); err != nil {
		return nil, err
	}
	if c.Source == "new" {
		return nil, c.enrol(env)
	}
	output, _ := c.ToolResult["textResultForLlm"].(string)
	if !slices.Contains(textTools, c.ToolName) {
		return nil, nil
	}
	text, shortened, err := hooks.Shorten(ctx, env, ownDialect.Name, agent.HookResult{
		Conversation: session, Transcript: store.Transcript{File: sessionFolder}, Project: c.Cwd, Run: run,
		Shelf: env.Store.ShelfIn(sessionFolder), MayLackReader: !slices.Contains(readingTools, c.ToolName),
		Call:   command.Call{ID: callID(c.SessionID, c.ToolName), Name: c.ToolName, Arguments: string(c.ToolArgs)},
		Output: output,
	})
	if !shortened {
		return nil, err
	}
	c.ToolResult["textResultForLlm"] = text
	if _, hasOwn := c.ToolResult["sessionLog"]; !hasOwn {
		c.ToolResult["sessionLog"] = output // the transcript keeps this beside the model's text
	}
	return c.ToolResult, nil
}

func isFileName(name string) bool { return filepath.IsLocal(name) && filepath.Base(name) == name }

// enrol puts a new session in the trial, if one is running.
func (c hookCall) enrol(env *service.Env) error {
	running := trial.Read(env.Store)
	if !running.IsRunning() || !agent.MayTune(env, ownDialect.Name, c.Cwd) {
		return nil
	}
	return env.Store.Enrol(c.SessionID, running.Draw(c.SessionID, ownDialect.Name))
}
