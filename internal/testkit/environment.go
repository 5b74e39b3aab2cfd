package testkit

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// EmptyEnvironment leaves a test no variables but a new HOME, which it gives, and a PATH with no programs.
func EmptyEnvironment(t *testing.T) (home string) {
	home = t.TempDir()
	programs := t.TempDir()
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		if name != "TMPDIR" {
			t.Setenv(name, "") // which restores it afterwards
			_ = os.Unsetenv(name)
		}
	}
	t.Setenv("HOME", home)
	t.Setenv("PATH", programs)
	return home
}

// InstallProgram makes a shell script the only program on a test's PATH.
func InstallProgram(t *testing.T, name, script string) {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+script+"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir)
}

// WriteFile also makes the file's folder.
func WriteFile(t testing.TB, file, text string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
}
