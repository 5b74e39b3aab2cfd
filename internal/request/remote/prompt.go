package remote

import (
	"cmp"
	_ "embed"
	"fmt"
	"os"
	"strings"
	"text/template"

	"everestagi.com/everest/internal/engine/compress"
	"everestagi.com/everest/internal/host/safefile"
	"everestagi.com/everest/internal/text/redact"
)

// The hosted model was trained on exactly these headings.
//
//go:embed prompt.txt
var defaultPrompt string

const defaultFocus = "Which exact results, errors, identifiers, paths, diagnostics and lines of code does the next action need?"

// promptFields are what a template may use. Each has been masked.
type promptFields struct {
	Task, Focus, Command, Output string
}

func loadPrompt(file string) (*template.Template, error) {
	text := defaultPrompt
	if file != "" {
		data, err := os.ReadFile(file)
		if err != nil {
			return nil, fmt.Errorf("compressor.prompt_file: %w", err)
		}
		text = safefile.Text(data)
		if strings.ContainsRune(text, 0) {
			return nil, fmt.Errorf("compressor.prompt_file: %s has NUL bytes; if it is UTF-16 without a byte order mark, save it as UTF-8", file)
		}
	}
	prompt, err := template.New("compressor.prompt_file").Parse(text)
	if err != nil {
		return nil, err
	}
	// A trial run shows whether the template works, and whether the output appears in it.
	const probe = "\x00"
	var trial strings.Builder
	err = prompt.Execute(&trial, promptFields{Output: probe})
	if err == nil && !strings.Contains(trial.String(), probe) {
		err = fmt.Errorf("%s never uses {{.Output}}", file)
	}
	return prompt, err
}

func writePrompt(prompt *template.Template, task string, section compress.Section) (string, error) {
	var output, text strings.Builder
	number := 0
	// Colour codes go first, or one inside a secret would hide it from the mask.
	for line := range strings.SplitSeq(redact.Mask(compress.Plain(strings.TrimSuffix(section.Text, "\n"))), "\n") {
		number++
		fmt.Fprintf(&output, "%d> %s\n", number, strings.TrimSuffix(line, "\r"))
	}
	err := prompt.Execute(&text, promptFields{
		Task:    redact.Mask(cmp.Or(task, "(not known)")),
		Focus:   redact.Mask(cmp.Or(section.Script.Question, defaultFocus)),
		Command: redact.Mask(cmp.Or(strings.TrimSpace(section.Script.Text), "(not known)")),
		Output:  strings.TrimSuffix(output.String(), "\n"),
	})
	return text.String(), err
}
