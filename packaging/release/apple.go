package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// An appleAccount signs and notarises. The zero value signs ad hoc, which Apple silicon still demands, and does not notarise.
type appleAccount struct {
	identity string
	// notaryFlags name an App Store Connect key.
	notaryFlags []string
}

// appleAccountFromEnv refuses credentials that are given in part, so that a release is never left unnotarised by mistake.
func appleAccountFromEnv() (appleAccount, error) {
	account := appleAccount{identity: os.Getenv("CODESIGN_IDENTITY")}
	key, id, issuer := os.Getenv("NOTARY_KEY_FILE"), os.Getenv("NOTARY_KEY_ID"), os.Getenv("NOTARY_ISSUER")
	if key+id+issuer == "" {
		return account, nil
	}
	if slices.Contains([]string{account.identity, key, id, issuer}, "") {
		return account, errors.New("to notarise, set all of CODESIGN_IDENTITY, NOTARY_KEY_FILE, NOTARY_KEY_ID and NOTARY_ISSUER")
	}
	account.notaryFlags = []string{"--key", key, "--key-id", id, "--issuer", issuer}
	return account, nil
}

// sign asks for the hardened runtime and a timestamp, without which the notary refuses a program.
func (a appleAccount) sign(path string) error {
	if a.identity == "" {
		return call("codesign", "--force", "--options", "runtime", "--sign", "-", path)
	}
	return call("codesign", "--force", "--options", "runtime", "--timestamp", "--sign", a.identity, path)
}

// notariseBundle sends the application as a zip file, since the notary takes no folder.
func (a appleAccount) notariseBundle(bundle string) error {
	if a.notaryFlags == nil {
		return nil
	}
	zipped := bundle + ".zip"
	defer os.Remove(zipped)
	if err := call("ditto", "-c", "-k", "--keepParent", bundle, zipped); err != nil {
		return err
	}
	return a.notarise(zipped, bundle)
}

// notarise sends a file to Apple, and staples the ticket to target so that a Mac that is offline accepts it too.
func (a appleAccount) notarise(file, target string) error {
	if a.notaryFlags == nil {
		return nil
	}
	submit := exec.Command("xcrun", append([]string{"notarytool", "submit", file, "--wait", "--output-format", "json"}, a.notaryFlags...)...)
	var stderr strings.Builder
	submit.Stderr = &stderr
	output, err := submit.Output()
	if err != nil {
		return fmt.Errorf("notarytool: %w\n%s%s", err, output, stderr.String())
	}
	// It also exits with 0 when the file is refused.
	var verdict struct{ ID, Status string }
	if err := json.Unmarshal(output, &verdict); err != nil {
		return fmt.Errorf("notarytool's answer: %w\n%s", err, output)
	}
	if verdict.Status != "Accepted" {
		return fmt.Errorf("the notary found %s %q; for the cause, run: xcrun notarytool log %s", file, verdict.Status, verdict.ID)
	}
	return call("xcrun", "stapler", "staple", target)
}
