// Release turns built programs into the files of a release address. "make dist" runs it.
//
//	release pack -version X.Y.Z -programs DIR -out DIR     this system's archive and packages
//	release bundle -version X.Y.Z -programs DIR -out DIR   only Everest.app, for use on this Mac
//	release index -version X.Y.Z -out DIR                  checksums, signatures, manifest, install.sh and the Homebrew cask
//	release keygen FILE                                    a signing key; prints its public half
//	release icon FILE                                      the application's icon
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime"

	"everestagi.com/everest/internal/host/appfiles"
)

// A release is one version's folder. The tool runs at the repository's root.
type release struct {
	version, out       string
	programs, os, arch string
	url, versionURL    string
	keyFile, publicKey string
}

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

var versionPattern = regexp.MustCompile(`^(0|[1-9]\d*)\.(0|[1-9]\d*)\.(0|[1-9]\d*)$`)

var steps = map[string]func(release) error{"pack": release.pack, "bundle": release.bundle, "index": release.index}

func run(args []string) error {
	switch {
	case len(args) == 2 && args[0] == "keygen":
		return keygen(args[1])
	case len(args) == 2 && args[0] == "icon":
		return os.WriteFile(args[1], appfiles.AppIcon(512), 0o644)
	case len(args) == 0 || steps[args[0]] == nil:
		return errors.New("usage: release pack|bundle|index [FLAG...], or release keygen|icon FILE")
	}
	r := release{os: runtime.GOOS, arch: runtime.GOARCH}
	flags := flag.NewFlagSet(args[0], flag.ExitOnError)
	flags.StringVar(&r.version, "version", "", "the release, as X.Y.Z")
	flags.StringVar(&r.out, "out", "dist", "the folder to write to")
	flags.StringVar(&r.programs, "programs", "bin", "the folder that holds both programs")
	flags.StringVar(&r.url, "url", "", "the address that the folder will be served at")
	flags.StringVar(&r.versionURL, "version-url", "", "an address that keeps this version's files after the next release, for the cask")
	flags.StringVar(&r.keyFile, "key-file", "", "the signing key")
	flags.StringVar(&r.publicKey, "public-key", "", "the key that the programs were built with")
	_ = flags.Parse(args[1:]) // it exits on an error
	if !versionPattern.MatchString(r.version) {
		return fmt.Errorf("the version must be X.Y.Z, not %q", r.version)
	}
	if err := os.MkdirAll(r.out, 0o755); err != nil {
		return err
	}
	return steps[args[0]](r)
}

func call(program string, args ...string) error {
	if output, err := exec.Command(program, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", program, err, output)
	}
	return nil
}
