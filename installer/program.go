package installer

import (
	"debug/buildinfo"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/host/safefile"
)

const modulePath = "everestagi.com/everest"

// bundleOf gives the macOS application that a program is part of, or "".
func bundleOf(program string) string {
	if resolved, err := filepath.EvalSymlinks(program); err == nil {
		program = resolved
	}
	return paths.Programs(filepath.Dir(program)).Bundle()
}

func (in *Installer) homeBundle() string {
	return filepath.Join(in.layout.Home, "Applications", paths.BundleName)
}

func (in *Installer) destinations(options Options) (program, desktop string) {
	if !options.Copy {
		return options.Program, options.Desktop
	}
	bin := paths.Programs(in.layout.Bin)
	switch {
	case options.Desktop == "":
		return bin.CLI(), ""
	case bundleOf(options.Desktop) != "":
		return bin.CLI(), paths.InBundle(in.homeBundle()).Desktop()
	}
	return bin.CLI(), bin.Desktop()
}

// planCopies checks that no other program's file is in the way, and notes what will be made.
func (in *Installer) planCopies(record *manifest, options Options, result Result) (writes []plannedWrite, err error) {
	if !options.Copy {
		return nil, nil
	}
	if err := errors.Join(checkReplaceable(result.Program), checkReplaceable(result.Desktop)); err != nil {
		return nil, err
	}
	record.noteMissing(in.layout.Bin)
	record.Files = appendOnce(record.Files, result.Program)
	writes = []plannedWrite{func() error { return os.MkdirAll(in.layout.Bin, 0o755) }}

	if source, target := bundleOf(options.Desktop), in.homeBundle(); source != "" {
		if exists(target) && !exists(result.Desktop) {
			return nil, fmt.Errorf("%s is another application; move it", target)
		}
		record.noteMissing(filepath.Dir(target))
		record.Bundle = target
		return append(writes, func() error { return copyBundle(source, target) },
			func() error { return link(paths.InBundle(target).CLI(), result.Program) }), nil
	}
	if result.Desktop != "" {
		record.Files = appendOnce(record.Files, result.Desktop)
		writes = append(writes, func() error { return copyProgram(options.Desktop, result.Desktop) })
	}
	return append(writes, func() error { return copyProgram(options.Program, result.Program) }), nil
}

// checkReplaceable refuses to overwrite another program of the same name.
func checkReplaceable(path string) error {
	if !exists(path) {
		return nil
	}
	if target, err := os.Readlink(path); err == nil && filepath.Base(bundleOf(target)) == paths.BundleName {
		return nil // our own link, even if the application has gone to the Trash
	}
	if info, err := buildinfo.ReadFile(path); err != nil || info.Main.Path != modulePath {
		return fmt.Errorf("%s is another program; move it, or choose a folder with COMPRESS_BIN_DIR", path)
	}
	return nil
}

// copyProgram replaces by renaming, so that a copy that is running is not disturbed.
func copyProgram(from, to string) error {
	if from == to {
		return nil
	}
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return safefile.Write(to, data, 0o755)
}

func copyBundle(from, to string) error {
	if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
		return err
	}
	stage, err := os.MkdirTemp(filepath.Dir(to), safefile.TempPrefix)
	if err != nil {
		return err
	}
	defer os.RemoveAll(stage)
	staged := filepath.Join(stage, paths.BundleName)
	if err := os.CopyFS(staged, os.DirFS(from)); err != nil {
		return err
	}
	if err := os.RemoveAll(to); err != nil {
		return err
	}
	return os.Rename(staged, to)
}

func link(target, path string) error {
	_ = os.Remove(path) // if it stays, Symlink says so
	return os.Symlink(target, path)
}
