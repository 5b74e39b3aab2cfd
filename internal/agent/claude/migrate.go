package claude

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/agent/settings"
	"everestagi.com/everest/internal/engine/command"
	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/text/jsonedit"
)

// Stored wiring may hold command hooks, and a rule that lets Claude Code read every project's originals. The plugin takes their place.
// For someone who runs nothing else of Everest's, the first sign of an update is a call of such a hook. That call installs the plugin.
// The session that is running has only the hook, so it is still answered. Once the plugin has loaded, the next call removes the rest.
// The plugin does not do that itself: an organisation may forbid plugins to write to the settings.

const hookCall = " hooks answer claude 2>/dev/null || true"

var readRule = regexp.MustCompile(`^Read\(//.*/everest/ctx/\*\*\)$`)

func loadedMark(layout paths.Layout) string { return filepath.Join(layout.Plugins(), "claude-loaded") }

func hasPluginLoaded(layout paths.Layout) bool {
	_, err := os.Stat(loadedMark(layout))
	return err == nil
}

func hasCommandHooks(text string) bool {
	return strings.Contains(text, hookCall) || strings.Contains(text, "/everest/ctx/**)")
}

// removeCommandHooks also removes each list and object that this empties, unless it is one to keep.
func removeCommandHooks(f *jsonedit.File, keep []string) {
	for _, list := range []place{{"hooks", "PostToolUse"}, {"hooks", "PreCompact"}, {"permissions", "allow"}} {
		emptied := jsonedit.RemoveElements(f.At(list.section, list.name), isOurs)
		if emptied && !slices.Contains(keep, list.section+"."+list.name) {
			list.drop(f, keep)
		}
	}
}

// isOurs reports whether a permission, or a group of hooks, is wholly Everest's.
// It takes our hook out of a group, so one that the user has added to stays without it.
func isOurs(entry hujson.ValueTrimmed) bool {
	if rule, ok := entry.(hujson.Literal); ok {
		return readRule.MatchString(rule.String())
	}
	return jsonedit.RemoveElements(jsonedit.Member(entry, "hooks"), func(hook hujson.ValueTrimmed) bool {
		command, ok := jsonedit.Member(hook, "command").(hujson.Literal)
		return ok && strings.HasSuffix(command.String(), hookCall)
	})
}

func (hooks) Answer(call []byte, host agent.HookHost) ([]byte, error) {
	if !json.Valid(call) {
		return nil, errors.New("the hook's input is not JSON")
	}
	event := gjson.ParseBytes(call)
	host.Renew()
	env, project, response := host.Env(), event.Get("cwd").Str, event.Get("tool_response")
	config := loadConfig(env.Layout.Home, project, agent.CommandLine{})
	isConfined := config.all().setting("permissions.blockReadsOutsideWorkingDirectories", "allowManagedPermissionRulesOnly") != nil
	if event.Get("tool_name").Str != "Bash" || hasPluginLoaded(env.Layout) || isConfined || !config.readsFreely(agent.CommandLine{}) {
		return nil, nil //nolint:nilerr // a confining setting is no failure
	}
	result := agent.HookResult{
		Conversation: event.Get("session_id").Str, Project: project, Shelf: env.Store.CommonShelf(), Output: response.Get("stdout").Str,
		Call: command.Call{ID: event.Get("tool_use_id").Str, Name: "Bash", Arguments: event.Get("tool_input").Raw},
	}
	result.Transcript.File = event.Get("transcript_path").Str
	if saved := response.Get("persistedOutputPath"); saved.Exists() {
		result.Output = savedOutput(saved.Str, result.Output)
		result.PreviewBytes = 2 << 10
	}
	text, shortened, err := host.Shorten(result)
	if !shortened {
		return nil, err
	}
	output := settings.Object{"stdout": text, "stderr": response.Get("stderr").Str, "interrupted": response.Get("interrupted").Bool()}
	return []byte(settings.EncodeJSON(settings.Object{
		"hookSpecificOutput": settings.Object{"hookEventName": "PostToolUse", "updatedToolOutput": output},
	})), nil
}
