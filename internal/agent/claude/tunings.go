package claude

import (
	"os"
	"slices"
	"time"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/agent/transcript"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/savings"
)

// The plugin sets these two in Claude Code's own process, so they reach an editor too, and neither is set where the plugin does not run.
var (
	longCache = agent.Tuning{
		Agent: ownDialect.Name, Setting: "CLAUDE_CODE_PROMPT_CACHE_TTL", Value: "1h",
		Reason: "your pauses of the last 30 days make the one-hour cache cheaper", Switch: "claude.long_cache",
	}
	earlyCompaction = agent.Tuning{
		Agent: ownDialect.Name, Setting: "CLAUDE_AUTOCOMPACT_PCT_OVERRIDE", Value: "0.1",
		Reason: "set for a moment, to start a pruning that is ready", Switch: "claude.prune",
	}
)

// isChosen reports whether the user or a policy has set any of some variables and settings.
func (c config) isChosen(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		return c.getenv(name) != "" || slices.ContainsFunc(c.all(), func(each layer) bool { return each.Get(name).Exists() })
	})
}

// wantsLongCache is for an API key alone. A plan has that cache already, and not every cloud offers it.
func (c config) wantsLongCache(env *service.Env, who login, project string) bool {
	if !env.Config.Claude.LongCache || who.plan != "" || c.userErr != nil || !agent.MayTune(env, ownDialect.Name, project) {
		return false
	}
	isChosen := c.isChosen(longCache.Setting, "promptCacheTtl", "ENABLE_PROMPT_CACHING_1H", "FORCE_PROMPT_CACHING_5M", "DISABLE_PROMPT_CACHING",
		"CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY")
	return !isChosen && longCachePays(env)
}

// longCachePays goes by the ledger, and by the transcripts of the sessions that Everest has not seen.
func longCachePays(env *service.Env) bool {
	choices, err := savings.RecentCacheChoices(env.Store)
	if err != nil {
		env.Log.Warn("the cache's lifetime is left to the agent", "cause", err)
		return false
	}
	isInLedger := func(conversation string) bool {
		if len(choices) == 0 {
			return false
		}
		seen, _ := env.Store.LastSeen(conversation) // at worst it counts twice
		return !seen.IsZero()
	}
	formats := transcript.Formats{transcripts}
	files, _ := formats.Files(transcripts.Folders(env.Layout.Home)[0]) // a new user has none
	return slices.Concat(choices, formats.CacheChoices(files, time.Now().Add(-savings.Habit), isInLedger)).Pays(env.Prices())
}

// hearsCompactions is false under a policy or an organisation's login. Claude Code then keeps that
// event from plugins, and would tell the model that a hook was skipped.
func (c config) hearsCompactions(who login) bool {
	return !who.mayBeAnOrganisations() && len(c.policy) == 0 && c.policyErr == nil
}

func prunes(env *service.Env) bool { return env.Config.Prunes() && env.Config.Claude.Prune }

// choosesItsWindow reports whether the user has said when to compact. A pruning then waits for that.
func (c config) choosesItsWindow() bool {
	return c.userErr != nil ||
		c.isChosen(earlyCompaction.Setting, "CLAUDE_CODE_AUTO_COMPACT_WINDOW", "autoCompactWindow", "DISABLE_AUTO_COMPACT", "DISABLE_COMPACT")
}

func tuningsNow(env *service.Env) (tunings []agent.Tuning) {
	project, _ := os.Getwd()
	config, who := loadConfig(env.Layout.Home, project, agent.CommandLine{}), readLogin(env.Layout.Home)
	if config.checkPluginsLoad(agent.CommandLine{}, env.Layout) != nil || !agent.MayTune(env, ownDialect.Name, project) {
		return nil
	}
	if config.wantsLongCache(env, who, project) {
		tunings = append(tunings, longCache)
	}
	if prunes(env) && config.hearsCompactions(who) && !config.choosesItsWindow() {
		tunings = append(tunings, earlyCompaction)
	}
	return tunings
}
