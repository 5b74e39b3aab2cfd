package command

import (
	"strings"
	"testing"
)

func TestInvocationsAreNamedWithoutTheirOperands(t *testing.T) {
	for text, want := range map[string]string{
		"":                    "",
		"A=1":                 "",
		"timeout 5":           "timeout",
		"cat secret":          "cat",
		"echo 'never closed":  "echo",
		"git -C ~/src/x show": "git show",
		"cd x && A=1 timeout -k 5 60s env B=2 cargo test --all parse 2>&1 | tail": "cd, cargo test, tail",
		`bash -lc 'npm run build; gh pr view 12'`:                                 "npm run build, gh pr view",
		"/usr/bin/python3 -m pytest -q; ./gradlew test":                           "python3 -m pytest, gradlew test",
	} {
		var names []string
		for _, invocation := range Invocations(text) {
			names = append(names, invocation.Name())
		}
		if got := strings.Join(names, ", "); got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}
