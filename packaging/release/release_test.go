package main

import (
	"bytes"
	"encoding/binary"
	"encoding/xml"
	"os"
	"os/exec"
	"path/filepath"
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

// Apple's two tools are scripts here, so this checks the files and the order of the steps, not a signature.
func TestMacLayout(t *testing.T) {
	tools, r := t.TempDir(), release{version: "1.2.3", os: "darwin", arch: "arm64", out: t.TempDir()}
	must(t, files{
		"codesign": []byte("#!/bin/sh\nfor last; do :; done\n[ -f \"$last\" ] || echo sealed >\"$last/Contents/seal\"\n"),
		"hdiutil":  []byte("#!/bin/sh\nfor last; do :; done\nls \"$5\" >\"$last\"\n"),
	}.writeTo(tools, 0o755))
	t.Setenv("PATH", tools+":"+os.Getenv("PATH"))
	must(t, r.packForMac(t.TempDir(), files{"everest": nil, "everest-desktop": nil}, files{noticesName: nil}))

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
		image     = "everest_1.2.3_darwin_arm64.dmg"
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
