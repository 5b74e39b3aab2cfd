package testkit

import (
	"fmt"
	"regexp"
	"strings"
)

// Failure is the one message that matters in a TestLog.
const Failure = "AssertionError: 2024-02-29 came out as 2024-03-01"

// TestLog is a run of tests, of which the one in the middle fails.
func TestLog(tests int) string {
	var log strings.Builder
	fmt.Fprintf(&log, "collected %d items\n\n", tests)
	for n := range tests {
		outcome := "PASSED"
		if n == tests/2 {
			outcome = "FAILED"
		}
		fmt.Fprintf(&log, "tests/test_dates.py::test_parse[%d] %s\n", n, outcome)
	}
	fmt.Fprintf(&log, "\n=== FAILURES ===\nE   %s\n\ntests/test_dates.py:41: AssertionError\n", Failure)
	fmt.Fprintf(&log, "=== 1 failed, %d passed in 0.52s ===\n", tests-1)
	return log.String()
}

// Source is a file of similar functions, each with a name made from prefix.
func Source(prefix string, functions int) string {
	var source strings.Builder
	for n := range functions {
		fmt.Fprintf(&source, "func %s%d(order Order) int {\n\treturn order.Total(%q) * %d\n}\n\n", prefix, n, prefix, n)
	}
	return source.String()
}

// Headers that Codex puts before a command's output, and a script's.
const (
	ExecHeader = "Chunk ID: 0a1b2c\nWall time: 0.4000 seconds\nProcess exited with code 1\nOriginal token count: 9\nOutput:\n"
	// TrimmedHeader is what the model gets of ExecHeader.
	TrimmedHeader = "Process exited with code 1\nOutput:\n"
	ScriptHeader  = "Script completed\nWall time 0.1 seconds\nOutput:\n"
)

// Envelope is what a script's text(result) prints for a command.
func Envelope(output string) string {
	return `{"chunk_id":"0a1b2c","wall_time_seconds":0.1,"exit_code":1,"original_token_count":9,"output":` + JSON(output) + `}`
}

var originalPath = regexp.MustCompile(`, (/[^\n\]]*/ctx/[0-9a-f]{12})\]`)

// OriginalPath gives the file that a shortened result names, or "".
func OriginalPath(text string) string {
	if match := originalPath.FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}
