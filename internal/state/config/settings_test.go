package config

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"
)

func TestEverySettingIsExplainedAndReadsBackWhatItPrints(t *testing.T) {
	file := filepath.Join(t.TempDir(), "config.toml")
	for _, setting := range Default().Settings() {
		if setting.Meaning == "" {
			t.Errorf("%s needs a line in meanings.go", setting.Key)
		}
		if setting.Value == nil {
			continue
		}
		change, err := setting.Parse(setting.Lines()...)
		if err == nil {
			err = Set(file, change)
		}
		if err != nil {
			t.Errorf("%s: %v", setting.Key, err)
		}
	}
	if got, err := Load(file); err != nil || !reflect.DeepEqual(got.Settings(), Default().Settings()) {
		t.Errorf("%v: %+v", err, got)
	}
}

func TestAddingToAListLosesNothing(t *testing.T) {
	file := filepath.Join(t.TempDir(), "config.toml")
	var edits sync.WaitGroup
	for n := range 12 {
		edits.Go(func() {
			if err := AddTo(file, ExcludedCommands, fmt.Sprint("tool", n%6, " *")); err != nil {
				t.Error(err)
			}
		})
	}
	edits.Wait()
	if err := RemoveFrom(file, ExcludedCommands, "tool3 *"); err != nil {
		t.Fatal(err)
	}
	if got, _ := Load(file); len(got.Exclude.Commands) != 5 || got.Exclude.HasCommand("tool3") {
		t.Errorf("%q", got.Exclude.Commands)
	}
}

func TestExcludedCommands(t *testing.T) {
	exclude := Exclude{Commands: []string{"pytest *", " make test ", CommandPattern("cd x; git -C y diff HEAD"), "*deploy.sh*"}}
	for text, want := range map[string]bool{
		"pytest": true, "pytest -v tests/a": true, "cd api && A=1 timeout 60 .venv/bin/pytest -v 2>&1 | tail": true, "bash -lc 'pytest -q'": true,
		"make test": true, "git -C other diff": true, "sh ./deploy.sh\necho done": true,
		"": false, "make check": false, "make test-all": false, "pytest-watch": false, "echo pytest -v": false, "rg 'a; pytest b'": false,
	} {
		if got := exclude.HasCommand(text); got != want {
			t.Errorf("%q: got %v", text, got)
		}
	}
}

func TestExcludedProjects(t *testing.T) {
	home := t.TempDir()
	if err := os.MkdirAll(home+"/src/shop/api", 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(home+"/src", home+"/link"); err != nil {
		t.Fatal(err)
	}
	exclude := Exclude{Projects: []string{"~/src/shop/"}}.InHome(home)
	for folder, want := range map[string]bool{
		"/src/shop": true, "/link/shop/api": true, "/src/shop/gone": true, "/src/shopping": false, "/src": false,
	} {
		if got := exclude.HasProject(home + folder); got != want {
			t.Errorf("%s: got %v", folder, got)
		}
	}
}

// The release stored whatever it was given, and its files must still open.
func TestAToolPatternThatMatchesNothingIsOnlyAWarningInAFile(t *testing.T) {
	got, err := parse("[context.guidance]\nprotect_tools = ['Bash(git)']\n")
	if err != nil || len(got.Warnings) != 1 || !strings.HasPrefix(got.Warnings[0], "line 2: ") {
		t.Errorf("%v: %q", err, got.Warnings)
	}
}

func TestAnOutboundProxyThatWouldBeIgnoredIsAWarningInAFile(t *testing.T) {
	for address, warnings := range map[string]int{"proxy.test:3128": 0, "socks5://[::1]:1080": 0, "http://proxy.test:31 28": 1} {
		if got, err := parse("[proxy]\noutbound_proxy = '" + address + "'\n"); err != nil || len(got.Warnings) != warnings {
			t.Errorf("%s: %v: %q", address, err, got.Warnings)
		}
	}
}

func TestANoBreakSpaceIsNamed(t *testing.T) {
	if _, err := parse("\nlevel =\u00a0'max'\n"); err == nil || !strings.HasPrefix(err.Error(), "line 2: a no-break space") {
		t.Error(err)
	}
}
