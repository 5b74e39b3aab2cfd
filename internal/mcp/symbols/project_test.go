//go:build cgo

package symbols

import (
	"encoding/binary"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"golang.org/x/sys/unix"

	"everestagi.com/everest/internal/text/tokens"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestIgnoredFilesAreSkipped(t *testing.T) {
	repository := t.TempDir()
	for name, text := range map[string]string{
		".git/info/exclude":      "scratch.py\n",
		".gitignore":             "\ufeff# built\r\n*_gen.py\r\n/app/dist/\r\n",
		"app/.gitignore":         "!keep_gen.py\nlogs/**\n!logs/keep.py\n**/deep/x[!a].py\n/top.py  \n\\#odd.py\n",
		"app/only/.gitignore":    "*\n!*/\n!wanted.py\n",
		"app/venv/pyvenv.cfg":    "",
		"app/sibling/.gitignore": "main.py\n",
	} {
		write(t, repository, name, text)
	}
	want := []string{"a/deep/xa.py", "a/dist/b.py", "a/top.py", "keep_gen.py", "logs/keep.py", "main.py", "only/a/wanted.py"}
	ignored := []string{
		"scratch.py", "a_gen.py", "dist/b.py", "logs/b.py", "a/deep/xb.py", "deep/xb.py", "deep/deep/xb.py", "top.py", "#odd.py",
		"only/a/other.py", "venv/lib.py", "prod.env.py", ".env.js",
	}
	for _, name := range append(ignored, want...) {
		write(t, repository, "app/"+name, "x = 1\n")
	}
	p := open(t, filepath.Join(repository, "app"))
	must(t, p.update(t.Context()))
	var got []string
	for _, f := range p.files {
		got = append(got, f.path)
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %v\nwant %v", got, want)
	}
}

func TestWhichIgnoreFilesApply(t *testing.T) {
	for name, files := range map[string]map[string]string{
		"no repository":                          {".gitignore": "kept.py", "app/.gitignore": "built.py"},
		"a repository that ignores the project":  {".git/HEAD": "", ".gitignore": "*", "app/.gitignore": "built.py"},
		"the project is a repository in another": {".git/HEAD": "", ".gitignore": "kept.py", "app/.git/info/exclude": "built.py"},
	} {
		folder := t.TempDir()
		for file, text := range files {
			write(t, folder, file, text)
		}
		write(t, folder, "app/kept.py", "")
		write(t, folder, "app/sub/built.py", "")
		p := open(t, filepath.Join(folder, "app"))
		must(t, p.update(t.Context()))
		if len(p.files) != 1 || p.files[0].path != "kept.py" {
			t.Errorf("%s: got %v", name, slices.Collect(maps.Keys(p.byPath)))
		}
	}
}

func TestUTF16WithoutAMarkIsNamed(t *testing.T) {
	folder := t.TempDir()
	write(t, folder, "wide.py", strings.Join(strings.Split("def total(): pass\n", ""), "\x00")+"\x00")
	if got := ask(t, open(t, folder), "snippet total"); !strings.Contains(got, "wide.py, cannot be parsed; UTF-16 needs a byte order mark") {
		t.Errorf("got %q", got)
	}
}

func TestNothingOutsideTheProjectIsRead(t *testing.T) {
	outside, folder := t.TempDir(), t.TempDir()
	write(t, outside, "secret.py", "def secret(): pass\n")
	write(t, folder, "real/own.py", "def own(): pass\n")
	for link, target := range map[string]string{"dir": outside, "file.py": outside + "/secret.py", "loop": ".", "alias": "real"} {
		must(t, os.Symlink(target, filepath.Join(folder, link)))
	}
	must(t, unix.Mkfifo(filepath.Join(folder, "pipe.py"), 0o600))
	p := open(t, folder)
	for question, want := range map[string]string{
		"snippet secret":                           "no declaration",
		"snippet file.py:secret":                   "outside the project",
		"snippet dir/secret.py:1":                  "outside the project",
		"snippet " + outside + "/secret.py:secret": "outside the project",
		"architecture ..":                          "outside the project",
		"architecture dir":                         "outside the project",
		"snippet own":                              "own real/own.py:1-1",
		"snippet alias/own.py:own":                 "own real/own.py:1-1",
		"snippet " + folder + "/real/own.py:own":   "own real/own.py:1-1",
	} {
		if got := ask(t, p, question); !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", question, got, want)
		}
	}
}

