package shellint

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// "make lint" runs shellcheck on the golden files.
func TestScripts(t *testing.T) {
	setup := Setup{Program: "/home/dev/.local/bin/everest", Commands: []string{"codex"}, Shims: "/home/dev/.config/everest/shims"}
	for name, got := range map[string]string{"shell.sh": setup.Script(Bash), "shell.fish": setup.Script(Fish), "shim.sh": setup.Shim("codex")} {
		golden := filepath.Join("testdata", name)
		if *update {
			write(t, golden, got)
		}
		if want, _ := os.ReadFile(golden); got != string(want) {
			t.Errorf("got\n%s", got)
		}
	}
}

func write(t *testing.T, path, text string) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

func FuzzBlockComesOutExactly(f *testing.F) {
	for _, text := range []string{"", "\n", "a", "a\n", "a\n\n", "a\r\nb\r\n", "\xff", blockStart + "\n"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		with, err := AddBlock(text, "one")
		if err != nil || HasBlock(text) {
			return
		}
		twice, _ := AddBlock(with, "one")
		if without, err := RemoveBlock(with); without != text || twice != with || err != nil {
			t.Fatalf("%q became %q, then %q: %v", text, with, without, err)
		}
	})
}

func TestLinesWrittenAfterTheBlockSurvive(t *testing.T) {
	for before, want := range map[string]string{"a": "a\nb\n", "a\n": "a\nb\n", "": "b\n"} {
		with, _ := AddBlock(before, "one")
		if got, _ := RemoveBlock(with + "b\n"); got != want {
			t.Errorf("%q: got %q", before, got)
		}
	}
	if _, err := RemoveBlock(blockStart + "\nthe user's own line\n"); err == nil {
		t.Error("half a block was taken for one")
	}
}

func TestABlockIsFoundAfterAnEditorHasSavedItsFile(t *testing.T) {
	for name, save := range map[string]func(string) string{
		"CRLF": func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") },
		"BOM":  func(text string) string { return "\ufeff" + text },
	} {
		for _, text := range []string{"", "a", "a\n", "# a\n\n"} {
			with, _ := AddBlock(text, "one")
			if got, err := RemoveBlock(save(with)); got != save(text) || err != nil || !HasBlock(save(with)) {
				t.Errorf("%s, %q: got %q, %v", name, text, got, err)
			}
		}
	}
}

func TestFindConflictInFish(t *testing.T) {
	t.Setenv("XDG_CONFIG_HOME", "")
	for _, c := range []struct{ file, line, want string }{
		{"config.fish", "alias codex 'codex --yolo'", "alias"},
		{"conf.d/a.fish", "status is-interactive; and alias --save codex=x", "alias"},
		{"functions/codex.fish", "function codex --wraps x", "function"},
		{"config.fish", "alias c codex", ""},
		{"config.fish", "abbr -a codex codex --yolo", ""},
	} {
		m := Machine{Home: t.TempDir()}
		write(t, filepath.Join(m.Home, ".config/fish", c.file), "\ufeff"+c.line+"\r\n")
		if got := m.FindConflict(Fish, "codex", ""); (got == nil) != (c.want == "") || got != nil && got.Kind != c.want {
			t.Errorf("%s: %v", c.line, got)
		}
	}
}

func TestStartupFile(t *testing.T) {
	t.Setenv("XDG_CONFIG_HOME", "")
	for _, c := range []struct {
		os         string
		shell      Shell
		file, text string
		zdotdir    string
		want       string
	}{
		{os: "linux", shell: Bash, file: ".profile", want: ".bashrc"},
		{os: "darwin", shell: Bash, want: ".bash_profile"},
		{os: "darwin", shell: Bash, file: ".profile", want: ".profile"},
		{os: "darwin", shell: Fish, want: ".config/fish/config.fish"},
		{os: "darwin", shell: Zsh, want: ".zshrc"},
		{os: "linux", shell: Zsh, zdotdir: "z", want: "z/.zshrc"},
		{os: "linux", shell: Zsh, file: ".zshenv", text: `ZDOTDIR="${XDG_CONFIG_HOME:-$HOME/.config}/zsh"`, want: ".config/zsh/.zshrc"},
	} {
		m := Machine{Home: t.TempDir(), OS: c.os}
		if c.zdotdir != "" {
			m.ZDotDir = filepath.Join(m.Home, c.zdotdir)
		}
		if c.file != "" {
			write(t, filepath.Join(m.Home, c.file), c.text)
		}
		if got := m.StartupFile(c.shell); got != filepath.Join(m.Home, c.want) {
			t.Errorf("%+v: %s", c, got)
		}
	}
}

func TestFindConflict(t *testing.T) {
	for line, want := range map[string]string{
		"alias codex='codex --yolo'": "alias", "[ -x a ] && alias ll=ls codex=x": "alias", "codex() {": "function", "function codex {": "function",
		"# alias codex=x": "", "alias mycodex=x": "", "alias c=codex": "", "codex_helper() {": "", "function codex-x {": "",
	} {
		m := Machine{Home: t.TempDir()}
		write(t, filepath.Join(m.Home, ".bashrc"), "[ -f ~/.more ] && source \"$HOME/.more\"\n. ~/.bashrc\n")
		write(t, filepath.Join(m.Home, ".more"), "true\r\n"+line+"\r\n")
		got := m.FindConflict(Bash, "codex", "")
		if (got == nil) != (want == "") || got != nil && (got.Kind != want || got.Line != 2 || !strings.HasSuffix(got.File, ".more")) {
			t.Errorf("%s: %v", line, got)
		}
	}
}
