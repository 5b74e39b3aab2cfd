package claude

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/agent/settings"
)

// A policy is what an organisation has laid down for Claude Code, as far as this machine shows it.
// Claude Code lets one source win. Here a restriction in any of them counts.
type policy struct {
	sources []policySource
	// fixesServers is set if an administrator has fixed the list of MCP servers.
	fixesServers bool
}

type policySource struct {
	file     string
	settings gjson.Result
}

var (
	systemDirs = []string{"/etc/claude-code", "/Library/Application Support/ClaudeCode"}
	// On macOS, device management puts its profiles here, or in a folder below that has the user's name.
	managedPreferences = "/Library/Managed Preferences"
)

const (
	// cachedPolicy is Claude Code's copy of what its organisation's server last sent.
	cachedPolicy = "remote-settings.json"
	profileName  = "com.anthropic.claudecode.plist"
)

func loadPolicy(home string) (p policy, err error) {
	files := []string{filepath.Join(folder(home), cachedPolicy)}
	for _, system := range systemDirs {
		more, _ := filepath.Glob(filepath.Join(system, "managed-settings.d", "*.json"))
		files = slices.Concat(files, []string{filepath.Join(system, "managed-settings.json")}, more)
		_, err := os.Stat(filepath.Join(system, "managed-mcp.json"))
		p.fixesServers = p.fixesServers || err == nil
	}
	files = append(files, filepath.Join(managedPreferences, profileName), filepath.Join(managedPreferences, os.Getenv("USER"), profileName))
	for _, file := range files {
		read := readSettings
		if filepath.Base(file) == profileName {
			read = readProfile
		}
		parsed, err := read(file)
		if err != nil {
			return p, err
		}
		if len(parsed.Map()) > 0 {
			p.sources = append(p.sources, policySource{file, parsed})
		}
	}
	return p, nil
}

func readProfile(file string) (gjson.Result, error) {
	if _, err := os.Stat(file); os.IsNotExist(err) {
		return gjson.Result{}, nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	text, err := exec.CommandContext(ctx, "plutil", "-convert", "json", "-o", "-", file).Output()
	if err != nil {
		return gjson.Result{}, fmt.Errorf("%s cannot be read (%w)", file, err)
	}
	return settings.ParseJSON(file, string(text))
}

// sets finds a source that gives one of the keys any value but false.
func (p policy) sets(keys ...string) (file, key string, found bool) {
	for _, source := range p.sources {
		for _, key := range keys {
			if value := source.settings.Get(key); value.Type != gjson.Null && value.Type != gjson.False {
				return source.file, strings.TrimPrefix(key, "env."), true
			}
		}
	}
	return "", "", false
}

func (p policy) has(keys ...string) bool {
	_, _, found := p.sets(keys...)
	return found
}

// These fix where requests go, tie the login to an organisation, or bring in rules that Everest cannot see.
var keysAgainstAProxy = []string{
	"env." + baseURLVariable, "allowedProviders", "forceLoginOrgUUID", "forceLoginGatewayUrl", "forceRemoteSettingsRefresh", "policyHelper",
}

// checkProxyAllowed fails if Claude Code would refuse the proxy's address, or obey fewer rules behind it:
// with any base URL it neither fetches its organisation's policy nor applies the cached one.
func (c config) checkProxyAllowed() error {
	if file, key, found := c.policy.sets(keysAgainstAProxy...); found {
		return fmt.Errorf("%s sets %s", file, key)
	}
	for _, source := range c.policy.sources {
		if filepath.Base(source.file) == cachedPolicy {
			return fmt.Errorf("your organisation's policy, in %s, would not apply behind a proxy", source.file)
		}
	}
	if plan, found := c.organisationPlan(); found {
		return agent.Obstacle("your " + plan + " login may have an organisation's policy, which would not apply behind a proxy")
	}
	// No setting of ours beats a managed one.
	if file, key, found := c.policy.sets("env.NO_PROXY", "env.no_proxy"); found && agent.ProxiesLoopback(c.getenv) {
		return fmt.Errorf("%s sets %s without 127.0.0.1", file, key)
	}
	return nil
}

// organisationPlan looks in two places, since macOS keeps the login itself in the keychain.
func (c config) organisationPlan() (plan string, found bool) {
	login := settings.PeekJSON(filepath.Join(folder(c.home), ".credentials.json"))
	for _, kind := range []gjson.Result{c.state.Get("oauthAccount.organizationType"), login.Get("claudeAiOauth.subscriptionType")} {
		if plan := strings.TrimPrefix(kind.Str, "claude_"); plan == "team" || plan == "enterprise" {
			return plan, true
		}
	}
	return "", false
}

// allowsOurServer is false too where the server would start, but each of its tools would need a prompt.
func (p policy) allowsOurServer() bool {
	return !p.fixesServers && !p.locks("mcp") && !p.has("disableSideloadFlags", "allowedMcpServers", "allowManagedPermissionRulesOnly")
}

func (c config) allowsOurHooks() bool {
	disablesAll := func(layer gjson.Result) bool { return layer.Get("disableAllHooks").Bool() }
	return !c.policy.locks("hooks") && !c.policy.has("allowManagedHooksOnly") && !slices.ContainsFunc(c.layers, disablesAll)
}

// locks reports whether only plugins may add something of a kind.
func (p policy) locks(kind string) bool {
	return slices.ContainsFunc(p.sources, func(source policySource) bool {
		locked := source.settings.Get("strictPluginOnlyCustomization")
		return locked.Type == gjson.True || slices.ContainsFunc(locked.Array(), func(each gjson.Result) bool { return each.Str == kind })
	})
}