func TestAnEditIsSeenAtOnce(t *testing.T) {
	folder := t.TempDir()
	name, p := filepath.Join(folder, "a.py"), open(t, folder)
	expect := func(symbol, want string) {
		t.Helper()
		if got := ask(t, p, "snippet "+symbol); !strings.HasPrefix(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	write(t, folder, "a.py", "def one(): pass\n")
	expect("one", "one a.py:1-1")
	before, err := os.Stat(name)
	must(t, err)
	write(t, folder, "a.py", "\ndef two(): pass") // the same size
	must(t, os.Chtimes(name, before.ModTime(), before.ModTime()))
	expect("two", "two a.py:2-2")
	expect("one", "no declaration")
	must(t, os.Rename(name, filepath.Join(folder, "b.py")))
	expect("two", "two b.py:2-2")
	write(t, folder, ".gitignore", "b.py")
	expect("two", "no source")
}

func TestSourceIsReadAsEditorsSaveIt(t *testing.T) {
	const text = "x = 1\n# Adds.\ndef größe():\n    return 'é'\n"
	var wide []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		wide = binary.LittleEndian.AppendUint16(wide, unit)
	}
	for form, saved := range map[string]string{
		"plain": text, "BOM": "\ufeff" + text, "UTF-16": string(wide),
		"CR": strings.ReplaceAll(text, "\n", "\r"), "Latin-1 elsewhere": text + "y = '\xe9'\n",
	} {
		folder := t.TempDir()
		write(t, folder, "a.py", saved)
		s, err := open(t, folder).Snippet(t.Context(), "größe")
		if err != nil || s.Body != "def größe():\n    return 'é'\n" || s.Doc != "# Adds." || s.StartLine != 3 || s.FileBytes != len(saved) {
			t.Errorf("%s: got %+v, %v", form, s, err)
		}
	}
}

func TestALargeGoFileIsNotDividedInsideAString(t *testing.T) {
	folder := t.TempDir()
	quoted := strings.Repeat("\nfunc quoted() {}", 9000)
	write(t, folder, "a.go", "package a\n\nconst template = `"+quoted+"`\n\nfunc last() { first() }\n\nfunc first() {}\n")
	p := open(t, folder)
	for question, want := range map[string]string{
		"snippet quoted": "no declaration", "snippet template": "a.go:3-9003", "snippet last": "a.go:9005-9005", "impact first": "a.go: last:9005",
	} {
		if got := ask(t, p, question); !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", question, got, want)
		}
	}
}

func TestAHalfWrittenFunctionIsFlagged(t *testing.T) {
	folder := t.TempDir()
	write(t, folder, "a.go", "package a\n\nfunc broken() {\n\tx := := 1\n}\n\nfunc sound() {}\n")
	for symbol, notes := range map[string]int{"broken": 1, "sound": 0} {
		if s, err := open(t, folder).Snippet(t.Context(), symbol); err != nil || len(s.Notes) != notes {
			t.Errorf("%s: got %+v, %v", symbol, s, err)
		}
	}
}

func TestArchitectureKeepsToItsBudget(t *testing.T) {
	folder := t.TempDir()
	for i := range 300 {
		write(t, folder, fmt.Sprintf("area%d/part%d/a.py", i%30, i), fmt.Sprintf("import os\ndef first%d(): pass\ndef second%d(): pass\n", i, i))
	}
	p := open(t, folder)
	for budget, want := range map[int]string{100: "more did not fit", 900: "area9/ (10 files in 10 folders): first"} {
		text, err := p.Architecture(t.Context(), "", budget)
		if count := tokens.Count(text); err != nil || count > budget || !strings.Contains(text, want) {
			t.Errorf("budget %d: %d tokens, %v:\n%s", budget, count, err, text)
		}
	}
}
