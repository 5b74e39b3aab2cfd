package e2e

import (
	"crypto/ed25519"
	"encoding/base64"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// Two real builds, made at most once. They share the compiler's cache with every other build, and so only link.
const oldVersion, newVersion = "1.0.0", "1.1.0"

var (
	releaseKey = ed25519.NewKeyFromSeed([]byte("a made-up seed of exactly 32 B.."))
	publicKey  = base64.StdEncoding.EncodeToString(releaseKey.Public().(ed25519.PublicKey))
	newArchive = "everest_" + newVersion + "_linux_" + runtime.GOARCH + ".tar.gz"

	buildOld = sync.OnceValues(func() (string, error) {
		const stamp = " -X everestagi.com/everest/internal/host/version."
		dir := filepath.Join(filepath.Dir(everest), "old")
		return dir, runAtRoot("go", "build", "-ldflags", "-s -w"+stamp+"Number="+oldVersion+stamp+"PublicKey="+publicKey, "-o", dir+"/", "./cmd/...")
	})
	buildDist = sync.OnceValues(func() (string, error) {
		dir, key := filepath.Join(filepath.Dir(everest), "dist"), filepath.Join(filepath.Dir(everest), "release.key")
		if err := os.WriteFile(key, []byte(base64.StdEncoding.EncodeToString(releaseKey.Seed())), 0o600); err != nil {
			return "", err
		}
		return dir, runAtRoot("make", "dist", "VERSION="+newVersion, "DIST="+dir, "DIST_FLAGS=", "PUBLIC_KEY="+publicKey, "KEY_FILE="+key)
	})
)

func runAtRoot(program string, args ...string) error {
	command := exec.Command(program, args...)
	command.Dir = ".."
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", program, err, output)
	}
	return nil
}

// oldPrograms gives the folder of the older build's two programs.
func oldPrograms(t testing.TB) string {
	if missing, _ := exec.Command("../scripts/gui-missing.sh").Output(); len(missing) > 0 && os.Getenv("EVEREST_TEST_ALL") == "" {
		t.Skipf("the tray cannot be built; run: %s", missing)
	}
	dir, err := buildOld()
	must(t, err)
	return dir
}

// distFolder gives what "make dist" writes for the newer version.
func distFolder(t testing.TB) string {
	need(t, "nfpm", false)
	oldPrograms(t)
	dir, err := buildDist()
	must(t, err)
	return dir
}

// A releaseServer serves the folder as it is, but for the files that a test replaces.
type releaseServer struct {
	*httptest.Server
	checks atomic.Int32
}

func serveRelease(t testing.TB, replaced map[string]http.HandlerFunc) *releaseServer {
	s, files := &releaseServer{}, http.FileServer(http.Dir(distFolder(t)))
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/manifest.yaml" {
			s.checks.Add(1)
		}
		if handler := replaced[r.URL.Path[1:]]; handler != nil {
			handler(w, r)
		} else {
			files.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(s.Close)
	return s
}

func answerWith(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, text) }
}

func (u *user) installed(name string) string { return filepath.Join(u.home, ".local", "bin", name) }

// installOld gives a user the older build, with automatic updates allowed.
func installOld(t testing.TB, server *releaseServer) *user {
	u := newUser(t)
	u.env = append(slices.DeleteFunc(u.env, func(v string) bool { return v == "COMPRESS_AUTO_UPDATE=0" }), "COMPRESS_DOWNLOAD_BASE_URL="+server.URL)
	u.fake("codex", "echo codex-cli 0.169.0")
	u.succeed(u.command(filepath.Join(oldPrograms(t), "everest"), "install", "--copy"))
	return u
}

func (u *user) versions() string {
	return u.succeed(u.command(u.installed("everest"), "--version")).stdout + u.succeed(u.command(u.installed("everest-desktop"), "--version")).stdout
}

func bothAt(version string) string {
	return "everest " + version + "\neverest-desktop " + version + "\n"
}

func (u *user) wantVersion(version string) {
	u.t.Helper()
	if got := u.versions(); got != bothAt(version) {
		u.t.Errorf("want version %s, got:\n%s", version, got)
	}
	if left, _ := os.ReadDir(u.installed("")); len(left) != 2 {
		u.t.Errorf("the programs' folder holds %v", left)
	}
}

// homeFiles gives the mode and the content of everything in the home.
func (u *user) homeFiles() map[string]string {
	files := map[string]string{}
	must(u.t, filepath.Walk(u.home, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			data, _ := os.ReadFile(path)
			files[strings.TrimPrefix(path, u.home)] = fmt.Sprintf("%v %.500q", info.Mode(), data)
		}
		return err
	}))
	return files
}

func (u *user) wantHome(before map[string]string) {
	u.t.Helper()
	if after := u.homeFiles(); !maps.Equal(before, after) {
		u.t.Errorf("the home had %v, and now has %v", slices.Sorted(maps.Keys(before)), slices.Sorted(maps.Keys(after)))
	}
}

func TestUpdate(t *testing.T) {
	server := serveRelease(t, nil)
	u := installOld(t, server)
	program := u.installed("everest")
	wantContains(t, u.succeed(u.command(program, "update", "--check")).stdout, "version 1.1.0 is available")
	u.wantVersion(oldVersion)
	wantContains(t, u.succeed(u.command(program, "update")).stdout, "updated from 1.0.0 to 1.1.0")
	u.wantVersion(newVersion)
	wantContains(t, u.succeed(u.command(program, "update")).stdout, "version 1.1.0 is up to date")
	wantContains(t, u.succeed(u.command(program, "doctor")).stdout, "with its failure kept")
}

