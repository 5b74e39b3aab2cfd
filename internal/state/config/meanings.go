package config

import "strings"

// meanings says in a line what each setting is for.
var meanings = map[string]string{
	"level":       "how far Everest goes: lossless, standard or max",
	"status_line": "add the saving and the limits to Claude Code's status line",

	ExcludedCommands: "commands whose results are sent unchanged, such as 'pytest *'",
	ExcludedProjects: "folders in which every result is sent unchanged",
	ExcludedAgents:   "agents, named by their commands, whose results are all sent unchanged",

	"compressor.endpoint":        "the address of a model that shortens results in place of the built-in engine",
	"compressor.model":           "that model's name",
	"compressor.api_key_file":    "a file that holds the key for that address",
	"compressor.prompt_file":     "a file that holds your own prompt for that model",
	"compressor.timeout_seconds": "how long to wait for that model",
	"compressor.max_parallel":    "how many results go to that model at once",

	"context.auto_gateway":       "shorten results for clients of the Chat Completions API",
	"context.ttl_minutes":        "the least time that text from context_externalize is kept",
	"context.guidance.mcp_tools": "offer agents the four context_* tools",
	ProtectedTools:               "tools whose results are never shortened",

	"hooks.post_tool":   "let a wired hook shorten results",
	"hooks.pre_compact": "let an agent's plugin ask it to keep ids when it compacts",

	"codex.no_residency_rule": "your word that Codex's workspace has no data-residency rule, so that it may use the proxy",
	"codex.long_scripts":      "let Codex's scripts run for five minutes before the model has to poll them",
	"codex.long_agent_waits":  "let Codex wait two minutes for a sub-agent before the model has to poll it",
	"codex.poll_hint":         "tell the model once, after an empty poll, how to wait in one call",
	"codex.below_price_step":  "at max, have Codex compact before a prompt costs double",

	"claude.long_cache": "give Claude Code on an API key the one-hour cache while your history shows a gain",
	"claude.prune":      "at max, prune Claude Code's history in place of a summary",

	"history.prune":                    "prune at the standard level too",
	"history.compact_at_percent":       "how full the context must be for pruning on a warm cache; else 120,000 tokens, or 200,000 for Claude",
	"history.keep_threshold":           "the score, from 0 to 1, at which a result escapes pruning",
	"history.preserve_recent_messages": "how many of the latest messages are never pruned",
	"history.truncate_head_chars":      "how many characters of a pruned result stay",
	"history.min_reduction_ratio":      "the least share of the history that a pruning must remove; else 0.25, or 0.15 once the cache has gone",
	"history.max_state_tokens":         "the size of each request to Jev",
	"history.context_tokens":           "the size of the model's context; 0 to go by the model",
	"history.scorer":                   "what chooses the results to prune: local or jev",
	"history.jev_url":                  "Jev's address",
	"history.cache_lifetime":           "the pause after which the prompt cache counts as gone, such as 45m",

	"desktop.notifications": "let the tray show popups",
	"desktop.figure":        "show a figure beside the icon, on macOS",
	"desktop.theme":         "the windows' colours: system, light or dark",
	"desktop.scale":         "how large the windows are drawn on Linux, such as 2; 0 to follow the desktop",
	"updates.automatic":     "look for a new version once a day",

	"proxy.listen":              "the loopback address of 'everest proxy' and the tray's proxy",
	"proxy.standing":            "let the tray run a proxy at that address",
	"proxy.outbound_proxy":      "the proxy to go out through, when the environment names none",
	"proxy.extra_ca_files":      "PEM files whose CAs add to the system's",
	"proxy.upstreams.openai":    "where requests with an OpenAI key go",
	"proxy.upstreams.chatgpt":   "where requests with a ChatGPT login go",
	"proxy.upstreams.anthropic": "where requests for Anthropic's API go",
	"proxy.upstreams.google":    "where requests for Google's Gemini API go",

	"store.retention_days": "how long an original is kept after its last use",
	"store.max_megabytes":  "how much disk the originals may take",
}

func meaningOf(key string) string {
	if strings.HasPrefix(key, pricesPrefix) {
		return "dollars per million tokens"
	}
	return meanings[key]
}
