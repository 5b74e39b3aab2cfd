package doctor

import (
	"os"
	"path/filepath"
	"testing"

	"everestagi.com/everest/internal/agent/editors"
)

func TestOneRemedyCoversEveryAgentInTheTerminal(t *testing.T) {
	env := user(t, nil)
	for _, name := range []string{"codex", "claude"} {
		if err := os.WriteFile(filepath.Join(os.Getenv("PATH"), name), []byte("#!/bin/sh\n"), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	const want = "run: everest install --agents codex,claude"
	if places := Coverage(env); len(places) != 2 || places[0].Remedy != want || places[1].Remedy != want {
		t.Errorf("%+v", places)
	}
}

func TestAnEditorIsCoveredWhileItIsWiredToAProgramThatExists(t *testing.T) {
	env := user(t, map[string]string{
		".vscode-server/data/machineid": "", ".vscode-server/extensions/openai.chatgpt-1.0.0/package.json": "{}", "ann's/everest": "",
	})
	if places := Coverage(env); len(places) != 1 || places[0].Covered || places[0].Remedy != "run: everest editors wire code-remote" {
		t.Fatalf("%+v", places)
	}
	program := filepath.Join(env.Layout.Home, "ann's/everest")
	_, err := editors.Wire(env.Layout, editors.Find(env.Layout)[0], program)
	if places := Coverage(env); err != nil || !places[0].Covered || places[0].Title != "Codex in VS Code (remote)" {
		t.Errorf("%+v: %v", places, err)
	}
	err = os.Remove(program)
	if places := Coverage(env); err != nil || places[0].Covered || places[0].Detail != "its extension calls ~/ann's/everest, which is gone" {
		t.Errorf("without the program: %+v: %v", places, err)
	}
}