func TestFailedUpdateLeavesTheOldPair(t *testing.T) {
	read := func(name string) string {
		data, err := os.ReadFile(filepath.Join(distFolder(t), name))
		must(t, err)
		return string(data)
	}
	archive := read(newArchive)
	renamed := strings.NewReplacer(newVersion, "9.0.0").Replace
	for name, c := range map[string]struct {
		replaced map[string]http.HandlerFunc
		want     string
	}{
		"bad checksum": {map[string]http.HandlerFunc{newArchive: answerWith(archive + "x")}, "does not match its SHA-256 checksum"},
		"bad signature": {map[string]http.HandlerFunc{
			newArchive + ".sig": answerWith(base64.StdEncoding.EncodeToString(ed25519.Sign(releaseKey, []byte("something else")))),
		}, "the signature of"},
		"no signature": {map[string]http.HandlerFunc{newArchive + ".sig": http.NotFound}, "demands a signature"},
		"cut download": {map[string]http.HandlerFunc{newArchive: func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", fmt.Sprint(len(archive)))
			fmt.Fprint(w, archive[:len(archive)/2])
		}}, "was cut short"},
		"a signed release under another version": {map[string]http.HandlerFunc{
			"manifest.yaml": answerWith(renamed(read("manifest.yaml"))), "checksums.txt": answerWith(renamed(read("checksums.txt"))),
			renamed(newArchive): answerWith(archive), renamed(newArchive) + ".sig": answerWith(read(newArchive + ".sig")),
		}, "the signature of"},
	} {
		t.Run(name, func(t *testing.T) {
			u := installOld(t, serveRelease(t, c.replaced))
			if result := u.try(u.command(u.installed("everest"), "update")); result.code != 1 || !strings.Contains(result.stderr, c.want) {
				t.Errorf("%+v", result)
			}
			u.wantVersion(oldVersion)
		})
	}
}

func TestUpdateNeverDowngrades(t *testing.T) {
	older := strings.ReplaceAll(newArchive, newVersion, "0.9.0")
	u := installOld(t, serveRelease(t, map[string]http.HandlerFunc{
		"manifest.yaml": answerWith("releases: [{tag_name: v0.9.0, assets: [{name: " + older + "}]}]"),
		older:           func(http.ResponseWriter, *http.Request) { t.Error("the older archive was asked for") },
	}))
	wantContains(t, u.succeed(u.command(u.installed("everest"), "update")).stdout, "version 1.0.0 is up to date")
	u.wantVersion(oldVersion)
}

// launchAndSettle starts an agent, and waits for any check that the launch has left running.
func (u *user) launchAndSettle(variables ...string) {
	command := u.command(u.installed("everest"), "run", "codex", "exec")
	command.Env = slices.Concat(u.env, variables)
	u.succeed(command)
	u.settle()
}

func (u *user) settle() {
	program, err := filepath.EvalSymlinks(u.installed("everest"))
	must(u.t, err)
	eventually(u.t, "the check ends", func() bool {
		processes, _ := filepath.Glob("/proc/[0-9]*/cmdline")
		return !slices.ContainsFunc(processes, func(file string) bool {
			line, _ := os.ReadFile(file)
			return strings.HasPrefix(string(line), program+"\x00update")
		})
	})
}

func TestLaunchesCheckOnceADayAndDoNotWait(t *testing.T) {
	answer, files := make(chan struct{}), http.FileServer(http.Dir(distFolder(t)))
	server := serveRelease(t, map[string]http.HandlerFunc{"manifest.yaml": func(w http.ResponseWriter, r *http.Request) {
		<-answer
		files.ServeHTTP(w, r)
	}})
	u := installOld(t, server)
	var launches sync.WaitGroup
	for range 3 {
		launches.Go(func() {
			output, err := u.command(u.installed("everest"), "run", "codex", "exec").CombinedOutput()
			if err != nil || string(output) != "codex-cli 0.169.0\n" {
				t.Errorf("%s, %v", output, err)
			}
		})
	}
	launches.Wait() // while the server has not answered
	close(answer)
	u.settle()
	u.wantVersion(newVersion)
	u.launchAndSettle()
	if server.checks.Load() != 1 {
		t.Errorf("four launches made %d checks", server.checks.Load())
	}
	u.write(".local/state/everest/update.json", `{"checked":"2020-01-01T00:00:00Z"}`)
	u.launchAndSettle()
	if server.checks.Load() != 2 {
		t.Errorf("a later day brought the checks to %d", server.checks.Load())
	}
}

func TestOptingOutOfUpdates(t *testing.T) {
	server := serveRelease(t, nil)
	u := installOld(t, server)
	u.launchAndSettle("COMPRESS_AUTO_UPDATE=0")
	u.launchAndSettle() // as a process that does not see the shell's variables
	u.write(".config/everest/config.toml", "[updates]\nautomatic = false\n")
	u.launchAndSettle("COMPRESS_AUTO_UPDATE=1")
	if server.checks.Load() != 0 {
		t.Errorf("%d checks", server.checks.Load())
	}
	u.wantVersion(oldVersion)
	u.write(".config/everest/config.toml", "")
	u.launchAndSettle()
	u.wantVersion(newVersion)
}

func TestBuildWithNoReleaseAddress(t *testing.T) {
	u := newUser(t)
	if result := u.try(u.command(everest, "update")); result.code != 1 || !strings.Contains(result.stderr, "no release address") {
		t.Errorf("%+v", result)
	}
}
