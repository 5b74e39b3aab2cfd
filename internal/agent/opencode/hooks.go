package opencode

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/agent/settings"
	"everestagi.com/everest/internal/engine/command"
	"everestagi.com/everest/internal/engine/notice"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/store"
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

func (h hooks) Wire(text []byte, target agent.HookTarget, before *agent.Before) (wired []byte, err error) {
	if before.FileExisted && !h.IsWired(text) {
		return nil, errors.New("it is not Everest's plugin; move it away")
	}
	return pluginFor(target.Program, false), nil
}

func pluginFor(program string, onlyFinds bool) []byte {
	values := settings.EncodeJSON(settings.Object{"program": program, "seconds": agent.HookSeconds, "onlyFinds": onlyFinds})
	return bytes.Replace(pluginSource, []byte("SETTINGS"), []byte(values), 1)
}

func (hooks) Unwire(file string, _ []byte, _ agent.Before) (changed bool, err error) {
	return agent.RemoveOwnFile(file)
}

// A pluginCall is what plugin.js sends. It is about a result unless one of the first four fields is set.
type pluginCall struct {
	Starting, Compacting bool
	// Reading is the path of an original that the model is about to read.
	Reading string
	// Notices are the first lines of the results that a session holds.
	Notices string

	// HasShelf is not set by the plugin of an earlier version, which lets OpenCode read the common shelf alone.
	HasShelf                                           bool
	Tool, SessionID, CallID, Directory, Provider, Text string
	Args                                               json.RawMessage
	Exit                                               *int
}

func (hooks) Answer(encoded []byte, host agent.HookHost) ([]byte, error) {
	var call pluginCall
	if err := json.Unmarshal(encoded, &call); err != nil {
		return nil, err
	}
	env := host.Env()
	shelf := env.Store.ShelfOf(call.Directory)
	if !call.HasShelf {
		host.Renew()
		shelf = env.Store.CommonShelf()
	}
	switch {
	case call.Starting:
		return json.Marshal(settings.Object{"folders": settings.Spellings(shelf.Folder)})
	case call.Compacting:
		return answerWith(agent.SummaryRequest(env, call.SessionID, shelf))
	case call.Reading != "":
		id, isID := store.ParseID(call.Reading)
		if !isID || !env.Store.IsOpenTo(call.Directory, id) {
			return nil, nil
		}
		if err := shelf.Add(id); err != nil {
			return nil, err
		}
		return answerWith(shelf.Path(id))
	case call.Notices != "":
		return nil, keepNamed(env, call)
	case host.Proxied(call.Provider):
		return nil, nil
	}
	text, shortened, err := host.Shorten(agent.HookResult{
		Conversation: call.SessionID, Transcript: transcriptOf(env, call.SessionID), Project: call.Directory, Shelf: shelf,
		Output: call.Text, ExitCode: call.Exit, Call: command.Call{ID: call.CallID, Name: call.Tool, Arguments: string(call.Args)},
	})
	if !shortened {
		return nil, err
	}
	return answerWith(text)
}

// keepNamed is for a fork, which needs its parent's originals for as long as it lasts itself.
func keepNamed(env *service.Env, call pluginCall) error {
	var copies []store.SoleCopy
	for line := range strings.Lines(call.Notices) {
		for _, id := range slices.DeleteFunc(notice.NamedOriginals(line), func(id string) bool { return !env.Store.HasOriginal(id) }) {
			copies = append(copies, store.SoleCopy{ID: id})
		}
	}
	return env.Store.KeepSoleCopies(transcriptOf(env, call.SessionID), copies...)
}

// transcriptOf gives one that counts as lasting for good if the session is not where this version of OpenCode is known to keep it.
func transcriptOf(env *service.Env, session string) store.Transcript {
	transcript := store.Transcript{File: ownFile(env.Layout.Home, "XDG_DATA_HOME", ".local/share", "opencode.db"), Session: session}
	if transcript.IsGone() {
		return store.Transcript{}
	}
	return transcript
}

func answerWith(text string) ([]byte, error) {
	if text == "" {
		return nil, nil
	}
	return json.Marshal(map[string]string{"text": text})
}
