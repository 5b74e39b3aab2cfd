package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"everestagi.com/everest/internal/testkit"
)

func (u *agentUser) choosesGeminiLogin(login string) {
	u.write(".gemini/settings.json", testkit.JSON(testkit.Object{
		"security":  testkit.Object{"auth": testkit.Object{"selectedType": login}},
		"general":   testkit.Object{"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
		"privacy":   testkit.Object{"usageStatisticsEnabled": false},
		"telemetry": testkit.Object{"enabled": false},
		// It lists its two built-in skills in either order.
		"skills": testkit.Object{"disabled": []string{"antigravity-support"}},
	}))
}

var geminiDriver = driver{
	name: "gemini", args: "--skip-trust --approval-mode yolo -p", resume: "--resume=latest",
	setUp: func(u *agentUser) {
		u.link(need(u.t, "node", false))
		u.env = append(u.env, "GEMINI_API_KEY="+madeUpKey, "GEMINI_FORCE_FILE_STORAGE=true")
		u.choosesGeminiLogin("gemini-api-key")
	},
	runs:  func(command string) move { return calls("run_shell_command", testkit.Object{"command": command}) },
	reads: func(file string) move { return calls("read_file", testkit.Object{"file_path": file}) },
	edits: func(file, old, replacement string) move {
		return calls("replace", testkit.Object{"file_path": file, "old_string": old, "new_string": replacement, "instruction": "mend it"})
	},
	mayDiffer: []string{"header Accept-Encoding", "header Connection"},
}

func TestEverestChangesNothingElseForGeminiOnVertex(t *testing.T) {
	t.Parallel()
	u := geminiDriver.newUser(t)
	u.env = append(u.env, "GOOGLE_API_KEY="+madeUpKey)
	u.choosesGeminiLogin("vertex-ai")
	wantContains(t, fmt.Sprint(u.wantOnlyResultsToDiffer(geminiDriver)), "aiplatform.googleapis.com/v1beta1/publishers/google/models/")
}

func TestGeminiWithNoChosenLoginStillStarts(t *testing.T) {
	t.Parallel()
	u := geminiDriver.newUser(t)
	u.write(".gemini/settings.json", strings.Replace(u.read(".gemini/settings.json"), "selectedType", "unused", 1))
	wantContains(t, u.starts(geminiDriver, true)("go").stderr, "so Gemini CLI runs without Everest")
	wantContains(t, u.model.LastTurn(t).Host, "generativelanguage.googleapis.com")
}

func TestGeminisCollapsedResultsKeepTheirShortTexts(t *testing.T) {
	t.Parallel()
	d, u := geminiDriver, geminiDriver.newUser(t)
	u.write(filepath.Join(u.project, "tests.out"), testkit.TestLog(800))
	u.fake("check", `sed "s/test_parse/test_part$1/" tests.out; exit 1`)
	const commands = 13
	var moves []move
	for n := range commands {
		moves = append(moves, d.runs(fmt.Sprint("check ", n)))
	}
	u.plays(moves...)
	u.starts(d, true)("go")
	wantContains(t, u.results(commands)[0], testkit.Failure)
	wantContains(t, u.everest("show", "--limit", "50").stdout, "the agent cut it down")
	u.plays(append(moves, d.runs("true"))...)
	u.starts(d, true)("more", d.resume)
	u.results(commands + 1)
	u.wantStable()
}

func TestGeminiReadsNoOtherProjectsOriginals(t *testing.T) {
	t.Parallel()
	d, u := geminiDriver, geminiDriver.newUser(t)
	u.plays(d.runs("pytest -v"))
	u.starts(d, true)("go")
	u.plays(d.reads(testkit.OriginalPath(u.results(1)[0])))
	u.project = filepath.Join(u.project, "..", "other")
	u.write(filepath.Join(u.project, "README"), "")
	u.starts(d, true)("go")
	wantContains(t, u.results(1)[0], "not in workspace")
}

func TestGeminiIsPrunedAtMax(t *testing.T) {
	t.Parallel()
	geminiDriver.newUser(t).wantPruning(geminiDriver)
}
