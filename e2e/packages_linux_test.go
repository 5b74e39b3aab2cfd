package e2e

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const selfTestPassed = "with its failure kept"

// newOutsider has a home outside the checkout, with a start-up file of its own.
func newOutsider(t *testing.T) (u *user, before map[string]string) {
	u = newUser(t)
	root := t.TempDir()
	u.home, u.project = filepath.Join(root, "a home"), root
	u.write(".bashrc", "alias ll='ls -l'\n")
	must(t, os.Mkdir(filepath.Join(root, "bin"), 0o700))
	u.env = append(u.env, "HOME="+u.home, "PATH="+root+"/bin:/usr/bin:/bin")
	u.fake("codex", printArguments)
	return u, u.homeFiles()
}

func (u *user) wantWorkingInstall(result outcome) {
	u.t.Helper()
	wantContains(u.t, result.stdout, selfTestPassed)
	wantContains(u.t, u.succeed(u.shell("bash", "codex exec")).stdout, "openai_base_url=")
	u.succeed(u.command(need(u.t, "desktop-file-validate", false), filepath.Join(u.home, ".config/autostart/com.everestagi.everest.desktop")))
}

func TestInstallFromTheDeb(t *testing.T) {
	server, root := serveRelease(t, map[string]http.HandlerFunc{
		"manifest.yaml": answerWith("releases: [{tag_name: v9.0.0, assets: [{name: " + strings.Replace(newArchive, newVersion, "9.0.0", 1) + "}]}]"),
	}), t.TempDir()
	packages := filepath.Join(distFolder(t), strings.TrimSuffix(newArchive, ".tar.gz"))
	u, before := newOutsider(t)
	for _, listing := range [][]string{{"dpkg-deb", "-c", packages + ".deb"}, {"rpm", "--dbpath", t.TempDir(), "-qlp", packages + ".rpm"}} {
		wantContains(t, u.succeed(u.command(need(t, listing[0], false), listing[1:]...)).stdout, "/usr/bin/everest\n", "/usr/bin/everest-desktop\n",
			"/usr/share/applications/com.everestagi.everest.desktop", "/usr/share/icons/hicolor/256x256/apps/",
			"/usr/share/doc/everest/THIRD_PARTY_NOTICES.md")
	}
	u.succeed(u.command("dpkg-deb", "-x", packages+".deb", root))
	u.succeed(u.command(need(t, "desktop-file-validate", false), root+"/usr/share/applications/com.everestagi.everest.desktop"))
	wantContains(t, u.read(root+"/usr/share/doc/everest/THIRD_PARTY_NOTICES.md"), "## fyne.io/fyne/v2 v2", "## modernc.org/sqlite v",
		"Permission is hereby granted")

	program := root + "/usr/bin/everest"
	u.wantWorkingInstall(u.succeed(u.command(program, "install")))
	u.env = append(u.env, "COMPRESS_DOWNLOAD_BASE_URL="+server.URL)
	wantContains(t, u.succeed(u.command(program, "update")).stdout, "version 9.0.0 is available", "package manager")
	u.succeed(u.command(program, "uninstall", "--purge"))
	u.wantHome(before)
	wantContains(t, u.succeed(u.command(program, "--version")).stdout, newVersion)
}

func (u *user) pipeInstallScript(address, flags string) *exec.Cmd {
	return u.command("sh", "-c", need(u.t, "curl", false)+` -fsSL "$0/install.sh" | COMPRESS_DOWNLOAD_BASE_URL=$0 sh -s -- `+flags, address)
}

func TestInstallScript(t *testing.T) {
	server := serveRelease(t, nil)
	u, before := newOutsider(t)
	for range 2 {
		u.wantWorkingInstall(u.succeed(u.pipeInstallScript(server.URL, "--shell bash")))
	}
	u.wantVersion(newVersion)
	u.succeed(u.pipeInstallScript(server.URL, "--uninstall --purge"))
	u.wantHome(before)

	refuses := func(command *exec.Cmd, why string) {
		t.Helper()
		before := u.homeFiles()
		if result := u.try(command); result.code != 1 || !strings.Contains(result.stderr, why) {
			t.Errorf("%+v", result)
		}
		u.wantHome(before)
	}
	refuses(u.pipeInstallScript(serveRelease(t, map[string]http.HandlerFunc{newArchive: answerWith("damaged")}).URL, ""), "checksum")
	refuses(u.command("sh", filepath.Join(distFolder(t), "install.sh")), "no release address")
	u.write(".local/bin/everest", "#!/bin/sh\n")
	refuses(u.pipeInstallScript(server.URL, ""), "another program")
	refuses(u.pipeInstallScript(server.URL, "--uninstall"), "another program")
}

func TestMakeInstallFromAClone(t *testing.T) {
	oldPrograms(t)
	u, before := newOutsider(t)
	// Of the work tree as it is, so that a change is tested before it is committed.
	origin, clone := filepath.Join(u.project, "origin.git"), filepath.Join(u.project, "clone")
	git := func(args ...string) { u.succeed(u.command(need(t, "git", false), args...)) }
	git("init", "-q", "--bare", origin)
	tree := []string{"-C", filepath.Dir(toolsDir), "--git-dir", origin, "--work-tree", ".", "-c", "user.name=test", "-c",
		"user.email=test@example.com"}
	git(append(tree, "add", "-A")...)
	git(append(tree, "commit", "-q", "-m", "test")...)
	git("clone", "-q", origin, clone)

	// Go's own files stay out of the home, and its caches are shared.
	settings, err := exec.Command("go", "env", "GOROOT", "GOCACHE", "GOMODCACHE", "GOFLAGS").Output()
	must(t, err)
	values := strings.Split(string(settings), "\n")
	goHome := filepath.Join(u.project, "go")
	u.write(goHome+"/.config/go/telemetry/mode", "off")
	u.fake("go", `HOME='`+goHome+`' exec '`+values[0]+`/bin/go' "$@"`)
	u.env = append(u.env, "GOCACHE="+values[1], "GOMODCACHE="+values[2], "GOFLAGS="+values[3], "GOPROXY=off")
	runMake := func(args ...string) outcome {
		command := exec.Command("make", append([]string{"-C", clone}, args...)...) // with no deadline: it compiles
		command.Env = u.env
		return u.succeed(command)
	}
	u.wantWorkingInstall(runMake("install"))
	u.wantVersion("0.1.0")
	runMake("uninstall", "FLAGS=--purge")
	u.wantHome(before)

	u.write(filepath.Join(clone, "scripts/gui-missing.sh"), "#!/bin/sh\necho sudo apt-get install xorg-dev\n")
	result := runMake("install")
	wantContains(t, result.stdout+result.stderr, selfTestPassed, "The tray is left out", "xorg-dev")
	if _, err := os.Stat(u.installed("everest-desktop")); err == nil {
		t.Error("a tray was installed")
	}
}

func TestMissingGUIPackagesAreNamed(t *testing.T) {
	check := exec.Command("../scripts/gui-missing.sh")
	check.Env = append(os.Environ(), "CC=gcc -nostdinc")
	missing, err := check.Output()
	must(t, err)
	wantContains(t, string(missing), "sudo ", "gl")
}
