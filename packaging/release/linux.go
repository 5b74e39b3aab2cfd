package main

import (
	"errors"
	"os"
	"path/filepath"

	"everestagi.com/everest/internal/host/appfiles"
	"everestagi.com/everest/internal/host/paths"
)

func (r release) packForLinux(stage string, programs, documents files) error {
	flat, prefix := filepath.Join(stage, "archive"), filepath.Join(stage, "usr")
	shared := files{appfiles.EntryPath: appfiles.DesktopEntry(paths.DesktopName)}
	for _, size := range []int{32, 48, 64, 128, 256, 512} {
		shared[appfiles.IconPath(size)] = appfiles.AppIcon(size)
	}
	marker := files{paths.ManagedMarker: []byte("A package manager owns this copy of Everest, so it does not update itself.\n")}
	if err := errors.Join(
		programs.writeTo(flat, 0o755), documents.writeTo(flat, 0o644),
		programs.writeTo(filepath.Join(prefix, "bin"), 0o755), marker.writeTo(prefix, 0o644),
		shared.writeTo(filepath.Join(prefix, "share"), 0o644), documents.writeTo(filepath.Join(prefix, "share", "doc", "everest"), 0o644),
		// For packaging/nfpm.yaml.
		os.Setenv("EVEREST_PREFIX", prefix), os.Setenv("EVEREST_VERSION", r.version), os.Setenv("EVEREST_ARCH", r.arch),
	); err != nil {
		return err
	}
	for _, format := range []string{".deb", ".rpm"} {
		if err := call("nfpm", "package", "--config", "packaging/nfpm.yaml", "--target", r.path(format)); err != nil {
			return err
		}
	}
	return r.archive(flat)
}
