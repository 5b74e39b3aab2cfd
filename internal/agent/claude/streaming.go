package claude

import (
	"bufio"
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"everestagi.com/everest/internal/agent"
)

// Behind a base URL, Claude Code shows a tool's input only once it is complete, unless this is set.
// It changes the tools' definitions, to which earlier thinking is bound, so a conversation must keep what it had.
const streamingVariable = "CLAUDE_CODE_ENABLE_FINE_GRAINED_TOOL_STREAMING"

// mayStreamTools is true for a new conversation, and for one that has streamed so far.
func mayStreamTools(home, project string, line agent.CommandLine) bool {
	if !(launcher{}).Purpose(line).Resumes {
		return true
	}
	file, found := resumedTranscript(home, project, line)
	return !found || hasStreamed(file)
}

var notInFolderName = regexp.MustCompile(`[^a-zA-Z0-9]`)

// resumedTranscript gives the project's latest one, unless the command line has a session's id or file.
func resumedTranscript(home, project string, line agent.CommandLine) (file string, found bool) {
	projects := filepath.Join(folder(home), "projects")
	if name := line.Value("-r", "--resume"); name != "" {
		if filepath.Ext(name) == ".jsonl" {
			return name, true
		}
		folders, _ := os.ReadDir(projects)
		for _, each := range folders {
			file := filepath.Join(projects, each.Name(), name+".jsonl")
			if _, err := os.Stat(file); err == nil {
				return file, true
			}
		}
	}
	return latestTranscript(filepath.Join(projects, notInFolderName.ReplaceAllString(project, "-")))
}

func latestTranscript(dir string) (file string, found bool) {
	var latest time.Time
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		info, err := entry.Info()
		if err == nil && filepath.Ext(entry.Name()) == ".jsonl" && info.ModTime().After(latest) {
			latest = info.ModTime()
			file = filepath.Join(dir, entry.Name())
		}
	}
	return file, file != ""
}

// hasStreamed goes by the last line that records the tools' definitions. Inside a message, the quotes would be escaped.
func hasStreamed(transcript string) (streamed bool) {
	file, err := os.Open(transcript)
	if err != nil {
		return false
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	lines.Buffer(make([]byte, 1<<20), 256<<20)
	for lines.Scan() {
		if bytes.Contains(lines.Bytes(), []byte(`"input_schema":`)) {
			streamed = bytes.Contains(lines.Bytes(), []byte(`"eager_input_streaming":true`))
		}
	}
	return streamed
}
