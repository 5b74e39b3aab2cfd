package safefile

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// expectFile also checks that no temporary file was left beside it.
func expectFile(t *testing.T, path, text string, mode fs.FileMode) {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	info, err := os.Stat(path)
	must(t, err)
	if string(data) != text || info.Mode().Perm() != mode {
		t.Errorf("%s holds %q with mode %o, want %q with %o", path, data, info.Mode().Perm(), text, mode)
	}
	if left, _ := filepath.Glob(filepath.Join(filepath.Dir(path), TempPrefix+"*")); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestWriteMakesPrivateFoldersAndSetsTheMode(t *testing.T) {
	for _, write := range []func(string, []byte, fs.FileMode) error{Write, WriteUnsynced} {
		path := filepath.Join(t.TempDir(), "a", "b", "file")
		must(t, write(path, []byte("the first text"), PrivateFile))
		expectFile(t, path, "the first text", PrivateFile)
		must(t, write(path, []byte("second"), 0o755))
		expectFile(t, path, "second", 0o755)
		folder, err := os.Stat(filepath.Dir(path))
		must(t, err)
		if folder.Mode().Perm() != PrivateDir {
			t.Errorf("the folder has mode %o", folder.Mode().Perm())
		}
	}
}

func TestAReaderOfTheOldFileIsNotDisturbed(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	must(t, Write(path, []byte("old"), PrivateFile))
	reader, err := os.Open(path)
	must(t, err)
	defer reader.Close()
	must(t, Write(path, []byte("new"), PrivateFile))
	if data, err := io.ReadAll(reader); string(data) != "old" {
		t.Errorf("it read %q, %v", data, err)
	}
}

func TestAWriteThatFailsHalfWayLeavesTheOldFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	must(t, Write(path, []byte("old"), PrivateFile))
	// A limit on file size stands in for a full disk, and holds for root too.
	var usual syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual))
	const limit = 1 << 20
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: limit, Max: usual.Max}))
	err := Write(path, make([]byte, 2*limit), PrivateFile)
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual))
	if !errors.Is(err, syscall.EFBIG) || !strings.Contains(err.Error(), path) {
		t.Errorf("got %v", err)
	}
	expectFile(t, path, "old", PrivateFile)
}

func TestEditKeepsALinkAndTheMode(t *testing.T) {
	target := filepath.Join(t.TempDir(), "zshrc")
	link := filepath.Join(t.TempDir(), ".zshrc")
	must(t, Edit(target, []byte("old"), 0o640))
	expectFile(t, target, "old", 0o640)
	must(t, os.Symlink(target, link))
	must(t, Edit(link, []byte("new"), PrivateFile))
	expectFile(t, target, "new", 0o640)
	if leadsTo, err := os.Readlink(link); leadsTo != target {
		t.Errorf("the link leads to %q, %v", leadsTo, err)
	}
}

func TestEditRefusesWhatItShouldNotReplace(t *testing.T) {
	folder := t.TempDir()
	must(t, Write(filepath.Join(folder, "read-only"), []byte("old"), 0o444))
	must(t, os.Mkdir(filepath.Join(folder, "folder"), PrivateDir))
	must(t, os.Symlink("missing", filepath.Join(folder, "dangling")))
	for name, want := range map[string]string{"read-only": "not a writable file", "folder": "not a writable file", "dangling": "does not exist"} {
		if err := Edit(filepath.Join(folder, name), []byte("new"), PrivateFile); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", name, err, want)
		}
	}
	expectFile(t, filepath.Join(folder, "read-only"), "old", 0o444)
	if _, err := os.Stat(filepath.Join(folder, "dangling")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the dangling link was replaced or followed: %v", err)
	}
}

func TestRemoveForgivesOnlyAMissingFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "folder", "file")
	must(t, Write(path, nil, PrivateFile))
	if Remove(filepath.Dir(path)) == nil {
		t.Error("removing a folder that holds a file gave no error")
	}
	must(t, Remove(path))
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the file is still there: %v", err)
	}
	must(t, Remove(path))
}

func TestReadJSONGivesAllOrNothing(t *testing.T) {
	type record struct{ A, B int }
	path := filepath.Join(t.TempDir(), "record.json")
	for saved, want := range map[string]record{`{"A":1,"B":2}`: {1, 2}, `{"A":1,"B":"two"}`: {}, `{"A":1,`: {}} {
		must(t, Write(path, []byte(saved), PrivateFile))
		if got := ReadJSON[record](path); got != want {
			t.Errorf("%s gave %v", saved, got)
		}
	}
}

func TestLockHasOneHolderAtATime(t *testing.T) {
	path := filepath.Join(t.TempDir(), "folder", "lock")
	unlock, err := Lock(t.Context(), path)
	must(t, err)
	expectFile(t, path, "", PrivateFile)

	impatient, cancel := context.WithTimeout(t.Context(), 4*lockRetryDelay)
	defer cancel()
	if _, err := Lock(impatient, path); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("a second holder got %v", err)
	}

	time.AfterFunc(4*lockRetryDelay, unlock)
	unlockAgain, err := Lock(t.Context(), path)
	must(t, err)
	unlockAgain()
}
