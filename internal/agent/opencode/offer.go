package opencode

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/agent/settings"
)

// An administrator's settings are in these folders, or on a Mac in a profile.
var managedDirs = []string{"/etc/opencode", "/Library/Application Support/opencode"}

func offer(client agent.ServerClient) agent.Offer {
	c, err := loadConfig(client.Home, client.Project)
	return agent.Offer{CodeTools: err == nil && c.readsFreely(client.Project), Directive: agent.ShellDirective}
}

// readsFreely is false if any rule or plugin might keep one of OpenCode's agents from reading some file.
func (c config) readsFreely(project string) bool {
	profiles, err := settings.ReadProfiles("ai.opencode.managed")
	logins := c.peek("XDG_DATA_HOME", ".local/share", "auth.json").Map()
	if err != nil || len(profiles) > 0 || hasRemoteConfig(logins) || !allowsReading(gjson.Parse(os.Getenv("OPENCODE_PERMISSION"))) {
		return false
	}
	for _, each := range c.layers {
		holders := slices.Concat([]gjson.Result{each.Result}, each.Get("agent.@values").Array(), each.Get("mode.@values").Array())
		restricts := func(holder gjson.Result) bool {
			return !allowsReading(holder.Get("permission")) || !allowsReading(holder.Get("tools"))
		}
		isOthers := func(plugin gjson.Result) bool { return path.Base(plugin.Str) != finderName }
		if slices.ContainsFunc(holders, restricts) || slices.ContainsFunc(each.Get("plugin").Array(), isOthers) {
			return false
		}
	}
	folders := slices.Clone(managedDirs)
	for _, file := range configFiles(c.home, project) {
		if dir := filepath.Dir(file); !slices.Contains(folders, dir) && !slices.Contains(settings.UpToRepository(project), dir) {
			folders = append(folders, dir)
		}
	}
	return !slices.ContainsFunc(folders, hasRulesInFiles)
}

// allowsReading takes a table of permissions, or of tools. The last entry that matches counts.
func allowsReading(table gjson.Result) bool {
	isAllowed := func(value gjson.Result) bool { return value.Str == "allow" || value.Type == gjson.True }
	if !table.IsObject() {
		return !table.Exists() || isAllowed(table)
	}
	allowed := true
	for tool, rules := range table.ForEach {
		if isAboutReading, _ := path.Match(tool.Str, "read"); !isAboutReading {
			continue
		}
		if !rules.IsObject() {
			allowed = isAllowed(rules)
			continue
		}
		for pattern, rule := range rules.ForEach {
			allowed = isAllowed(rule) && (allowed || pattern.Str == "*")
		}
	}
	return allowed
}

// In an agent's Markdown file, as in "  read: deny", `  "*": ask` and "permission: ask".
var ruleOnReading = regexp.MustCompile(`(?m)^\s*["']?(read|[\w]*\*)["']?\s*:|^(permission|tools):[ \t]*\S`)

// hasRulesInFiles looks in a folder of settings for what is in no layer: managed settings, plugins, and agents in Markdown.
func hasRulesInFiles(dir string) (found bool) {
	if _, err := os.Stat(dir); err == nil && slices.Contains(managedDirs, dir) {
		return true
	}
	for _, kind := range []string{"agent", "agents", "mode", "modes", "plugin", "plugins"} {
		_ = fs.WalkDir(os.DirFS(filepath.Join(dir, kind)), ".", func(name string, _ fs.DirEntry, _ error) error {
			text, _ := settings.ReadText(filepath.Join(dir, kind, name)) // a folder has none
			isPlugin := strings.HasPrefix(kind, "plugin") && text != "" && !(hooks{}).IsWired([]byte(text))
			found = found || isPlugin || filepath.Ext(name) == ".md" && ruleOnReading.MatchString(text)
			return nil
		})
	}
	return found
}
