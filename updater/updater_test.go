package updater

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"everestagi.com/everest/internal/host/paths"
)

// These tests use scripts for programs. Package e2e updates between two real builds.

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func pair(prefix, version string) map[string]string {
	files := map[string]string{}
	for _, name := range []string{paths.CLIName, paths.DesktopName} {
		files[prefix+name] = "#!/bin/sh\necho " + name + " " + version + "\n"
	}
	return files
}

const inBundle = "Everest.app/Contents/MacOS/"

// newUpdater has version 1.0.0 installed below prefix, and files on offer as 1.10.0.
func newUpdater(t *testing.T, prefix string, files map[string]string) *Updater {
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	packed := tar.NewWriter(zipped)
	for name, text := range files {
		must(t, packed.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(text))}))
		fmt.Fprint(packed, text)
	}
	must(t, errors.Join(packed.Close(), zipped.Close()))
	name := ArchiveName("1.10.0", "test")
	served := map[string]string{
		name: archive.String(), ChecksumsName: fmt.Sprintf("%x  %s\n", sha256.Sum256(archive.Bytes()), name),
		ManifestName: `releases:
- {tag_name: v1.9.0, assets: [{name: everest_1.9.0_test.tar.gz}]}
- {tag_name: v1.10.0, assets: [{name: everest_1.10.0_test.tar.gz}]}
- {tag_name: v2.0.0-rc1, assets: [{name: everest_2.0.0-rc1_test.tar.gz}]}
- {tag_name: v3.0.0, assets: [{name: everest_3.0.0_other.tar.gz}]}
- null`,
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, served[r.URL.Path[1:]]) }))
	t.Cleanup(server.Close)

	dir := t.TempDir()
	for name, text := range pair(prefix, "1.0.0") {
		must(t, writeFile(filepath.Join(dir, name), strings.NewReader(text), 0o755))
	}
	return &Updater{
		layout: paths.Under(t.TempDir()), programs: paths.Programs(filepath.Join(dir, prefix)), transport: server.Client().Transport,
		address: server.URL, version: "1.0.0", platform: "test", rename: os.Rename,
	}
}

func wantPair(t *testing.T, u *Updater, want string) {
	t.Helper()
	for _, program := range []string{u.programs.CLI(), u.programs.Desktop()} {
		if got, err := VersionOf(t.Context(), program); got != want {
			t.Errorf("%s is %q, want %s: %v", filepath.Base(program), got, want, err)
		}
	}
	if left, _ := filepath.Glob(filepath.Join(u.parent(), stagePrefix+"*")); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
	if apps, _ := filepath.Glob(filepath.Join(u.parent(), "*.app")); len(apps) > 1 {
		t.Errorf("a backup is left: %v", apps)
	}
}

func TestEveryFailureLeavesTheOldPair(t *testing.T) {
	for _, prefix := range []string{"", inBundle} {
		for want, spoil := range map[string]func(files map[string]string){
			"does not start: no libGL": func(files map[string]string) {
				files[prefix+paths.DesktopName] = "#!/bin/sh\necho no libGL >&2; exit 127\n"
			},
			"is version 0.5.0":  func(files map[string]string) { files[prefix+paths.CLIName] = pair("", "0.5.0")[paths.CLIName] },
			paths.DesktopName:   func(files map[string]string) { delete(files, prefix+paths.DesktopName) },
			"the second rename": func(map[string]string) {},
		} {
			files := pair(prefix, "1.10.0")
			spoil(files)
			u, renames := newUpdater(t, prefix, files), 0
			u.rename = func(from, to string) error {
				renames++
				if renames == 2 {
					return errors.New("the second rename failed")
				}
				return os.Rename(from, to)
			}
			if _, err := u.Update(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%q, want %s: %v", prefix, want, err)
			}
			wantPair(t, u, "1.0.0")
		}
	}
}

