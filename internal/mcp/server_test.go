package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/mcp/symbols"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/testkit"
)

type object = map[string]any

type client struct {
	*sdk.ClientSession
	t       *testing.T
	env     *service.Env
	project string
}

func connect(t *testing.T, contextTools bool) client { return connectAs(t, "test", contextTools) }

func connectAs(t *testing.T, name string, contextTools bool) client {
	c := client{t: t, env: service.Open(paths.Under(t.TempDir())), project: t.TempDir()}
	c.env.Config.Context.Guidance.MCPTools = contextTools
	serverIn, clientOut := io.Pipe()
	clientIn, serverOut := io.Pipe()
	done := make(chan error)
	go func() { done <- Serve(t.Context(), c.env, Options{c.project, "run1"}, serverIn, serverOut) }()
	var err error
	transport := &sdk.IOTransport{Reader: clientIn, Writer: clientOut}
	c.ClientSession, err = sdk.NewClient(&sdk.Implementation{Name: name}, nil).Connect(t.Context(), transport, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = c.Close()
		if err := <-done; err != nil {
			t.Error(err)
		}
		c.env.Close()
	})
	return c
}

// call gives a tool's text, after "error: " if it failed.
func (c client) call(name string, arguments object) string {
	c.t.Helper()
	result, err := c.CallTool(c.t.Context(), &sdk.CallToolParams{Name: name, Arguments: arguments})
	if err != nil {
		c.t.Fatal(err)
	}
	text := result.Content[0].(*sdk.TextContent).Text
	if result.IsError {
		return "error: " + text
	}
	return text
}

func (c client) expect(name string, arguments object, want string) {
	c.t.Helper()
	if got := c.call(name, arguments); !strings.HasPrefix(got, want) {
		c.t.Errorf("%s:\ngot  %.400q\nwant %.400q", name, got, want)
	}
}

func TestTheToolsAreReadOnlyAndFollowTheSetting(t *testing.T) {
	for on, want := range map[bool]string{
		true:  "architecture code_snippet context_crush context_externalize context_retrieve context_search impact trace_path",
		false: "architecture code_snippet impact trace_path",
	} {
		c := connect(t, on)
		var names []string
		for tool, err := range c.Tools(t.Context(), nil) {
			if err != nil || !tool.Annotations.ReadOnlyHint {
				t.Fatalf("%+v, %v", tool, err)
			}
			names = append(names, tool.Name)
		}
		slices.Sort(names)
		if strings.Join(names, " ") != want || strings.Contains(c.InitializeResult().Instructions, "compress:") {
			t.Errorf("got %v", names)
		}
	}
}

func TestAStoredTextIsFoundAndPagedBack(t *testing.T) {
	c := connect(t, true)
	text := testkit.TestLog(3000) + strings.Repeat(`"é" `, 20_000) + "\nthe zebra escaped\n"
	last := strings.Count(text, "\n")
	stub := c.call("context_externalize", object{"text": text})
	id := regexp.MustCompile(`ctx-[0-9a-f]{12}`).FindString(stub)
	if id == "" || len(stub) > 400 {
		t.Fatalf("got %q", stub)
	}
	c.expect("context_search", object{"query": "zebra", "limit": "1"}, fmt.Sprintf("%s line %d\n", id, last))
	c.expect("context_search", object{"query": "giraffe"}, "No match in this project's 1 original.")
	c.expect("context_retrieve", object{"id": id, "grep": "zeb+ra"}, fmt.Sprintf("%d:the zebra escaped\n", last))
	c.expect("context_retrieve", object{"id": id, "lines": last}, "the zebra escaped\n")

	footer := regexp.MustCompile(`\[\d+ lines in all; for more, repeat with lines="(.*)"\]$`)
	var joined string
	for lines := ""; ; {
		page := c.call("context_retrieve", object{"id": id, "lines": lines})
		if escaped, _ := json.Marshal(page); len(escaped) > 30_000 || strings.Count(page, "\n") > 2000 {
			t.Fatalf("page %q has %d bytes", lines, len(escaped))
		}
		more := footer.FindStringSubmatch(page)
		joined += footer.ReplaceAllString(page, "")
		if more == nil {
			break
		}
		lines = more[1]
		if strings.Contains(lines, "+") {
			joined = strings.TrimSuffix(joined, "\n") // the page ended inside a line
		}
	}
	if joined != text {
		t.Errorf("the pages add up to %d bytes, not %d", len(joined), len(text))
	}
}

