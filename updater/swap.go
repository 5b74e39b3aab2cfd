package updater

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/creativeprojects/go-selfupdate"

	"everestagi.com/everest/internal/host/paths"
)

const (
	stagePrefix  = ".everest-update-"
	maxFileBytes = 512 << 20
)

// VersionOf starts one of Everest's programs and gives the version that it prints.
func VersionOf(ctx context.Context, program string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	command := exec.CommandContext(ctx, program, "--version")
	var stderr strings.Builder
	command.Stderr, command.WaitDelay = &stderr, time.Second
	output, err := command.Output()
	name := filepath.Base(program)
	if err != nil {
		cause, _, _ := strings.Cut(strings.TrimPrefix(stderr.String(), program+": "), "\n")
		return "", fmt.Errorf("%s does not start: %.200s", name, cmp.Or(cause, err.Error()))
	}
	version, ok := strings.CutPrefix(strings.TrimSpace(string(output)), name+" ")
	if !ok {
		return "", fmt.Errorf("%s does not give a version", name)
	}
	return version, nil
}

// parent is the folder in which things are renamed.
func (u *Updater) parent() string {
	if bundle := u.programs.Bundle(); bundle != "" {
		return filepath.Dir(bundle)
	}
	return string(u.programs)
}

func (u *Updater) install(ctx context.Context, archive []byte, version string) error {
	entries, _ := os.ReadDir(u.parent())
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), stagePrefix) { // left by an update that was killed
			_ = os.RemoveAll(filepath.Join(u.parent(), entry.Name()))
		}
	}
	stage, err := os.MkdirTemp(u.parent(), stagePrefix)
	if err != nil {
		return err
	}
	defer os.RemoveAll(stage)
	if u.programs.Bundle() != "" {
		return u.installBundle(ctx, archive, version, stage)
	}
	names := []string{paths.CLIName}
	if u.programs.HasDesktop() {
		names = append(names, paths.DesktopName)
	}
	for _, name := range names {
		program, err := selfupdate.DecompressCommand(bytes.NewReader(archive), ".tar.gz", name, "", "")
		if err != nil {
			return err
		}
		if err := writeFile(filepath.Join(stage, name), program, 0o755); err != nil {
			return err
		}
		if err := checkStarts(ctx, filepath.Join(stage, name), version); err != nil {
			return err
		}
	}
	return u.swapPrograms(stage, names)
}

func checkStarts(ctx context.Context, program, want string) error {
	got, err := VersionOf(ctx, program)
	if err != nil {
		return fmt.Errorf("the new %w", err)
	}
	if got != want {
		return fmt.Errorf("%w: its %s is version %.40s", ErrUnverified, filepath.Base(program), got)
	}
	return nil
}

// swapPrograms renames over each program, so that there is never a moment without one.
func (u *Updater) swapPrograms(stage string, names []string) error {
	live := func(name string) string { return filepath.Join(string(u.programs), name) }
	backup := func(name string) string { return filepath.Join(stage, name+".old") }
	for _, name := range names {
		if err := keepCopy(live(name), backup(name)); err != nil {
			return err
		}
	}
	for n, name := range names {
		if err := u.rename(filepath.Join(stage, name), live(name)); err != nil {
			for _, swapped := range names[:n] {
				err = errors.Join(err, os.Rename(backup(swapped), live(swapped)))
			}
			return err
		}
	}
	return nil
}

func keepCopy(from, to string) error {
	if os.Link(from, to) == nil {
		return nil
	}
	file, err := os.Open(from)
	if err != nil {
		return err
	}
	defer file.Close()
	return writeFile(to, file, 0o755)
}

// installBundle replaces a macOS application whole: its signature covers every file in it.
func (u *Updater) installBundle(ctx context.Context, archive []byte, version, stage string) error {
	if err := extract(archive, stage); err != nil {
		return err
	}
	live, staged := u.programs.Bundle(), filepath.Join(stage, paths.BundleName)
	// For a moment the backup is the only copy. So it stays out of the stage, which is always deleted, and in the user's sight.
	backup := strings.TrimSuffix(live, ".app") + "-previous-" + strings.TrimPrefix(filepath.Base(stage), stagePrefix) + ".app"
	for _, program := range []string{paths.InBundle(staged).CLI(), paths.InBundle(staged).Desktop()} {
		if err := checkStarts(ctx, program, version); err != nil {
			return err
		}
	}
	if err := u.rename(live, backup); err != nil {
		return err
	}
	if err := u.rename(staged, live); err != nil {
		if undoErr := u.rename(backup, live); undoErr != nil {
			return fmt.Errorf("%w; the app is now at %s, so rename that to %s", errors.Join(err, undoErr), backup, filepath.Base(live))
		}
		return err
	}
	// It goes with the stage, so that a kill cannot leave half an app in sight. If it cannot be moved, it only takes up room.
	_ = os.Rename(backup, filepath.Join(stage, "old"))
	return nil
}

// extract writes an archive's plain files below dir.
func extract(archive []byte, dir string) error {
	unzipped, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return err
	}
	for files := tar.NewReader(unzipped); ; {
		header, err := files.Next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case header.Typeflag == tar.TypeDir:
			continue
		case header.Typeflag != tar.TypeReg || !filepath.IsLocal(header.Name):
			return fmt.Errorf("%w: the archive holds %q", ErrUnverified, header.Name)
		}
		if err := writeFile(filepath.Join(dir, header.Name), files, fs.FileMode(header.Mode)&0o755); err != nil {
			return err
		}
	}
}

func writeFile(path string, content io.Reader, mode fs.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, mode)
	if err != nil {
		return err
	}
	written, err := io.Copy(file, io.LimitReader(content, maxFileBytes+1))
	if written > maxFileBytes {
		err = fmt.Errorf("%s is too large", filepath.Base(path))
	}
	return errors.Join(err, file.Sync(), file.Close())
}
