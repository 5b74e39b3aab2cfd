package claude

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/host/process"
	"everestagi.com/everest/internal/host/safefile"
	"everestagi.com/everest/internal/service"
)

// This file tells whether Claude Code will load the plugin. Where it will not, it is not asked to: it would tell the model of the failure.

// oldestVersion is the oldest that is known to have every event and call that the plugin uses.
const oldestVersion = "2.1.340"

func (c config) checkPluginsLoad(line agent.CommandLine, layout paths.Layout) error {
	if flag, found := line.Last("--bare", "--safe-mode"); found {
		return agent.Obstacle(flag.Name + " switches plugins off")
	}
	// The list of marketplaces is not applied to a plugin's folder, but it says that the organisation chooses the plugins.
	policy := c.policy.setting("allowManagedHooksOnly", "allowManagedModsOnly", "strictKnownMarketplaces")
	return cmp.Or(policy, c.all().setting("disableAllHooks"), c.checkVendorsSwitch(), checkVersion(line.Program, layout))
}

// checkVendorsSwitch goes by Claude Code's copy of its feature flags, which it ignores where it does not fetch them.
func (c config) checkVendorsSwitch() error {
	isSet := func(name string) bool { return c.getenv(name) != "" }
	if slices.ContainsFunc([]string{"DISABLE_TELEMETRY", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"}, isSet) {
		return nil
	}
	if readState(c.home).Get("cachedGrowthBookFeatures.tengu_plugin_hooks_modules").Type == gjson.False {
		return agent.Obstacle("Anthropic has switched plugins with function hooks off for now")
	}
	return nil
}

func (c config) checkWiredPlugin(layout paths.Layout) error {
	isEnabled := false
	for _, each := range c.all() {
		if value := each.Get(enabledSection).Map()[pluginID]; value.Exists() {
			isEnabled = value.Bool()
		}
	}
	if _, err := os.Stat(wiredPlugin(layout)); err != nil || !isEnabled {
		return agent.Obstacle("its plugin " + pluginID + " is disabled, or is not installed in full; run: everest hooks wire claude")
	}
	return nil
}

// pluginObstacle adds what only the last launch could show to what the settings do.
func pluginObstacle(env *service.Env, isWired bool) error {
	config := loadConfig(env.Layout.Home, env.Layout.Home, agent.CommandLine{})
	if isWired {
		return cmp.Or(config.checkPluginsLoad(agent.CommandLine{}, env.Layout), config.checkWiredPlugin(env.Layout))
	}
	const startTime = time.Minute
	awaited := safefile.ReadJSON[awaitedPlugin](awaitedFile(env.Layout))
	if awaited.Launcher != 0 && (!process.IsAlive(awaited.Launcher) || time.Since(awaited.Since) > startTime) {
		return agent.Obstacle(`it did not load Everest's plugin at its last start ("claude plugin test" may say why)`)
	}
	return nil
}

// A launch leaves this record, and the plugin's helper removes it. Claude Code gives no other sign of a plugin that it has passed over.
type awaitedPlugin struct {
	Launcher int       `json:"launcher"`
	Since    time.Time `json:"since"`
}

func awaitedFile(layout paths.Layout) string {
	return filepath.Join(layout.Plugins(), "claude-awaited.json")
}

func awaitPlugin(layout paths.Layout) {
	record, _ := json.Marshal(awaitedPlugin{Launcher: os.Getpid(), Since: time.Now()})
	_ = safefile.WriteUnsynced(awaitedFile(layout), record, safefile.PrivateFile) // without it, status only knows less
}

var requirement = agent.Requirement{
	Title: "Claude Code", Version: oldestVersion, Remedy: "claude update",
	Args: []string{"--version"}, Line: regexp.MustCompile(`(?m)^(\d+\.\d+\.\d+) \(Claude Code\)`),
}

func checkVersion(program string, layout paths.Layout) error {
	_, err := requirement.Check(cmp.Or(program, "claude"), layout)
	return err
}
