package command

import (
	"fmt"
	"strings"
	"testing"
)

func outline(script Script) string {
	var steps []string
	for _, step := range script.Steps {
		text := []string{
			Run: "run", Read: "read", Data: "data", Search: "search", Diff: "diff", List: "list", Fetch: "fetch", Echo: "echo",
		}[step.Kind]
		if step.MaxLines > 0 {
			text += fmt.Sprint(step.MaxLines)
		}
		steps = append(steps, text)
	}
	return strings.Join(steps, " ")
}

var outlines = map[string]string{
	"go test ./... 2>&1 | tail -n 50":             "run50",
	"cd x && sed -n '10,29p;40p' a.go; make":      "read21 run",
	"nl -ba a.go | sed -n 1,80p":                  "read80",
	"head -20 a.go b.go":                          "read",
	"tail -n +5 a.go":                             "read",
	"sed -i s/a/b/ a.go":                          "run",
	"cat a.go | grep -n total":                    "search",
	"grep -n '' a.go":                             "read",
	"grep -v '^$' ci.log":                         "data",
	"cat Cargo.lock":                              "data",
	"cat tests/data.csv":                          "read",
	"rg -n -g '*.go' total . | head":              "search10",
	"rg --files":                                  "list",
	"git -C x diff && git status -s":              "diff list",
	"git show v1:src/a.go":                        "read",
	"cat > a.go <<EOF\nx\nEOF":                    "run",
	"cat a.json | jq .":                           "run",
	"timeout 5 cat a.go":                          "read",
	`docker exec app sh -c "cat /etc/app.conf"`:   "read",
	`find . -name '*.go' -exec cat {} \;`:         "list read",
	"for i in 1 2; do head -5 a.go; done":         "read",
	"while read -r l; do echo \"$l\"; done <a.c":  "read echo",
	"python3 - <<'E'\nprint(open('a').read())\nE": "read",
	"python3 train.py":                            "run",
}

func TestSteps(t *testing.T) {
	for text, want := range outlines {
		if got := outline(Parse(text)); got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestExtent(t *testing.T) {
	for text, want := range map[string][2]int{
		"make": {0, 0}, "head -20 a.go; make": {26, 0}, "make; head -20 a.go": {0, 26},
		"make; head -20 a.go; make": {500, 0}, "cat a.go; make": {500, 0}, "head -20 a.go & make": {500, 0},
	} {
		if head, tail := Parse(text).Extent(500, Read); [2]int{head, tail} != want {
			t.Errorf("%s: got %d and %d, want %v", text, head, tail, want)
		}
	}
}

func TestQuestion(t *testing.T) {
	for text, want := range map[string]string{
		"\n# compress: why?\r\nmake": "why?", "make\n# compress: why?": "", "# compress: a\n# compress: b\nmake": "",
		"# compress: " + strings.Repeat("é", 1000) + "\nmake": strings.Repeat("é", 1000), "# compress: " + strings.Repeat("é", 1001) + "\nmake": "",
	} {
		if got := Parse(text); got.Question != want || got.Raw || outline(got) != "run" {
			t.Errorf("%.40q: %.40q", text, got.Question)
		}
	}
}

func TestDeepNestingDoesNotCrash(t *testing.T) {
	for _, text := range []string{
		strings.Repeat("(", 120_000), strings.Repeat("(", maxBrackets), strings.Repeat("{ ", 60_000), strings.Repeat("a|", 60_000) + "a",
	} {
		if len(Parse(text).Steps) == 0 {
			t.Errorf("%.10s: no steps", text)
		}
	}
}

func FuzzParse(f *testing.F) {
	for text := range outlines {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if head, tail := Parse(text).Extent(100, Read); head < 0 || tail < 0 || head+tail > 100 {
			t.Fatalf("%d and %d of 100 lines", head, tail)
		}
	})
}
