package wire

import (
	"net/http"
	"testing"
)

func TestAProjectIsFoundInTheAgentsOwnWords(t *testing.T) {
	codex := http.Header{"Originator": {"codex_vscode"}}
	claude := http.Header{"User-Agent": {"claude-cli/2.1"}}
	for _, c := range []struct {
		header     http.Header
		text, want string
	}{
		{codex, `<environment_context>\n  <cwd>/src/caf\u00e9</cwd>`, "/src/café"},
		{claude, ` - Primary working directory: /src/my shop\n - Platform: linux`, "/src/my shop"},
		{claude, `Primary working directory: unknown\n`, ""},
		{http.Header{}, `<environment_context>\n  <cwd>/src</cwd>`, ""},
	} {
		request, err := Responses{}.Parse(Head{Header: c.header}, []byte(`{"input":[{"role":"user","content":"`+c.text+`"}]}`))
		if err != nil || request.Project != c.want {
			t.Errorf("%s gave %q: %v", c.text, request.Project, err)
		}
	}
}
