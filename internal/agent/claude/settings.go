package claude

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/agent/settings"
	"everestagi.com/everest/internal/host/outbound"
)

// config is what Claude Code's settings files add up to, as far as a launch depends on them.
type config struct {
	home    string
	project string
	line    agent.CommandLine
	state   gjson.Result      // .claude.json
	layers  []gjson.Result    // every file that applies
	env     map[string]string // these beat the process's own variables
	flag    gjson.Result      // the user's --settings
	flagDir string            // the folder that its rules are relative to
	wired   bool              // a file that applies has Everest's hooks
	policy  policy
}

// networkVariables are those that say how the upstream is reached.
var networkVariables = slices.Concat(outbound.ProxyVariables, []string{"NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE"})

func loadConfig(home, project string, line agent.CommandLine) (c config, err error) {
	c = config{home: home, project: project, line: line, env: map[string]string{}, flagDir: project}
	c.state = settings.PeekJSON(filepath.Join(cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), home), ".claude.json"))
	c.merge(c.state)
	if err := c.readFiles(project, line); err != nil {
		return c, err
	}
	if err := c.readFlag(line.Value("--settings")); err != nil {
		return c, err
	}
	c.policy, err = loadPolicy(home)
	for _, source := range c.policy.sources {
		c.merge(source.settings)
	}
	return c, err
}

// readFiles reads the user's and the project's settings, the weakest first.
func (c *config) readFiles(project string, line agent.CommandLine) error {
	sources := "user,project,local"
	if flag, found := line.Last("--setting-sources"); found {
		sources = flag.Value
	}
	if isRestricted(line) {
		sources = ""
	}
	dir := folder(c.home)
	interactive := launcher{}.Purpose(line).Interactive
	for _, layer := range []struct{ source, file string }{
		{"user", filepath.Join(dir, "settings.json")},
		{"project", filepath.Join(project, ".claude", "settings.json")},
		{"local", filepath.Join(project, ".claude", "settings.local.json")},
		{"local", filepath.Join(localSettingsRoot(c.home, project), ".claude", "settings.local.json")},
	} {
		if !strings.Contains(sources, layer.source) {
			continue
		}
		parsed, err := readSettings(layer.file)
		if err != nil {
			return err
		}
		// Claude Code asks before it follows a repository's settings, so the proxy must not send the user's key to their address sooner.
		name, found := routingVariable(parsed)
		if found && filepath.Dir(layer.file) != dir && interactive && !c.isTrusted(project) {
			return fmt.Errorf("%s sets %s, and you have not trusted this folder yet", layer.file, name)
		}
		c.merge(parsed)
	}
	return nil
}

// localSettingsRoot gives the root of a project's repository, or of the main checkout if that is a worktree.
// Outside a repository, and in one that is the user's home, it gives the project.
func localSettingsRoot(home, project string) string {
	folders := settings.UpToRepository(project)
	root := folders[len(folders)-1]
	if _, err := os.Lstat(filepath.Join(root, ".git")); err != nil || root == home {
		return project
	}
	// A worktree's .git is a file such as "gitdir: /src/shop/.git/worktrees/fix".
	link, _ := settings.ReadText(filepath.Join(root, ".git"))
	main, _, isWorktree := strings.Cut(strings.TrimPrefix(link, "gitdir: "), "/.git/worktrees/")
	switch {
	case !isWorktree:
		return root
	case filepath.IsAbs(main):
		return main
	}
	return filepath.Join(root, main)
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
	if isInline(value) {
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

func isInline(value string) bool {
	return value == "" || strings.HasPrefix(strings.TrimSpace(value), "{")
}

func (c *config) merge(parsed gjson.Result) {
	c.layers = append(c.layers, parsed)
	c.wired = c.wired || strings.Contains(parsed.Get(postToolUse.String()).Raw, hookCall)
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

func (c config) isTrusted(project string) bool {
	projects := c.state.Get("projects").Map()
	return slices.ContainsFunc(append(settings.UpToRepository(project), localSettingsRoot(c.home, project)), func(dir string) bool {
		return projects[dir].Get("hasTrustDialogAccepted").Bool()
	})
}

// contested gives those of some variables that a settings file would override. Only --settings beats such a file.
func (c config) contested(variables map[string]string) map[string]string {
	contested := map[string]string{}
	for name, value := range variables {
		if inFile, isSet := c.env[name]; isSet && inFile != value {
			contested[name] = value
		}
	}
	return contested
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
