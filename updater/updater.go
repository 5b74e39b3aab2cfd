// Package updater replaces Everest's programs with a newer release.
//
// A release address is a flat folder that holds manifest.yaml, checksums.txt and,
// for each system, an archive and its signature. Nothing there is trusted by
// itself: the archive must match its SHA-256 checksum and, in a build with a
// public key, a signature over that checksum and the archive's name, which holds
// the version. The new programs must then start and give that version. Until
// they have, the old ones are not touched.
package updater

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"runtime"
	"time"

	"golang.org/x/mod/semver"
	"golang.org/x/sys/unix"

	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/host/version"
)

// ErrNoAddress is returned by a build that has nowhere to look.
var ErrNoAddress = errors.New("this build has no release address, so it does not look for updates; COMPRESS_DOWNLOAD_BASE_URL can name one")

// An Updater updates one copy of the programs.
type Updater struct {
	// Progress, if set, is called as an archive arrives. The total is -1 if the server does not give it.
	Progress func(received, total int64)

	layout    paths.Layout
	programs  paths.Programs
	transport http.RoundTripper
	address   string
	publicKey string
	version   string
	platform  string
	rename    func(from, to string) error
}

// New gives the updater of the running build, whose files are in programs.
func New(layout paths.Layout, programs paths.Programs, transport http.RoundTripper) *Updater {
	return &Updater{
		layout: layout, programs: programs, transport: transport, address: address(), rename: os.Rename,
		publicKey: version.PublicKey, version: version.Number, platform: runtime.GOOS + "_" + runtime.GOARCH,
	}
}

func address() string { return cmp.Or(os.Getenv("COMPRESS_DOWNLOAD_BASE_URL"), version.ReleaseURL) }

// An Outcome is what a check found.
type Outcome struct {
	Current string `json:"current"`
	Latest  string `json:"latest"`
	// Available is set when Latest is the newer.
	Available bool `json:"available"`
	Installed bool `json:"installed"`
	// Managed is set for a copy that a package manager owns, or that this user may not change.
	Managed bool `json:"managed"`
}

// String says it in a sentence.
func (o Outcome) String() string {
	switch {
	case o.Installed:
		return fmt.Sprintf("updated from %s to %s", o.Current, o.Latest)
	case o.Available && o.Managed:
		return fmt.Sprintf("version %s is available (this is %s); get it from your package manager or administrator", o.Latest, o.Current)
	case o.Available:
		return fmt.Sprintf("version %s is available (this is %s); run: everest update", o.Latest, o.Current)
	}
	return fmt.Sprintf("version %s is up to date", o.Current)
}

// Newer reports whether version a, as X.Y.Z, is later than b.
func Newer(a, b string) bool { return semver.Compare("v"+a, "v"+b) > 0 }

// Check looks for a newer release, and installs nothing.
func (u *Updater) Check(ctx context.Context) (Outcome, error) { return u.run(ctx, checkOnly) }

// Update installs a newer release if there is one. After an error the old programs are in place.
func (u *Updater) Update(ctx context.Context) (Outcome, error) { return u.run(ctx, byHand) }

// Daily is Update, unless some process has made the daily check in the last 24 hours.
// The caller asks Due first, which knows the user's choice.
func (u *Updater) Daily(ctx context.Context) (Outcome, error) { return u.run(ctx, daily) }

type mode int

const (
	checkOnly mode = iota
	byHand
	daily
)

func (u *Updater) run(ctx context.Context, mode mode) (outcome Outcome, err error) {
	outcome = Outcome{Current: u.version}
	source, err := newSource(u.address, u.transport)
	if err != nil {
		return outcome, err
	}
	ctx, cancel := context.WithTimeout(ctx, 20*time.Minute)
	defer cancel()
	unlock, err := lock(ctx, u.layout)
	if err != nil {
		return outcome, err
	}
	defer unlock()

	record := ReadRecord(u.layout)
	if mode == daily && !record.due() {
		return outcome, nil
	}
	// Written first, so that a check that fails or is killed counts too. A check by hand
	// is not recorded, since it would delay the automatic install by a day.
	if mode != checkOnly {
		record.Checked = time.Now()
		if err := record.write(u.layout); err != nil {
			return outcome, err
		}
	}
	outcome, err = u.update(ctx, source, mode != checkOnly)
	record.note(outcome, err, u.programs)
	_ = record.write(u.layout) // it only informs the tray
	return outcome, err
}

func (u *Updater) update(ctx context.Context, source *source, install bool) (outcome Outcome, err error) {
	outcome = Outcome{Current: u.version, Managed: u.programs.Managed() || unix.Access(u.parent(), unix.W_OK) != nil}
	// A tray that has run for weeks may be older than the files.
	if onDisk, err := VersionOf(ctx, u.programs.CLI()); err == nil && Newer(onDisk, outcome.Current) {
		outcome.Current = onDisk
	}
	outcome.Latest, err = source.latest(ctx, u.platform)
	if err != nil {
		return outcome, err
	}
	outcome.Available = Newer(outcome.Latest, outcome.Current)
	if !outcome.Available || outcome.Managed || !install {
		return outcome, nil
	}
	archive, err := source.download(ctx, ArchiveName(outcome.Latest, u.platform), u.publicKey, u.Progress)
	if err == nil {
		err = u.install(ctx, archive, outcome.Latest)
	}
	if err != nil {
		return outcome, fmt.Errorf("version %s was not installed, and %s stays: %w", outcome.Latest, outcome.Current, err)
	}
	outcome.Installed = true
	return outcome, nil
}
