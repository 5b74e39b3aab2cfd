//go:build cgo

package symbols

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

func write(t *testing.T, folder, name, text string) {
	t.Helper()
	name = filepath.Join(folder, name)
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func ask(t *testing.T, p *Project, question string) string {
	tool, argument, _ := strings.Cut(question, " ")
	var answer string
	var err error
	switch tool {
	case "snippet":
		var s Snippet
		s, err = p.Snippet(t.Context(), argument)
		answer = fmt.Sprintf("%s %s:%d-%d", s.Name, s.File, s.StartLine, s.EndLine)
	case "trace":
		from, to, _ := strings.Cut(argument, " ")
		answer, err = p.Trace(t.Context(), from, to)
	case "impact":
		answer, err = p.Impact(t.Context(), argument)
	case "architecture":
		answer, err = p.Architecture(t.Context(), argument, 2500)
	}
	if err != nil {
		answer = strings.ReplaceAll(err.Error(), p.root, "ROOT")
	}
	return strings.TrimSuffix(answer, "\n")
}

// Each archive holds a small project. Its comment is a transcript: a question after "$ ", then the answer.
func TestLanguages(t *testing.T) {
	archives, _ := filepath.Glob("testdata/*.txtar")
	if len(archives) != 8 {
		t.Fatalf("found %d archives", len(archives))
	}
	for _, name := range archives {
		for ending, newline := range map[string]string{"LF": "\n", "CRLF": "\r\n"} {
			t.Run(filepath.Base(name)+"/"+ending, func(t *testing.T) {
				archive, err := txtar.ParseFile(name)
				if err != nil {
					t.Fatal(err)
				}
				folder := t.TempDir()
				for _, f := range archive.Files {
					write(t, folder, f.Name, strings.ReplaceAll(string(f.Data), "\n", newline))
				}
				p := open(t, folder)
				for _, exchange := range strings.Split("\n"+string(archive.Comment), "\n$ ")[1:] {
					question, want, _ := strings.Cut(strings.TrimSpace(exchange), "\n")
					if got := ask(t, p, question); got != want {
						t.Errorf("\n$ %s\n%s\nwant:\n%s", question, got, want)
					}
				}
			})
		}
	}
}
