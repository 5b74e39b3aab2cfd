package claude

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/agent/settings"
)

// config is what Claude Code's settings files add up to, as far as a launch depends on them.
type config struct {
	env            map[string]string // these beat the process's own variables
	flag           gjson.Result      // the user's --settings
	flagDir        string            // the folder that its rules are relative to
	serversManaged bool              // an administrator has fixed the list of MCP servers
}

var systemDirs = []string{"/etc/claude-code", "/Library/Application Support/ClaudeCode"}

// networkVariables are those that say how the upstream is reached.
var networkVariables = []string{
	"HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy", "NO_PROXY", "no_proxy",
	"NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE",
}

func loadConfig(home, project string, line agent.CommandLine, interactive bool) (config, error) {
	c := config{env: map[string]string{}, flagDir: project}
	dir := folder(home)
	state := settings.PeekJSON(filepath.Join(cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), home), ".claude.json"))
	c.merge(state)

	sources := "user,project,local"
	if flag, found := line.Last("--setting-sources", "--restricted"); found {
		sources = flag.Value
	}
	for _, layer := range []struct{ source, file string }{
		{"user", filepath.Join(dir, "settings.json")},
		{"project", filepath.Join(project, ".claude", "settings.json")},
		{"local", filepath.Join(project, ".claude", "settings.local.json")},
	} {
		if !strings.Contains(sources, layer.source) {
			continue
		}
		parsed, err := readSettings(layer.file)
		if err != nil {
			return c, err
		}
		// Claude Code asks before it follows a repository's settings, so the proxy must not send the user's key to their address sooner.
		awaitsTrust := filepath.Dir(layer.file) != dir && interactive && !isTrusted(state, project)
		if name, found := routingVariable(parsed); found && awaitsTrust {
			return c, fmt.Errorf("%s sets %s, and you have not trusted this folder yet", layer.file, name)
		}
		c.merge(parsed)
	}
	if err := c.readFlag(line.Value("--settings")); err != nil {
		return c, err
	}
	return c, c.readManaged(dir)
}

func readSettings(file string) (gjson.Result, error) {
	text, err := settings.ReadText(file)
	if err != nil {
		return gjson.Result{}, err
	}
	return settings.ParseJSON(file, text)
}

// readFlag reads the value of --settings, which is JSON or a file's name.
func (c *config) readFlag(value string) (err error) {
	if value == "" || strings.HasPrefix(strings.TrimSpace(value), "{") {
		c.flag, err = settings.ParseJSON("--settings", value)
		c.merge(c.flag)
		return err
	}
	// A pipe can be read only once, and Claude Code must read it too.
	if info, err := os.Stat(value); err != nil || !info.Mode().IsRegular() {
		return errors.New("--settings names no plain file")
	}
	c.flag, err = readSettings(value)
	if err != nil {
		return err
	}
	c.merge(c.flag)
	c.flagDir, err = filepath.Abs(filepath.Dir(value))
	return err
}

// readManaged fails if an administrator has fixed where requests go.
func (c *config) readManaged(dir string) error {
	files := []string{filepath.Join(dir, "remote-settings.json")}
	for _, system := range systemDirs {
		more, _ := filepath.Glob(filepath.Join(system, "managed-settings.d", "*.json"))
		files = slices.Concat(files, []string{filepath.Join(system, "managed-settings.json")}, more)
		_, err := os.Stat(filepath.Join(system, "managed-mcp.json"))
		c.serversManaged = c.serversManaged || err == nil
	}
	for _, file := range files {
		parsed, err := readSettings(file)
		if err != nil {
			return err
		}
		if parsed.Get("env." + baseURLVariable).Exists() {
			return fmt.Errorf("%s sets %s", file, baseURLVariable)
		}
		c.merge(parsed)
	}
	return nil
}

func (c *config) merge(parsed gjson.Result) {
	for name, value := range parsed.Get("env").Map() {
		c.env[name] = value.String()
	}
}

// routingVariable finds a variable that changes where requests go.
func routingVariable(parsed gjson.Result) (name string, found bool) {
	for _, name := range append([]string{baseURLVariable}, networkVariables...) {
		if parsed.Get("env." + name).Exists() {
			return name, true
		}
	}
	return "", false
}

func isTrusted(state gjson.Result, project string) bool {
	projects := state.Get("projects").Map()
	return slices.ContainsFunc(settings.UpToRepository(project), func(dir string) bool {
		return projects[dir].Get("hasTrustDialogAccepted").Bool()
	})
}

func (c config) getenv(name string) string {
	if value, ok := c.env[name]; ok {
		return value
	}
	return os.Getenv(name)
}

func (c config) networkVariables() map[string]string {
	variables := map[string]string{}
	for _, name := range networkVariables {
		if value, ok := c.env[name]; ok {
			variables[name] = value
		}
	}
	return variables
}

// checkProvider fails if Claude Code would reach its model in a way that the proxy cannot.
func (c config) checkProvider() error {
	for _, cloud := range []string{"BEDROCK", "VERTEX", "FOUNDRY", "MANTLE", "ANTHROPIC_AWS", "ANTHROPIC_GOOGLE_CLOUD", "GATEWAY"} {
		if name := "CLAUDE_CODE_USE_" + cloud; settings.IsOn(c.getenv(name)) {
			return agent.Obstacle(name + " chooses a provider that Everest cannot relay")
		}
	}
	for _, name := range []string{"CLAUDE_CODE_CLIENT_CERT", "ANTHROPIC_UNIX_SOCKET"} {
		if c.getenv(name) != "" {
			return agent.Obstacle(name + " asks for a connection that Everest cannot make")
		}
	}
	return nil
}

// A rule's path that starts with one slash is relative to its settings file.
var fileRelativeRule = regexp.MustCompile(`^((?:Read|Edit|Write|Glob|NotebookEdit)\()(/[^/].*)$`)

// flagWith gives the user's --settings with further variables, for a file in another folder.
func (c config) flagWith(variables map[string]string) (merged string, err error) {
	text := c.flag.Raw
	set := func(path, value string) {
		if err == nil {
			text, err = sjson.Set(text, path, value)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		set("env."+name, variables[name])
	}
	for _, list := range []string{"allow", "ask", "deny"} {
		for i, rule := range c.flag.Get("permissions." + list).Array() {
			if parts := fileRelativeRule.FindStringSubmatch(rule.Str); parts != nil {
				set(fmt.Sprintf("permissions.%s.%d", list, i), parts[1]+"/"+strings.TrimSuffix(c.flagDir, "/")+parts[2])
			}
		}
	}
	return text, err
}
