package installer

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/host/safefile"
	"everestagi.com/everest/shellint"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newInstaller(t *testing.T) *Installer {
	home := t.TempDir()
	// Uninstall looks for hooks where these point.
	t.Setenv("CLAUDE_CONFIG_DIR", "")
	t.Setenv("XDG_CONFIG_HOME", "")
	t.Setenv("PATH", t.TempDir()) // no agent of the developer's is found
	return &Installer{paths.Under(home), shellint.Machine{Home: home, OS: "linux", Shell: "/bin/bash"}}
}

// snapshot gives every file's mode and content, and every link's target.
func snapshot(t *testing.T, home string) map[string]string {
	files := map[string]string{}
	must(t, filepath.Walk(home, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			data, _ := os.ReadFile(path)
			target, _ := os.Readlink(path)
			files[strings.TrimPrefix(path, home)] = fmt.Sprintf("%v %s %q", info.Mode(), target, data)
		}
		return err
	}))
	return files
}

func program(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "everest")
	must(t, os.WriteFile(path, []byte("a program"), 0o755))
	return path
}

func TestPurgeLeavesTheHomeAsItWas(t *testing.T) {
	for name, prepare := range map[string]func(rc string){
		"no start-up file": func(string) {},
		"an empty one":     func(rc string) { _ = os.WriteFile(rc, nil, 0o644) },
		"no final newline": func(rc string) { _ = os.WriteFile(rc, []byte("export A=é\r\nB=\xff"), 0o640) },
		"a symlink": func(rc string) {
			_ = os.WriteFile(rc+".real", []byte("true\n"), 0o604)
			_ = os.Symlink(".bashrc.real", rc)
		},
	} {
		t.Run(name, func(t *testing.T) {
			in := newInstaller(t)
			rc := filepath.Join(in.layout.Home, ".bashrc")
			prepare(rc)
			before, options := snapshot(t, in.layout.Home), Options{Program: program(t)}

			_, err := in.Install(options)
			must(t, err)
			once := snapshot(t, in.layout.Home)
			again, err := in.Install(options)
			if err != nil || again.Changed || !maps.Equal(once, snapshot(t, in.layout.Home)) || !in.Status().Wired() {
				t.Fatalf("a second install: %+v, %v", again, err)
			}
			options.Copy = true
			_, err = in.Install(options)
			must(t, err)

			_, err = in.Uninstall(true)
			if after := snapshot(t, in.layout.Home); err != nil || !maps.Equal(before, after) {
				t.Fatalf("%v\nbefore %v\nafter  %v", err, before, after)
			}
		})
	}
}

func TestEachShellsStartupFileComesBackExactly(t *testing.T) {
	for _, shell := range shellint.Shells() {
		for _, text := range []string{"", "\ufeff", "\ufefftrue\r\n", "# only a comment", "true\n\n\n", "# alias codex=x\r\n"} {
			in := newInstaller(t)
			file := in.machine.StartupFile(shell)
			must(t, errors.Join(os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, []byte(text), 0o644)))
			before := snapshot(t, in.layout.Home)
			_, err := in.Install(Options{Program: program(t), Shell: shell})
			if status := in.Status(); err != nil || !status.Wired() || !status.HasShims {
				t.Fatalf("%s, %q: %+v, %v", shell, text, status, err)
			}
			_, err = in.Uninstall(true)
			if after := snapshot(t, in.layout.Home); err != nil || !maps.Equal(before, after) {
				t.Errorf("%s: %v\nbefore %v\nafter  %v", shell, err, before, after)
			}
		}
	}
}

func TestOnlyTheChosenAgentsHaveShims(t *testing.T) {
	in := newInstaller(t)
	_, err := in.Install(Options{Program: program(t), Agents: []string{"codex", "claude"}})
	must(t, errors.Join(err, in.Wrap([]string{"opencode", "claude"})))
	shims, _ := fs.Glob(os.DirFS(in.layout.Shims()), "*")
	if !slices.Equal(shims, []string{"claude", "opencode"}) {
		t.Error(shims)
	}
}

func TestUninstallKeepsSettingsAndHistory(t *testing.T) {
	in := newInstaller(t)
	before := snapshot(t, in.layout.Home)
	_, err := in.Install(Options{Program: program(t), Copy: true})
	must(t, err)
	must(t, os.MkdirAll(in.layout.State, 0o700))
	kept := []string{in.layout.ConfigFile(), filepath.Join(in.layout.State, "everest.db")}
	for _, file := range kept {
		must(t, os.WriteFile(file, []byte("mine"), 0o600))
	}
	_, err = in.Uninstall(false)
	if err != nil || !exists(kept[0]) || !exists(kept[1]) || exists(in.layout.Bin) || exists(in.layout.ShellScript()) || in.Status().Wired() {
		t.Fatalf("%v: %v", err, snapshot(t, in.layout.Home))
	}
	_, err = in.Uninstall(true)
	if after := snapshot(t, in.layout.Home); err != nil || !maps.Equal(before, after) {
		t.Fatalf("%v: %v", err, after)
	}
}

func TestRefusedInstallWritesNothing(t *testing.T) {
	for want, file := range map[string][2]string{
		"already defines": {".bash_aliases", "alias codex=x"},
		"only one of":     {".bashrc", "# >>> everest >>>\n"},
		"another program": {".local/bin/everest", "#!/bin/sh"},
	} {
		in := newInstaller(t)
		path := filepath.Join(in.layout.Home, file[0])
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		must(t, os.WriteFile(path, []byte(file[1]), 0o644))
		before := snapshot(t, in.layout.Home)
		_, err := in.Install(Options{Program: program(t), Copy: true})
		if err == nil || !strings.Contains(err.Error(), want) || !maps.Equal(before, snapshot(t, in.layout.Home)) {
			t.Errorf("%s: %v", want, err)
		}
	}
}

func TestABareInstallCoversWhatIsFoundAndKeepsAnEarlierChoice(t *testing.T) {
	in := newInstaller(t)
	install := func(options Options, want ...string) {
		t.Helper()
		options.Program = program(t)
		result, err := in.Install(options)
		must(t, err)
		if !slices.Equal(result.Agents, want) || !slices.Equal(in.Status().Agents, want) {
			t.Errorf("got %q, want %q", result.Agents, want)
		}
	}
	for _, name := range []string{"claude", "opencode"} {
		must(t, os.WriteFile(filepath.Join(os.Getenv("PATH"), name), nil, 0o755))
	}
	install(Options{}, "claude", "opencode")
	install(Options{Agents: []string{"opencode"}}, "opencode")
	install(Options{}, "opencode")
}

func TestUninstallSaysWhatItHasLeft(t *testing.T) {
	in := newInstaller(t)
	programs := paths.InBundle(filepath.Join(t.TempDir(), "Applications", paths.BundleName))
	must(t, safefile.Write(programs.CLI(), nil, 0o755))
	_, err := in.Install(Options{Program: programs.CLI()})
	must(t, err)
	removal, err := in.Uninstall(false)
	if err != nil || !strings.HasSuffix(removal.Left, "/Applications/Everest.app to the Trash") {
		t.Errorf("%+v, %v", removal, err)
	}
}
