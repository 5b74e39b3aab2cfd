package main

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/updater"
)

const noticesName = "THIRD_PARTY_NOTICES.md"

// files holds contents by their paths.
type files map[string][]byte

func (f files) writeTo(dir string, mode fs.FileMode) error {
	for name, data := range f {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := errors.Join(os.WriteFile(path, data, mode), os.Chmod(path, mode)); err != nil {
			return err
		}
	}
	return nil
}

func readFiles(dir string, names ...string) (read files, err error) {
	read = files{}
	for _, name := range names {
		read[name], err = os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			return nil, err
		}
	}
	return read, nil
}

func (r release) pack() error {
	programs, err := readFiles(r.programs, paths.CLIName, paths.DesktopName)
	if err != nil {
		return err
	}
	documents, err := readFiles(".", "LICENSE", "README.md")
	if err != nil {
		return err
	}
	documents[noticesName], err = notices("./cmd/...")
	if err != nil {
		return err
	}
	stage, err := os.MkdirTemp("", "everest-release")
	if err != nil {
		return err
	}
	defer os.RemoveAll(stage)
	if r.os == "darwin" {
		return r.packForMac(stage, programs, documents)
	}
	return r.packForLinux(stage, programs, documents)
}

func (r release) path(suffix string) string {
	return filepath.Join(r.out, "everest_"+r.version+"_"+r.os+"_"+r.arch+suffix)
}

// archive packs a folder's files, with no owner of this machine's.
func (r release) archive(dir string) error {
	file, err := os.Create(filepath.Join(r.out, updater.ArchiveName(r.version, r.os+"_"+r.arch)))
	if err != nil {
		return err
	}
	zipped := gzip.NewWriter(file)
	archive := tar.NewWriter(zipped)
	err = walkFiles(dir, func(name string, info fs.FileInfo) error {
		data, err := os.ReadFile(filepath.Join(dir, name))
		if err == nil {
			err = archive.WriteHeader(&tar.Header{Name: name, Mode: int64(info.Mode().Perm()), Size: info.Size(), ModTime: info.ModTime()})
		}
		if err == nil {
			_, err = archive.Write(data)
		}
		return err
	})
	return errors.Join(err, archive.Close(), zipped.Close(), file.Close())
}

// walkFiles visits the plain files below dir, by their relative names.
func walkFiles(dir string, visit func(name string, info fs.FileInfo) error) error {
	return fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		return visit(name, info)
	})
}