func TestCrushFoldsAndKeepsTheOriginal(t *testing.T) {
	c, log := connect(t, true), testkit.TestLog(300)
	folded := c.call("context_crush", object{"text": log})
	if len(folded) > len(log)/5 {
		t.Fatalf("got %q", folded)
	}
	path := testkit.OriginalPath(folded)
	c.expect("context_retrieve", object{"id": path}, log[:10_000])
	c.expect("context_search", object{"query": strings.Fields(log[len(log)/2:])[2]}, "ctx-"+filepath.Base(path))
	c.expect("context_crush", object{"text": "brief"}, "brief")
}

func TestMistakesAreExplained(t *testing.T) {
	c := connect(t, true)
	c.expect("context_retrieve", object{"id": "ctx-0123456789ab"}, "error: ctx-0123456789ab has expired")
	c.expect("context_retrieve", object{"id": "../config.toml"}, "error: an id is 12 hex digits")
	c.expect("context_retrieve", object{"id": "0123456789ab", "lines": "9-2"}, "error: lines are given as A-B")
	c.expect("context_retrieve", nil, `error: context_retrieve needs "id"`)
	c.expect("context_search", object{"query": "a", "limit": -1}, "error: limit must be a whole number")
	c.expect("context_search", object{"query": []int{1}}, "error: query must be a string")
	c.expect("code_snippet", object{"name": "a"}, `error: code_snippet has no "name"; it takes: symbol, max_lines`)
}

func TestCodeToolsAnswerAndSnippetsAreRecorded(t *testing.T) {
	c := connect(t, true)
	if !symbols.Available {
		c.expect("impact", object{"symbol": "b"}, "error: the code tools are absent")
		return
	}
	source := "def a():\n    b()\n    return 1 < 2\n\ndef b(): pass\nclass C:\n    def a(self): pass\n" + strings.Repeat("# filler\n", 100)
	if err := os.WriteFile(filepath.Join(c.project, "m.py"), []byte(source), 0o600); err != nil {
		t.Fatal(err)
	}
	const whole = `{"symbol":"a","file":"m.py","start_line":1,"end_line":3,"body":"def a():\n    b()\n    return 1 < 2","file_bytes":980}`
	c.expect("code_snippet", object{"symbol": "a"},
		"a is ambiguous. Ask again with one of:\nm.py:a:1 (function, 3 lines)\nm.py:C.a:7 (method, 1 line)")
	c.expect("code_snippet", object{"symbol": "m.py:a:1"}, whole)
	entries, err := c.env.Store.EntriesOf("run1")
	if err != nil || len(entries) != 1 || entries[0].Line != store.LineSnippet || entries[0].Count != 1 ||
		entries[0].Bytes != int64(len(source)-len(whole)) {
		t.Errorf("got %+v, %v", entries, err)
	}
	c.expect("code_snippet", object{"symbol": "m.a", "max_lines": 1},
		`{"symbol":"a","file":"m.py","start_line":1,"end_line":3,"body":"def a():","file_bytes":980,`+
			`"note":"cut short: the rest is lines 2-3 of the file"}`)
	c.expect("trace_path", object{"from": "m.a", "to": "b"}, "a m.py:1\n-> b m.py:5 (called at line 2)\n")
	c.expect("impact", object{"symbol": "b"}, "b m.py:5\nUsed directly by (1):\n m.py: a:2\n")
	c.expect("architecture", nil, "m.py: a():1-3 b():5-5 C:6-7 C.a():7-7\n")
}

