package store

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
)

func TestACopyInAnAgentsFolderGoesWithItsOriginal(t *testing.T) {
	const kept, gone = "aaaaaaaaaaaa", "bbbbbbbbbbbb"
	s, folder := New(t.TempDir(), slog.New(slog.DiscardHandler)), t.TempDir()
	shelf := s.ShelfIn(folder)
	err := errors.Join(shelf.Save(kept, "one"), shelf.Save(gone, "two"), os.Remove(s.OriginalPath(gone)), s.sweepShelves())
	if err != nil || shelf.Size(kept) != 3 || shelf.Size(gone) != 0 {
		t.Fatalf("%d and %d bytes are left: %v", shelf.Size(kept), shelf.Size(gone), err)
	}
	err = s.RemoveCopies()
	if left, _ := os.ReadDir(folder); err != nil || len(left) > 0 {
		t.Errorf("%v is left: %v", left, err)
	}
}

func TestNoLinkLeadsOutOfAnAgentsFolder(t *testing.T) {
	const id = "aaaaaaaaaaaa"
	s, folder, outside := New(t.TempDir(), slog.New(slog.DiscardHandler)), t.TempDir(), t.TempDir()
	users := filepath.Join(outside, "ctx", id)
	err := errors.Join(os.Mkdir(filepath.Dir(users), 0o700), os.WriteFile(users, []byte("mine"), 0o600), os.Symlink(outside, folder+"/everest"))
	if err != nil || s.ShelfIn(folder).Save(id, "ours") == nil {
		t.Fatalf("it was saved: %v", err)
	}
	_ = s.RemoveCopies()
	if text, _ := os.ReadFile(users); string(text) != "mine" {
		t.Errorf("the user's file holds %q", text)
	}
}
