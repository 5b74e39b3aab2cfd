package claude

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/agent/settings"
)

// config is Claude Code's settings, as far as this machine shows them.
// Claude Code lets one layer win. Here a restriction in any of them counts.
type config struct {
	home string
	// user has the user's file and --settings, project the repository's files, and policy what an organisation has laid down.
	user, project, policy layers
	// userErr and policyErr are set if a layer could not be read, so that it may hold anything.
	userErr, policyErr error
}

type layer struct {
	source string
	gjson.Result
}

type layers []layer

// systemDirs is a variable for the tests.
var systemDirs = []string{"/etc/claude-code", "/Library/Application Support/ClaudeCode"}

func loadConfig(home, project string, line agent.CommandLine) config {
	c := config{home: home}
	c.userErr = errors.Join(c.user.add(filepath.Join(folder(home), "settings.json")), c.user.add(line.Value("--settings")))
	for _, dir := range slices.Compact([]string{project, settings.MainCheckout(project)}) {
		for _, name := range []string{"settings.json", "settings.local.json"} {
			if filepath.Join(dir, ".claude") != folder(home) {
				c.userErr = errors.Join(c.userErr, c.project.add(filepath.Join(dir, ".claude", name)))
			}
		}
	}
	c.policyErr = c.readPolicy(line)
	return c
}

func (c *config) readPolicy(line agent.CommandLine) error {
	// The first is Claude Code's copy of what its organisation's server last sent.
	sources := []string{filepath.Join(folder(c.home), "remote-settings.json"), line.Value("--managed-settings")}
	for _, system := range systemDirs {
		more, _ := filepath.Glob(filepath.Join(system, "managed-settings.d", "*.json"))
		sources = slices.Concat(sources, []string{filepath.Join(system, "managed-settings.json")}, more)
	}
	profiles, err := settings.ReadProfiles("com.anthropic.claudecode")
	for file, profile := range profiles {
		c.policy = append(c.policy, layer{file, gjson.Parse(settings.EncodeJSON(profile))})
	}
	for _, source := range sources {
		err = errors.Join(err, c.policy.add(source))
	}
	return err
}

// add takes a file's name, or JSON from the command line.
func (l *layers) add(source string) (err error) {
	text := source
	switch info, statErr := os.Stat(source); {
	case strings.HasPrefix(strings.TrimSpace(source), "{"):
		source = "the command line"
	case statErr == nil && !info.Mode().IsRegular(): // a pipe can be read only once, and Claude Code must read it too
		return errors.New(source + " is no plain file")
	default:
		text, err = settings.ReadText(source)
	}
	parsed, parseErr := settings.ParseJSON(source, text)
	if len(parsed.Map()) > 0 {
		*l = append(*l, layer{source, parsed})
	}
	return cmp.Or(err, parseErr)
}

func (c config) all() layers { return slices.Concat(c.user, c.project, c.policy) }

// setting gives an Obstacle that names a layer in which one of the keys has any value but false, or nil.
func (l layers) setting(keys ...string) error {
	for _, each := range l {
		for _, key := range keys {
			if value := each.Get(key); value.Type != gjson.Null && value.Type != gjson.False {
				return agent.Obstacle(each.source + " sets " + key)
			}
		}
	}
	return nil
}

// getenv gives a variable as Claude Code has it: its settings beat the process's own.
func (c config) getenv(name string) string {
	for _, each := range slices.Backward(c.all()) {
		if value := each.Get("env." + name); value.Exists() {
			return value.String()
		}
	}
	return os.Getenv(name)
}

func (c config) suggestsPrompts() bool {
	isOff := func(each layer) bool { return each.Get("promptSuggestionEnabled").Type == gjson.False }
	return !slices.ContainsFunc(c.all(), isOff) && !slices.Contains([]string{"false", "0"}, c.getenv("CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION"))
}

// readState reads .claude.json, which Claude Code keeps for itself.
func readState(home string) gjson.Result {
	return settings.PeekJSON(filepath.Join(cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), home), ".claude.json"))
}

// A login is who a session works as.
type login struct {
	// plan is such as "max" or "team". It is empty for a key, and unknownPlan for a token in a variable.
	plan string
	// account is the vendor's id for whoever has the plan's limits.
	account string
}

const unknownPlan = "unknown"

// readLogin looks in two files, since macOS keeps the login itself in the keychain.
func readLogin(home string) login {
	isSet := func(name string) bool { return os.Getenv(name) != "" }
	switch {
	case slices.ContainsFunc([]string{"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX"}, isSet):
		return login{}
	case isSet("CLAUDE_CODE_OAUTH_TOKEN"):
		return login{plan: unknownPlan}
	}
	account := readState(home).Get("oauthAccount")
	plan, isPlan := strings.CutPrefix(account.Get("organizationType").Str, "claude_")
	if !isPlan {
		plan = settings.PeekJSON(filepath.Join(folder(home), ".credentials.json")).Get("claudeAiOauth.subscriptionType").Str
	}
	return login{plan: plan, account: account.Get("organizationUuid").Str}
}

func (l login) mayBeAnOrganisations() bool {
	return l.plan != "" && l.plan != "pro" && l.plan != "max"
}
