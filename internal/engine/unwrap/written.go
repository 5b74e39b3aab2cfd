package unwrap

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/engine/check"
	"everestagi.com/everest/internal/engine/command"
	"everestagi.com/everest/internal/engine/compress"
)

const patchOpening = "*** Begin Patch"

// Written gives the long texts that the model wrote to files in a call. Pointers may lead to them.
func Written(call command.Call) (written []compress.Sent) {
	if strings.Contains(call.Arguments, patchOpening) {
		for _, patch := range patchesIn(call.Arguments) {
			written = append(written, writtenByPatch(patch)...)
		}
		return written
	}
	args := gjson.Parse(call.Arguments)
	file := cmp.Or(args.Get("file_path").Str, args.Get("filePath").Str, args.Get("path").Str)
	if !args.IsObject() || file == "" {
		return nil
	}
	for key, value := range args.ForEach {
		// What an edit replaced is no longer in the file, and would be a misleading target.
		if isLong(value.Str) && !strings.HasPrefix(key.Str, "old") {
			written = append(written, writtenTo(file, value.Str))
		}
	}
	return written
}

func isLong(text string) bool { return strings.Count(text, "\n") >= check.MinPointed }

func writtenTo(file string, texts ...string) compress.Sent {
	return compress.Sent{Subject: check.Subject{Files: []string{file}, Written: true}, Texts: texts}
}

// patchesIn finds the patches of a call: its whole input, a JSON argument, or a string in a script.
func patchesIn(arguments string) (patches []string) {
	if strings.HasPrefix(arguments, patchOpening) {
		return []string{arguments}
	}
	// JSON is JavaScript too.
	for _, t := range tokenize(arguments) {
		if t.isLiteral && strings.HasPrefix(t.text, patchOpening) {
			patches = append(patches, t.text)
		}
	}
	return patches
}

// writtenByPatch gives each file's part of a patch twice: as a read will show it, and with its signs, as a diff will.
func writtenByPatch(patch string) (written []compress.Sent) {
	for part := range strings.SplitSeq(patch, "\n*** ") {
		heading, body, _ := strings.Cut(part, "\n")
		action, file, _ := strings.Cut(heading, " File: ")
		if action != "Add" && action != "Update" || !isLong(body) {
			continue
		}
		var result strings.Builder
		for line := range strings.Lines(body) {
			switch line[0] {
			case '+', ' ':
				result.WriteString(line[1:])
			default: // "@@" or a removed line ends a run: the model should not have to piece the text together
				result.WriteString(line)
			}
		}
		written = append(written, writtenTo(file, result.String(), body))
	}
	return written
}
