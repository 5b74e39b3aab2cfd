package main

import (
	"bytes"
	"encoding/binary"
	"encoding/xml"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// appleTools stand in for Apple's, so the tests check the files and the order of the steps, not a signature.
var appleTools = map[string]string{
	"codesign": `[ -f "$last" ] || echo sealed >"$last/Contents/seal"`,
	"hdiutil":  `ls "$5" >"$last"`,
	"ditto":    `touch "$last"`,
	"xcrun": `if [ "$1" = notarytool ]; then echo "{\"id\":\"7\",\"status\":\"$VERDICT\"}"
		elif [ -d "$last" ]; then touch "$last/Contents/ticket"; fi`,
}

// onAMac gives a release, and a function that lists the calls of Apple's tools, with no folder in a path.
func onAMac(t *testing.T, variables ...string) (r release, calls func() string) {
	tools := t.TempDir()
	log := filepath.Join(tools, "calls")
	for name, script := range appleTools {
		text := fmt.Sprintf("#!/bin/sh\necho %s \"$*\" >>'%s'\nfor last; do :; done\n%s\n", name, log, script)
		must(t, files{name: []byte(text)}.writeTo(tools, 0o755))
	}
	t.Setenv("PATH", tools+":"+os.Getenv("PATH"))
	for _, variable := range append([]string{"CODESIGN_IDENTITY=", "NOTARY_KEY_FILE=", "NOTARY_KEY_ID=", "NOTARY_ISSUER="}, variables...) {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	return release{version: "1.2.3", os: "darwin", arch: "arm64", out: t.TempDir()}, func() string {
		text, _ := os.ReadFile(log) // none may have been called
		return regexp.MustCompile(`/\S*/`).ReplaceAllString(string(text), "")
	}
}

var (
	bothPrograms = files{"everest": nil, "everest-desktop": nil}
	credentials  = []string{"CODESIGN_IDENTITY=made-up", "NOTARY_KEY_FILE=key.p8", "NOTARY_KEY_ID=K", "NOTARY_ISSUER=I"}
)

func TestMacReleaseIsSignedAndNotarisedBeforeItIsPacked(t *testing.T) {
	r, calls := onAMac(t, append(credentials, "VERDICT=Accepted")...)
	stage := filepath.Join(t.TempDir(), "stage")
	must(t, r.packForMac(stage, bothPrograms, nil))
	const want = `codesign --force --options runtime --timestamp --sign made-up everest
codesign --force --options runtime --timestamp --sign made-up Everest.app
ditto -c -k --keepParent Everest.app Everest.app.zip
xcrun notarytool submit Everest.app.zip --wait --output-format json --key key.p8 --key-id K --issuer I
xcrun stapler staple Everest.app
hdiutil create -volname Everest -srcfolder stage -format UDZO -ov everest_1.2.3_darwin_universal.dmg
codesign --force --options runtime --timestamp --sign made-up everest_1.2.3_darwin_universal.dmg
xcrun notarytool submit everest_1.2.3_darwin_universal.dmg --wait --output-format json --key key.p8 --key-id K --issuer I
xcrun stapler staple everest_1.2.3_darwin_universal.dmg
`
	if calls() != want {
		t.Errorf("the steps were:\n%s", calls())
	}
	for _, processor := range []string{"arm64", "amd64"} {
		listing, err := exec.Command("tar", "-tzf", filepath.Join(r.out, "everest_1.2.3_darwin_"+processor+".tar.gz")).Output()
		if err != nil || !bytes.Contains(listing, []byte("Contents/ticket")) || bytes.Contains(listing, []byte(".zip")) {
			t.Errorf("the archive for %s holds %s; %v", processor, listing, err)
		}
	}
}

func TestMacReleaseIsNotPackedWithoutTheNotarysYes(t *testing.T) {
	for want, variables := range map[string][]string{
		"xcrun notarytool log 7": append(credentials, "VERDICT=Invalid"),
		"set all of":             credentials[1:],
	} {
		r, _ := onAMac(t, variables...)
		err := r.packForMac(t.TempDir(), bothPrograms, nil)
		if made, _ := os.ReadDir(r.out); err == nil || !strings.Contains(err.Error(), want) || len(made) > 0 {
			t.Errorf("%v, with the files %v", err, made)
		}
	}
}

func TestBundleReplacesTheOneBefore(t *testing.T) {
	r, calls := onAMac(t)
	must(t, files{"everest": []byte("new"), "everest-desktop": nil, "Everest.app/stale": nil}.writeTo(r.out, 0o755))
	must(t, run([]string{"bundle", "-version", "1.2.3", "-programs", r.out, "-out", r.out}))
	program, err := os.ReadFile(filepath.Join(r.out, "Everest.app/Contents/MacOS/everest"))
	must(t, err)
	_, err = os.Stat(filepath.Join(r.out, "Everest.app/stale"))
	if err == nil || string(program) != "new" || !strings.HasSuffix(calls(), "--sign - Everest.app\n") {
		t.Errorf("it holds %q, after:\n%s", program, calls())
	}
}

func TestCaskNamesTheDiskImage(t *testing.T) {
	t.Chdir("../..")
	out := t.TempDir()
	must(t, files{"everest_1.2.3_darwin_universal.dmg": []byte("abc")}.writeTo(out, 0o644))
	must(t, run([]string{"index", "-version", "1.2.3", "-out", out, "-version-url", `https://example.com/"#{v}/`}))
	cask, err := os.ReadFile(filepath.Join(out, caskName))
	must(t, err)
	for _, want := range []string{
		`version "1.2.3"`, `sha256 "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"`,
		`url "https://example.com/%22%23{v}/everest_1.2.3_darwin_universal.dmg"`,
	} {
		if !bytes.Contains(cask, []byte(want)) {
			t.Errorf("%s is missing from:\n%s", want, cask)
		}
	}
}

func TestMacLayout(t *testing.T) {
	r, calls := onAMac(t)
	must(t, r.packForMac(t.TempDir(), bothPrograms, files{noticesName: nil}))
	if strings.Contains(calls(), "xcrun") {
		t.Errorf("with no credentials, the steps were:\n%s", calls())
	}

	listing, err := exec.Command("tar", "-tzf", r.path(".tar.gz")).Output()
	must(t, err)
	for _, want := range []string{"MacOS/everest", "MacOS/everest-desktop", "seal", "Resources/" + noticesName} {
		if !slices.Contains(strings.Fields(string(listing)), "Everest.app/Contents/"+want) {
			t.Errorf("the archive lacks %s:\n%s", want, listing)
		}
	}
	const (
		plistFile = "Everest.app/Contents/Info.plist"
		iconFile  = "Everest.app/Contents/Resources/everest.icns"
		image     = "everest_1.2.3_darwin_universal.dmg"
	)
	made, err := readFiles(r.out, plistFile, iconFile, image)
	must(t, err)
	if xml.Unmarshal(made[plistFile], new(any)) != nil || !bytes.Contains(made[plistFile], []byte("<key>LSUIElement</key><true/>")) ||
		!bytes.Contains(made[plistFile], []byte(">1.2.3<")) {
		t.Errorf("%s", made[plistFile])
	}
	if icon := made[iconFile]; string(icon[:4]) != "icns" || int(binary.BigEndian.Uint32(icon[4:])) != len(icon) {
		t.Errorf("the icon starts %q", icon[:16])
	}
	if !strings.HasPrefix(string(made[image]), "Applications\nEverest.app\n") {
		t.Errorf("the disk image holds %s", made[image])
	}
}

func TestIndexRefusesWhatTheProgramsWouldRefuse(t *testing.T) {
	key := filepath.Join(t.TempDir(), "key")
	must(t, keygen(key))
	for want, args := range map[string][]string{
		"must be X.Y.Z":          {"-version", "v1.2"},
		"demand signed releases": {"-version", "1.2.3", "-public-key", "abc"},
		"the public half":        {"-version", "1.2.3", "-public-key", "abc", "-key-file", key},
		"holds no file":          {"-version", "1.2.3"},
	} {
		if err := run(append([]string{"index", "-out", t.TempDir()}, args...)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: %v", args, err)
		}
	}
	if keygen(key) == nil {
		t.Error("a key was overwritten")
	}
}
