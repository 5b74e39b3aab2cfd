package mcp

import (
	"fmt"
	"strings"
	"testing"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/agent/codex"
	"everestagi.com/everest/internal/state/config"
	"everestagi.com/everest/internal/testkit"
	"everestagi.com/everest/internal/text/tokens"
)

func TestTheServerAddsUnder500Tokens(t *testing.T) {
	// The wordiest of the forms in which each API declares a tool.
	for api, form := range map[string]string{
		"Messages":         `{"name":"mcp__everest__%s","description":%q,"input_schema":%s},`,
		"Chat Completions": `{"type":"function","function":{"name":"everest_%s","description":%q,"parameters":%s}},`,
		"Responses":        `{"type":"function","name":"%s","description":%q,"strict":false,"parameters":%s},`,
	} {
		request := instructionsFor(agent.Offer{CodeTools: true, Directive: agent.ShellDirective})
		for _, tool := range listed(config.Default()) {
			request += fmt.Sprintf(form, tool.name, tool.description, tool.schema())
		}
		count, reported := tokens.Count(request), AddedTokens(config.Default())
		t.Logf("%s: %d tokens, reported as %d", api, count, reported)
		if count > 430 || reported < count*9/10 || reported > count*11/10 {
			t.Errorf("%s: %d tokens, reported as %d; an agent needs 70 of the 500 for its own wrapping", api, count, reported)
		}
	}
}

func TestTheInstructionsSurviveCodexsCut(t *testing.T) {
	instructions := instructionsFor(codex.Agent.Offer(agent.ServerClient{Home: testkit.EmptyEnvironment(t)}))
	for _, lesson := range []string{"// compress: QUESTION", "// compress: raw", "code_snippet"} {
		if !strings.Contains(instructions[:min(250, len(instructions))], lesson) {
			t.Errorf("the first 250 characters lack %q", lesson)
		}
	}
}
