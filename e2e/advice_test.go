package e2e

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"everestagi.com/everest/internal/advice"
	"everestagi.com/everest/internal/agent/agents"
	"everestagi.com/everest/internal/engine/dialect"
	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/replay"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/usage"
	"everestagi.com/everest/internal/testkit"
)

const (
	skillsPurpose = "Counts the made-up sheep"
	skillFile     = "---\nname: sheep\ndescription: " + skillsPurpose + "\n---\nCount them.\n"
	instruction   = "Run the tests quietly."
)

func switchesOf(name string) dialect.Switches {
	agent, _ := agents.Find(name)
	return agent.Dialect.Switches
}

// wantAdviceToWork takes each piece as its button does. The agent's request must then lose each mark, and gain any instruction.
func wantAdviceToWork(t *testing.T, u *user, agent string, request func() string, marks map[string]dialect.Switch) {
	before := request()
	wantContains(t, before, slices.Collect(maps.Keys(marks))...)

	env := service.Open(paths.Under(u.home))
	defer env.Close()
	var report usage.Report
	takesInstructions := agent != "opencode" // which has no file that is safe to add
	if takesInstructions {
		report.Advice = []usage.Advice{{Agent: agent, Instruction: instruction}}
	}
	for _, change := range marks {
		report.Advice = append(report.Advice, usage.Advice{Agent: agent, Changes: []dialect.Switch{change}})
	}
	for _, step := range advice.Steps(env, report, replay.Before{}) {
		if step.File != "" && !strings.HasPrefix(step.File, u.home) {
			t.Skipf("a variable of this machine leads to %s", step.File)
		}
		_, err := advice.Take(env.Layout, step, time.Now())
		must(t, err)
	}

	after := request()
	if takesInstructions {
		wantContains(t, after, instruction)
	}
	for mark := range marks {
		if strings.Contains(after, mark) {
			t.Errorf("the request still has %s", mark)
		}
	}
}

func TestClaudeCodeFollowsAdviceThatIsTaken(t *testing.T) {
	t.Parallel()
	const model = "claude-opus-5-6"
	u, switches := newClaudeUser(t), switchesOf("claude")
	u.write(".claude/skills/sheep/SKILL.md", skillFile)
	u.write(".claude.json", testkit.JSON(testkit.Object{"mcpServers": testkit.Object{"tickets": testkit.Object{"command": everest,
		"args": []string{"mcp"}}}}))
	u.write(".claude/settings.json", `{"effortLevel": "xhigh", "modelSettings": {"`+model+`": {"effortLevel": "xhigh"}}}`)
	wantAdviceToWork(t, u.user, "claude", func() string {
		u.bareClaude("--model", model)
		return u.model.LastTurn(t).Body.Raw
	}, map[string]dialect.Switch{
		"mcp__tickets__": switches.Server.For("tickets"), skillsPurpose: switches.Skill.For("sheep"),
		`"effort":"xhigh"`: switches.Effort.For(model), `"name":"ScheduleWakeup"`: switches.Tools["ScheduleWakeup"].For("ScheduleWakeup"),
	})
}

func TestCodexFollowsAdviceThatIsTaken(t *testing.T) {
	t.Parallel()
	u, switches := newCodexUser(t, apiKeyLogin), switchesOf("codex")
	u.write(".agents/skills/sheep/SKILL.md", skillFile)
	u.configure("openai_base_url = '" + u.base + "'\nmodel_reasoning_effort = 'xhigh'\nservice_tier = 'fast'\n" +
		"[mcp_servers.tickets]\ncommand = '" + everest + "'\nargs = ['mcp']\nrequired = true")
	wantAdviceToWork(t, u.user, "codex", func() string {
		u.succeed(u.command(u.binPath("codex"), "exec", "go"))
		turn := u.model.LastTurn(t)
		text := turn.Body.Raw
		for _, item := range turn.History {
			text += item.Raw
		}
		return text
	}, map[string]dialect.Switch{
		"tickets": switches.Server.For("tickets"), "sheep/SKILL.md": switches.Skill.For("sheep"), `"effort":"xhigh"`: *switches.Effort,
		`"service_tier":"priority"`: *switches.FastTier, `"name":"collaboration"`: *switches.Tools["collaboration"],
	})
}

func TestOpenCodeFollowsAdviceThatIsTaken(t *testing.T) {
	t.Parallel()
	u, marks := newOpenCodeUser(t), map[string]dialect.Switch{}
	for _, tool := range []string{"webfetch", "task", "todowrite", "skill"} {
		marks[`"name":"`+tool+`"`] = switchesOf("opencode").Tools[tool].For(tool)
	}
	wantAdviceToWork(t, u.user, "opencode", func() string {
		u.bareOpenCode()
		return u.model.LastTurn(t).Body.Raw
	}, marks)
}