// As JSON inside the JSON that Codex's code mode prints, a quote reached the model as \\\".
func TestAnAgentGetsASnippetAsPlainSource(t *testing.T) {
	if !symbols.Available {
		t.Skip(symbols.ErrAbsent)
	}
	c := connectAs(t, "codex-mcp-client", true)
	const function = "// Greet greets.\nfunc Greet() {\n\tprint(\"hi\\n\")\n}"
	if err := os.WriteFile(filepath.Join(c.project, "m.go"), []byte("package m\n\n"+function+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	c.expect("code_snippet", object{"symbol": "Greet"}, "Greet m.go:4-6, below its comment\n"+function)
	c.expect("code_snippet", object{"symbol": "Greet", "max_lines": 1},
		"Greet m.go:4-6, below its comment\n// Greet greets.\nfunc Greet() {\n[cut short: the rest is lines 5-6 of the file]")
}

func TestBinaryFilesAreSkipped(t *testing.T) {
	if !symbols.Available {
		t.Skip(symbols.ErrAbsent)
	}
	c := connect(t, true)
	video := "function play() {}\n" + strings.Repeat("G@", 500) + "\x00"
	if err := os.WriteFile(filepath.Join(c.project, "clip.ts"), []byte(video), 0o600); err != nil {
		t.Fatal(err)
	}
	if got := c.call("code_snippet", object{"symbol": "play"}); !strings.HasPrefix(got, "error: no declaration") ||
		!strings.Contains(got, "clip.ts") {
		t.Error(got)
	}
}

func TestAFileThatWouldTakeMinutesIsSkipped(t *testing.T) {
	if !symbols.Available {
		t.Skip(symbols.ErrAbsent)
	}
	c := connect(t, true)
	for name, value := range map[string]string{
		"nested":       strings.Repeat("f([", 40_000) + strings.Repeat("])", 40_000),
		"never closed": strings.Repeat("[", 60_000),
	} {
		if err := os.WriteFile(filepath.Join(c.project, "deep.js"), []byte("function deep() { return "+value+" }"), 0o600); err != nil {
			t.Fatal(err)
		}
		if got := c.call("code_snippet", object{"symbol": "deep"}); !strings.Contains(got, "too long to parse, such as deep.js") {
			t.Errorf("%s: %s", name, got)
		}
	}
}

func TestACodeToolThatHangsStillAnswers(t *testing.T) {
	hangs := func(*server, context.Context, arguments) (string, error) {
		<-t.Context().Done()
		return "", nil
	}
	if _, err := bounded(hangs, time.Millisecond)(nil, t.Context(), nil); err == nil || !strings.Contains(err.Error(), "use grep") {
		t.Error(err)
	}
}

func TestAnAgentUnderARuleOnReadingGetsNoCodeTool(t *testing.T) {
	testkit.EmptyEnvironment(t)
	c := connectAs(t, "claude-code", true)
	isListed := func() bool {
		listed, err := c.ListTools(t.Context(), nil)
		return err == nil && slices.ContainsFunc(listed.Tools, func(tool *sdk.Tool) bool { return isCodeTool(tool.Name) })
	}
	if !isListed() {
		t.Error("with no rule, the code tools are missing")
	}
	testkit.WriteFile(t, filepath.Join(c.project, ".claude", "settings.json"), `{"permissions": {"deny": ["Read(./secrets/**)"]}}`)
	if isListed() {
		t.Error("they are listed")
	}
	c.expect("code_snippet", object{"symbol": "signing_key"}, "error: this tool is switched off")
}

func TestCodexIsNotToldOfTheShellComment(t *testing.T) {
	testkit.EmptyEnvironment(t)
	got := connectAs(t, "codex-mcp-client", true).InitializeResult().Instructions
	if !strings.Contains(got, "// compress:") || strings.Contains(got, "# ") {
		t.Error(got)
	}
}

func TestAnotherProjectsOriginalIsNotGiven(t *testing.T) {
	c := connect(t, true)
	id := regexp.MustCompile(`ctx-[0-9a-f]{12}`).FindString(c.call("context_externalize", object{"text": testkit.TestLog(300)}))
	other := server{env: c.env, Options: Options{Project: t.TempDir()}}
	if text, err := other.retrieve(t.Context(), arguments{"id": id}); err == nil || text != "" {
		t.Errorf("%.100q, %v", text, err)
	}
}
