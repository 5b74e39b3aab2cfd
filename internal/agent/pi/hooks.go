package pi

import (
	"bytes"
	_ "embed"
	"errors"
	"path/filepath"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/agent/settings"
)

//go:embed everest.ts
var extensionSource []byte

const extensionName = "everest.ts"

func extensionFor(program string, isWired bool) []byte {
	const placeholder = `{ program: "everest", isWired: false }`
	values := settings.EncodeJSON(settings.Object{"program": program, "isWired": isWired})
	return bytes.Replace(extensionSource, []byte(placeholder), []byte(values), 1)
}

// hooks are the extension, in the folder from which Pi always loads them.
type hooks struct{}

func (hooks) Folder(home string) string { return folder(home) }

func (hooks) File(home string) string {
	return filepath.Join(folder(home), "extensions", extensionName)
}

func (hooks) IsWired(text []byte) bool {
	return bytes.Contains(text, []byte("// Everest's extension for Pi."))
}

func (h hooks) Wire(text []byte, target agent.HookTarget, before *agent.Before) (wired []byte, err error) {
	if before.FileExisted && !h.IsWired(text) {
		return nil, errors.New("it is not Everest's extension; move it away")
	}
	return extensionFor(target.Program, true), nil
}

func (hooks) Unwire(file string, _ []byte, _ agent.Before) (changed bool, err error) {
	return agent.RemoveOwnFile(file)
}