func TestMacBundleIsReplacedWhole(t *testing.T) {
	files := pair(inBundle, "1.10.0")
	files["Everest.app/Contents/_CodeSignature/CodeResources"] = "new seal"
	u := newUpdater(t, inBundle, files)
	stale := filepath.Join(u.programs.Bundle(), "Contents", "stale")
	must(t, os.WriteFile(stale, nil, 0o644))
	_, err := u.Update(t.Context())
	must(t, err)
	wantPair(t, u, "1.10.0")
	seal, _ := os.ReadFile(filepath.Join(u.programs.Bundle(), "Contents/_CodeSignature/CodeResources"))
	if _, err := os.Stat(stale); err == nil || string(seal) != "new seal" {
		t.Errorf("the bundle is a mixture: %q", seal)
	}

	files["../outside"] = ""
	if _, err := newUpdater(t, inBundle, files).Update(t.Context()); !errors.Is(err, ErrUnverified) {
		t.Errorf("a path that leaves the archive: %v", err)
	}
}

func TestAFailedRollBackKeepsTheOnlyCopy(t *testing.T) {
	u := newUpdater(t, inBundle, pair(inBundle, "1.10.0"))
	u.rename = func(from, to string) error {
		if to == u.programs.Bundle() {
			return errors.New("operation not permitted")
		}
		return os.Rename(from, to)
	}
	_, failure := u.Update(t.Context())
	_, _ = u.Update(t.Context()) // the next update clears away what earlier ones left
	apps, _ := filepath.Glob(filepath.Join(u.parent(), "*.app"))
	if len(apps) != 1 || failure == nil || !strings.Contains(failure.Error(), apps[0]) {
		t.Fatalf("left %v after: %v", apps, failure)
	}
	must(t, os.Rename(apps[0], u.programs.Bundle()))
	wantPair(t, u, "1.0.0")
}

func TestCommandLineAloneGetsNoTray(t *testing.T) {
	u := newUpdater(t, "", pair("", "1.10.0"))
	must(t, os.Remove(u.programs.Desktop()))
	if outcome, err := u.Update(t.Context()); err != nil || !outcome.Installed || u.programs.HasDesktop() {
		t.Errorf("%+v, %v", outcome, err)
	}
}

func TestOldTrayDoesNotDowngradeNewerFiles(t *testing.T) {
	u := newUpdater(t, "", pair("", "1.10.0"))
	for file, text := range pair(string(u.programs)+"/", "1.11.0") {
		must(t, os.WriteFile(file, []byte(text), 0o755))
	}
	if outcome, err := u.Update(t.Context()); err != nil || outcome.Available {
		t.Errorf("%+v, %v", outcome, err)
	}
	wantPair(t, u, "1.11.0")
}

// A roundTripper answers in place of the network.
type roundTripper func(*http.Request) *http.Response

func (r roundTripper) RoundTrip(request *http.Request) (*http.Response, error) {
	return r(request), nil
}

func TestOnlyHTTPSOrLoopback(t *testing.T) {
	for address, c := range map[string]struct {
		want     string
		requests int
	}{
		"":                      {"no release address", 0},
		"http://releases.test":  {"must use HTTPS", 0},
		"file:///releases":      {"must use HTTPS", 0},
		"https://releases.test": {"away from HTTPS", 1},
	} {
		u, requests := newUpdater(t, "", nil), 0
		u.address, u.transport = address, roundTripper(func(*http.Request) *http.Response {
			requests++
			return &http.Response{StatusCode: http.StatusFound, Header: http.Header{"Location": {"http://releases.test/x"}}, Body: http.NoBody}
		})
		if _, err := u.Update(t.Context()); err == nil || !strings.Contains(err.Error(), c.want) || requests != c.requests {
			t.Errorf("%q: %v, after %d requests", address, err, requests)
		}
	}
}

func TestFailedDailyCheckCounts(t *testing.T) {
	u, requests := newUpdater(t, "", nil), 0
	u.transport = roundTripper(func(*http.Request) *http.Response {
		requests++
		return &http.Response{StatusCode: http.StatusBadGateway, Body: http.NoBody}
	})
	_, first := u.Daily(t.Context())
	if _, second := u.Daily(t.Context()); first == nil || second != nil || requests != 1 {
		t.Errorf("%v, then %v, in %d requests", first, second, requests)
	}
}
