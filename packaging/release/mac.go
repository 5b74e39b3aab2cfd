package main

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"everestagi.com/everest/internal/host/appfiles"
	"everestagi.com/everest/internal/host/paths"
)

// LSUIElement keeps the application out of the Dock.
const infoPlist = `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
	<key>CFBundleName</key><string>Everest</string>
	<key>CFBundleIdentifier</key><string>%[1]s</string>
	<key>CFBundleExecutable</key><string>%[2]s</string>
	<key>CFBundleVersion</key><string>%[3]s</string>
	<key>CFBundleShortVersionString</key><string>%[3]s</string>
	<key>CFBundleIconFile</key><string>everest.icns</string>
	<key>CFBundlePackageType</key><string>APPL</string>
	<key>CFBundleInfoDictionaryVersion</key><string>6.0</string>
	<key>LSApplicationCategoryType</key><string>public.app-category.developer-tools</string>
	<key>LSMinimumSystemVersion</key><string>12.0</string>
	<key>LSUIElement</key><true/>
	<key>NSHighResolutionCapable</key><true/>
	<key>NSSupportsAutomaticGraphicsSwitching</key><true/>
</dict>
</plist>
`

// universal stands for both of a Mac's processors in a file's name.
const universal = "universal"

var macProcessors = []string{"arm64", "amd64"}

// packForMac takes programs that run on both processors.
func (r release) packForMac(stage string, programs, documents files) error {
	apple, err := appleAccountFromEnv()
	if err != nil {
		return err
	}
	bundle, err := r.makeBundle(stage, programs, documents, apple)
	if err != nil {
		return err
	}
	if err := apple.notariseBundle(bundle); err != nil {
		return err
	}
	if err := errors.Join(documents.writeTo(stage, 0o644), os.Chmod(stage, 0o755)); err != nil {
		return err
	}
	// An installed Everest asks for the archive that is named after its own processor.
	for _, processor := range macProcessors {
		r.arch = processor
		if err := r.archive(stage); err != nil {
			return err
		}
	}
	if err := r.makeDiskImage(stage, apple); err != nil {
		return err
	}
	kept := filepath.Join(r.out, paths.BundleName)
	if err := os.RemoveAll(kept); err != nil {
		return err
	}
	return os.CopyFS(kept, os.DirFS(bundle))
}

// bundle makes the application for "make install". Only an application can show popups under its own name.
func (r release) bundle() error {
	programs, err := readFiles(r.programs, paths.CLIName, paths.DesktopName)
	if err != nil {
		return err
	}
	if err := os.RemoveAll(filepath.Join(r.out, paths.BundleName)); err != nil {
		return err
	}
	_, err = r.makeBundle(r.out, programs, nil, appleAccount{})
	return err
}

func (r release) makeBundle(dir string, programs, documents files, apple appleAccount) (bundle string, err error) {
	bundle = filepath.Join(dir, paths.BundleName)
	contents := filepath.Join(bundle, "Contents")
	described := files{"Info.plist": fmt.Appendf(nil, infoPlist, paths.AppID, paths.DesktopName, r.version), "Resources/everest.icns": icns()}
	if err := errors.Join(programs.writeTo(string(paths.InBundle(bundle)), 0o755), described.writeTo(contents, 0o644),
		documents.writeTo(filepath.Join(contents, "Resources"), 0o644)); err != nil {
		return "", err
	}
	// What is inside is signed first.
	if err := apple.sign(paths.InBundle(bundle).CLI()); err != nil {
		return "", err
	}
	return bundle, apple.sign(bundle)
}

func (r release) diskImage() string {
	r.os = "darwin"
	r.arch = universal
	return r.path(".dmg")
}

func (r release) makeDiskImage(stage string, apple appleAccount) error {
	if err := os.Symlink("/Applications", filepath.Join(stage, "Applications")); err != nil {
		return err
	}
	if err := call("hdiutil", "create", "-volname", "Everest", "-srcfolder", stage, "-format", "UDZO", "-ov", r.diskImage()); err != nil {
		return err
	}
	if apple.identity == "" {
		return nil
	}
	if err := apple.sign(r.diskImage()); err != nil {
		return err
	}
	return apple.notarise(r.diskImage(), r.diskImage())
}

// icns wraps PNGs as Apple's icon file: chunks of a type, a length that counts both, and data.
func icns() []byte {
	chunk := func(kind string, data []byte) []byte {
		return append(binary.BigEndian.AppendUint32([]byte(kind), uint32(8+len(data))), data...)
	}
	var icons []byte
	for n, kind := range []string{"ic11", "ic12", "ic07", "ic08", "ic09", "ic10"} {
		icons = append(icons, chunk(kind, appfiles.AppIcon(32<<n))...)
	}
	return chunk("icns", icons)
}
