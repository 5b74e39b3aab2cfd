package launch

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"everestagi.com/everest/internal/agent/hooks"
)

// claudeSettings is what Claude Code's settings files add up to, as far as a launch depends on them.
type claudeSettings struct {
	env            map[string]string // these beat the process's own variables
	flag           gjson.Result      // the user's --settings
	flagDir        string            // the folder that its rules are relative to
	serversManaged bool              // an administrator has fixed the list of MCP servers
}

var claudeSystemDirs = []string{"/etc/claude-code", "/Library/Application Support/ClaudeCode"}

// networkVariables are those that say how the upstream is reached.
var networkVariables = []string{
	"HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy", "NO_PROXY", "no_proxy", "NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE",
}

func loadClaudeSettings(home, project string, line commandLine, interactive bool) (claudeSettings, error) {
	s := claudeSettings{env: map[string]string{}, flagDir: project}
	dir := hooks.ClaudeDir(home)
	state := peekJSON(filepath.Join(cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), home), ".claude.json"))
	s.merge(state)

	sources := "user,project,local"
	if f := line.last("--setting-sources", "--restricted"); f.name != "" {
		sources = f.value
	}
	for _, layer := range []struct{ source, file string }{
		{"user", filepath.Join(dir, "settings.json")},
		{"project", filepath.Join(project, ".claude", "settings.json")},
		{"local", filepath.Join(project, ".claude", "settings.local.json")},
	} {
		if !strings.Contains(sources, layer.source) {
			continue
		}
		settings, err := readSettings(layer.file)
		if err != nil {
			return s, err
		}
		// Claude Code asks before it follows a repository's settings, and the key must not go there first.
		if name := routingVariable(settings); name != "" && filepath.Dir(layer.file) != dir && interactive && !isTrusted(state, project) {
			return s, fmt.Errorf("%s sets %s, and you have not trusted this folder yet", layer.file, name)
		}
		s.merge(settings)
	}
	if err := s.readFlag(line.last("--settings").value); err != nil {
		return s, err
	}
	return s, s.readManaged(dir)
}

func readSettings(file string) (gjson.Result, error) {
	text, err := readText(file)
	if err != nil {
		return gjson.Result{}, err
	}
	return parseSettings(file, text)
}

func (s *claudeSettings) readFlag(value string) (err error) {
	if value == "" || strings.HasPrefix(strings.TrimSpace(value), "{") {
		s.flag, err = parseSettings("--settings", value)
	} else if info, missing := os.Stat(value); missing != nil || !info.Mode().IsRegular() {
		// A pipe can be read only once.
		err = errors.New("--settings names no plain file")
	} else if s.flag, err = readSettings(value); err == nil {
		s.flagDir, err = filepath.Abs(filepath.Dir(value))
	}
	s.merge(s.flag)
	return err
}

// readManaged fails if an administrator has fixed where requests go.
func (s *claudeSettings) readManaged(dir string) error {
	files := []string{filepath.Join(dir, "remote-settings.json")}
	for _, system := range claudeSystemDirs {
		more, _ := filepath.Glob(filepath.Join(system, "managed-settings.d", "*.json"))
		files = slices.Concat(files, []string{filepath.Join(system, "managed-settings.json")}, more)
		_, err := os.Stat(filepath.Join(system, "managed-mcp.json"))
		s.serversManaged = s.serversManaged || err == nil
	}
	for _, file := range files {
		settings, err := readSettings(file)
		if err != nil {
			return err
		} else if settings.Get("env." + claudeBaseURL).Exists() {
			return fmt.Errorf("%s sets %s", file, claudeBaseURL)
		}
		s.merge(settings)
	}
	return nil
}

func (s *claudeSettings) merge(settings gjson.Result) {
	for name, value := range settings.Get("env").Map() {
		s.env[name] = value.String()
	}
}

func routingVariable(settings gjson.Result) string {
	for _, name := range append([]string{claudeBaseURL}, networkVariables...) {
		if settings.Get("env." + name).Exists() {
			return name
		}
	}
	return ""
}

func isTrusted(state gjson.Result, project string) bool {
	projects := state.Get("projects").Map()
	return slices.ContainsFunc(upToRepository(project), func(folder string) bool { return projects[folder].Get("hasTrustDialogAccepted").Bool() })
}

func (s claudeSettings) getenv(name string) string {
	if value, ok := s.env[name]; ok {
		return value
	}
	return os.Getenv(name)
}

func (s claudeSettings) networkVariables() map[string]string {
	variables := map[string]string{}
	for _, name := range networkVariables {
		if value, ok := s.env[name]; ok {
			variables[name] = value
		}
	}
	return variables
}

func (s claudeSettings) obstacle() string {
	for _, cloud := range []string{"BEDROCK", "VERTEX", "FOUNDRY", "MANTLE", "ANTHROPIC_AWS", "ANTHROPIC_GOOGLE_CLOUD", "GATEWAY"} {
		if name := "CLAUDE_CODE_USE_" + cloud; isOn(s.getenv(name)) {
			return name + " chooses a provider that Everest cannot relay"
		}
	}
	for _, name := range []string{"CLAUDE_CODE_CLIENT_CERT", "ANTHROPIC_UNIX_SOCKET"} {
		if s.getenv(name) != "" {
			return name + " asks for a connection that Everest cannot make"
		}
	}
	return ""
}

// A rule's path that starts with one slash is relative to its settings file.
var fileRelativeRule = regexp.MustCompile(`^((?:Read|Edit|Write|Glob|NotebookEdit)\()(/[^/].*)$`)

// writeFlagFile writes the user's --settings, with further variables, to a private
// file. They may hold a key, which other users could read on a command line.
func (s claudeSettings) writeFlagFile(variables map[string]string) (path string, err error) {
	text := s.flag.Raw
	set := func(path, value string) {
		if err == nil {
			text, err = sjson.Set(text, path, value)
		}
	}
	for name, value := range variables {
		set("env."+name, value)
	}
	for _, list := range []string{"allow", "ask", "deny"} {
		for i, rule := range s.flag.Get("permissions." + list).Array() {
			if parts := fileRelativeRule.FindStringSubmatch(rule.Str); parts != nil {
				set(fmt.Sprintf("permissions.%s.%d", list, i), parts[1]+"/"+strings.TrimSuffix(s.flagDir, "/")+parts[2])
			}
		}
	}
	if err != nil {
		return "", err
	}
	file, err := os.CreateTemp("", "everest-settings-*.json")
	if err != nil {
		return "", err
	}
	_, err = file.WriteString(text)
	if err = errors.Join(err, file.Close()); err != nil {
		_ = os.Remove(file.Name())
	}
	return file.Name(), err
}
