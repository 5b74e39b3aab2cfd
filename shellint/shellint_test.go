package shellint

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// "make lint" runs shellcheck on the golden file.
func TestScript(t *testing.T) {
	const golden = "testdata/shell.sh"
	got := Script("/home/dev/.local/bin/everest", []string{"codex"}, false)
	if *update {
		write(t, golden, got)
	}
	if want, _ := os.ReadFile(golden); got != string(want) {
		t.Errorf("got\n%s", got)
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
