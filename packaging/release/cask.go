package main

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"everestagi.com/everest/internal/host/paths"
)

const caskName = "everest.rb"

// Homebrew also runs "uninstall" for an upgrade, so that only quits the tray, and leaves the shell as it is.
const caskForm = `cask "everest" do
  version "%[1]s"
  sha256 "%[2]x"

  url "%[3]s"
  name "Everest"
  desc "Shortens a coding agent's tool output before the model sees it"
  homepage "https://everestagi.com/"

  auto_updates true
  depends_on macos: :monterey

  app "%[4]s"
  binary "#{appdir}/%[4]s/Contents/MacOS/everest"

  uninstall quit: "%[5]s"

  zap trash: [
    "~/.config/everest",
    "~/.local/state/everest",
    "~/Library/LaunchAgents/%[5]s.plist",
  ]

  caveats <<~EOS
    Open Everest to set it up. Before you remove it, run: everest uninstall
  EOS
end
`

// These would end a Ruby string, or run code in it.
var rubyEscapes = strings.NewReplacer(`"`, "%22", `\`, "%5C", "#", "%23")

// writeCask writes the Homebrew cask, if there is a disk image and an address for it.
func (r release) writeCask() error {
	image, err := os.ReadFile(r.diskImage())
	if errors.Is(err, fs.ErrNotExist) || r.versionURL == "" {
		return nil
	}
	if err != nil {
		return err
	}
	address := rubyEscapes.Replace(strings.TrimSuffix(r.versionURL, "/") + "/" + filepath.Base(r.diskImage()))
	return files{caskName: fmt.Appendf(nil, caskForm, r.version, sha256.Sum256(image), address, paths.BundleName, paths.AppID)}.writeTo(r.out, 0o644)
}
