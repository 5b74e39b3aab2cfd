package opencode

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/testkit"
)

// user gives the Everest of a user with one file, and that user's project.
func user(t *testing.T, file, text string) (env *service.Env, project string) {
	home := testkit.EmptyEnvironment(t)
	project = filepath.Join(home, "shop")
	testkit.WriteFile(t, filepath.Join(project, ".git", "HEAD"), "")
	testkit.WriteFile(t, filepath.Join(home, file), text)
	env = service.Open(paths.Under(home))
	t.Cleanup(env.Close)
	return env, project
}

func TestALaunchOverridesTheAddressAndAllowsOnlyItsProjectsOriginals(t *testing.T) {
	env, project := user(t, "shop/opencode.jsonc", `{ // mine
		"model": "corp/m", "permission": {"external_directory": "deny"},
		"provider": {"corp": {"npm": "@ai-sdk/anthropic", "options": {"baseURL": "https://corp.test/v1"}}, "aws": {"npm": "@ai-sdk/amazon-bedrock"}},
	}`)
	plan, err := launcher{}.Plan(syntax.Parse([]string{"run", "--dir", project}), env)
	if err != nil {
		t.Fatal(err)
	}
	start, err := plan.Prepare(agent.Site{Origin: "ORIGIN"})
	content := gjson.Parse(start.Variables[contentVariable])
	mount := strings.TrimPrefix(content.Get("provider.corp.options.baseURL").Str, "ORIGIN")
	if err != nil || plan.Routes.Providers[mount].String() != "https://corp.test/v1" || content.Get("provider.aws").Exists() {
		t.Errorf("%s, %v", content.Raw, err)
	}
	rules, shelf := content.Get("permission.external_directory").Map(), env.Store.ShelfOf(project).Folder
	if rules["*"].Str != "deny" || rules[shelf+"/*"].Str != "allow" || strings.Contains(content.Raw, env.Store.CommonShelf().Folder+"/*") {
		t.Errorf("it may read %v", rules)
	}
}

func TestTheCodeToolsNeedAnAgentThatReadsFreely(t *testing.T) {
	const config = "shop/opencode.json"
	for _, c := range []struct {
		file, text string
		want       bool
	}{
		{config, `{"permission": {"bash": "ask", "edit": "deny"}}`, true},
		{config, `{"permission": {"*": "ask", "read": "allow"}}`, true},
		{config, `{"permission": {"read": "allow", "*": "ask"}}`, false},
		{config, `{"permission": {"read": {"*": "allow", "*secrets/*": "deny"}}}`, false},
		{config, `{"agent": {"review": {"tools": {"read": false}}}}`, false},
		{config, `{"plugin": ["a-guard"]}`, false},
		{config, `{"cut`, false},
		{"shop/.opencode/agents/review.md", "---\r\npermission:\r\n  read: deny\r\n---", false},
		{"shop/.opencode/agents/review.md", "---\npermission:\n  edit: deny\n---", true},
		{".config/opencode/plugins/guard.js", "export const Guard = 1", false},
		{".config/opencode/plugins/everest.js", string(pluginSource), true},
	} {
		env, project := user(t, c.file, c.text)
		if got := offer(agent.ServerClient{Home: env.Layout.Home, Project: project}).CodeTools; got != c.want {
			t.Errorf("%s with %.80s: %v", c.file, c.text, got)
		}
	}
}
