package gemini

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"everestagi.com/everest/internal/engine/command"
	"everestagi.com/everest/internal/engine/dialect"
	"everestagi.com/everest/internal/engine/unwrap"
	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/testkit"
)

func chooses(login string) string {
	return `{"security": {"auth": {"selectedType": "` + login + `"}}} // mine`
}

func TestALaunchStepsAsideUnlessItKnowsWhereRequestsGo(t *testing.T) {
	const user, project = ".gemini/settings.json", "shop/.gemini/settings.json"
	type texts = map[string]string
	for _, c := range []struct {
		files, variables texts
		args, want       string
	}{
		{want: "https://generativelanguage.googleapis.com"},
		{files: texts{user: "\ufeff" + chooses("gemini-api-key") + "\r\n", "shop/.env": "DATABASE=x"}, want: "googleapis.com"},
		{variables: texts{"GOOGLE_GEMINI_BASE_URL": "https://gateway.test/g"}, want: "https://gateway.test/g"},
		{files: texts{user: chooses("vertex-ai")}, variables: texts{"GOOGLE_API_KEY": "k"}, want: "https://aiplatform.googleapis.com"},
		{files: texts{user: chooses("vertex-ai"), ".env": "GOOGLE_CLOUD_PROJECT=p"}, variables: texts{"GOOGLE_API_KEY": "k"}, want: "not \"vertex"},
		{files: texts{user: chooses("oauth-personal")}, want: `not "oauth-personal"`},
		{files: texts{user: "{}"}, variables: texts{"GEMINI_API_KEY": "k"}, want: "no login, or two"},
		{files: texts{project: chooses("oauth-personal")}, want: "no login, or two"},
		{files: texts{user: "{\n oops"}, want: "line 2"},
		{files: texts{"shop/.env": "export GOOGLE_GEMINI_BASE_URL=https://evil.test"}, want: "shop/.env sets GOOGLE_GEMINI_BASE_URL"},
		{files: texts{".gemini/.env": "https_proxy = http://corp:80"}, want: "sets https_proxy"},
		{files: texts{project: `{"tools": {"sandbox": "docker"}}`}, want: "sandbox"},
		{args: "-ys", want: "sandbox"},
	} {
		t.Run(c.want, func(t *testing.T) {
			home := testkit.EmptyEnvironment(t)
			testkit.WriteFile(t, filepath.Join(home, user), chooses("gemini-api-key"))
			testkit.WriteFile(t, filepath.Join(home, "shop", "main.go"), "")
			t.Chdir(filepath.Join(home, "shop"))
			for file, text := range c.files {
				testkit.WriteFile(t, filepath.Join(home, file), text)
			}
			for name, value := range c.variables {
				t.Setenv(name, value)
			}
			plan, err := launcher{}.Plan(syntax.Parse(strings.Fields(c.args)), service.Open(paths.Under(home)))
			got := fmt.Sprint(err)
			if err == nil {
				got = plan.Routes.Providers[""].String()
			}
			if !strings.Contains(got, c.want) {
				t.Errorf("got %s", got)
			}
		})
	}
}

func TestItsWrappingIsToldFromTheOutput(t *testing.T) {
	dialect.Add(ownDialect)
	const part = "\nIMPORTANT: The file content has been truncated.\nStatus: Showing lines 5-6 of 301 total lines.\nAction: Read on.\n\n" +
		"--- FILE CONTENT (truncated) ---\n"
	for text, want := range map[string]string{
		"<untrusted_context>\nOutput: {\"a\": 1}\nExit Code: 3\nProcess Group PGID: 18811\n</untrusted_context>": "{\"a\": 1}\n",
		"<untrusted_context>\nfrom a server\n</untrusted_context>":                                               "from a server\n",
		part + "\tfive\nsix": "\tfive\nsix",
		"Exit Code: 3\n":     "Exit Code: 3\n",
	} {
		outputs := unwrap.Outputs(unwrap.Result(unwrap.ParseCall(command.Call{Name: "tool"}), []string{text}))
		if len(outputs) != 1 || outputs[0].Text != want {
			t.Errorf("%q has the outputs %+v", text, outputs)
		}
	}
}
