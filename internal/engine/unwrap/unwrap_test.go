package unwrap

import (
	"slices"
	"strings"
	"testing"

	"everestagi.com/everest/internal/engine/command"
	"everestagi.com/everest/internal/engine/compress"
	"everestagi.com/everest/internal/testkit"
)

func script(source string) Action { return ParseCall(command.Call{Name: "exec", Arguments: source}) }

func TestCommandsOfACall(t *testing.T) {
	for call, want := range map[command.Call][]string{
		{Name: "exec_command", Arguments: `{"cmd":"make"}`}:                                              {"make"},
		{Name: "shell_command", Arguments: `{"command":"make"}`}:                                         {"make"},
		{Name: "shell", Arguments: `{"command":["bash","-lc","cat a b"]}`}:                               {"cat a b"},
		{Name: "shell", Arguments: `{"command":["cat","a b"]}`}:                                          {"cat 'a b'"},
		{Name: "exec", Arguments: `text(await tools.exec_command({cmd:'echo \'\x41\u{e9}\'\n', n: 1}))`}: {"echo 'Aé'\n"},
		{Name: "exec", Arguments: "// tools.exec_command({cmd: 'no'})\nconst r = /['\"]/; " +
			"await Promise.allSettled([tools.exec_command({\"cmd\": \"a\"}), tools.exec_command({cmd: `b ${f(1)} c`})])"}: {"a", "b $X c"},
		{Name: "exec", Arguments: `for (const cmd of ["cat a", "go vet"]) text(await tools.exec_command({cmd}))`}: {"", "cat a", "go vet"},
	} {
		var got []string
		for _, source := range ParseCall(call).Sources {
			got = append(got, source.Script.Text)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", call.Arguments, got, want)
		}
	}
}

func TestOutputsOfAResult(t *testing.T) {
	log, code := testkit.TestLog(80), testkit.Source("price", 50)
	one := script(`text(await tools.exec_command({cmd: "pytest"}))`)
	two := script(
		`const rs = await Promise.allSettled([tools.exec_command({cmd: "cat a.go"}), tools.exec_command({cmd: "pytest"})]); ` +
			`rs.forEach((r, i) => text({i, ...r}))`,
	)
	settled := func(output string) string {
		return `{"i":0,"status":"fulfilled","value":` + testkit.Envelope(output) + `}`
	}
	shell := ParseCall(command.Call{Name: "shell", Arguments: `{"command":["cat","a.go"]}`})
	// Codex's cut, just after one backslash and just before a quote that has lost its own.
	head, tail := testkit.Envelope(code), testkit.Envelope(code)
	head, tail = head[:strings.LastIndex(head, `\`)+1], tail[strings.Index(tail, `\"`)+1:]
	const marker = "…900 tokens truncated…"

	for name, c := range map[string]struct {
		action Action
		parts  []string
		want   []string // the command and the text of each output
	}{
		"raw text":      {one, []string{testkit.ScriptHeader, log}, []string{"pytest", log}},
		"joined parts":  {one, []string{testkit.ScriptHeader + "\n" + testkit.Envelope(log)}, []string{"pytest", log}},
		"allSettled":    {two, []string{testkit.ScriptHeader, settled(code), settled(log)}, []string{"cat a.go", code, "pytest", log}},
		"a short first": {two, []string{testkit.ScriptHeader, settled("short"), settled(log)}, []string{"pytest", log}},
		"still running": {one, []string{`{"chunk_id":"1","session_id":7,"output":` + testkit.JSON(log) + `}`}, []string{"pytest", log}},
		"cut in half": {two, []string{"Warning: truncated output (original token count: 9)\nTotal output lines: 2\n\n" + head + marker + tail},
			[]string{"cat a.go\npytest", code[:len(code)-1] + `\` + marker + code[len("func price0(order Order) int {\n\treturn order.Total("):]}},
		"MCP, with JSON in its text": {script(`text(await tools.mcp__ci__logs({}))`),
			[]string{testkit.JSON(testkit.Object{"content": []testkit.Object{{"text": testkit.JSON(testkit.Object{"stdout": log})}}})},
			[]string{"mcp__ci__logs", log}},
		"old header": {shell, []string{"Exit code: 0\nWall time: 0 seconds\nOutput:\n" + code}, []string{"cat a.go", code}},
		"old JSON":   {shell, []string{`{"output":` + testkit.JSON(code) + `,"metadata":{"exit_code":0}}`}, []string{"cat a.go", code}},
		"a file's JSON": {script(`text((await tools.exec_command({cmd: "cat a.json"})).output)`), []string{testkit.Envelope(log)},
			[]string{"cat a.json", testkit.Envelope(log)}},
		"a data URL":              {one, []string{"data:image/png;base64," + strings.Repeat("A", 4000)}, nil},
		"a short output":          {one, []string{testkit.ExecHeader + "é\n"}, []string{"pytest", "é\n"}},
		"a short, escaped output": {one, []string{testkit.Envelope(strings.Repeat("ok\n", 9))}, []string{"pytest", strings.Repeat("ok\n", 9)}},
		"an echoed command":       {one, []string{"Command: a\nb\n" + testkit.ExecHeader + log}, []string{"pytest", log}},
		"an unknown name":         {one, []string{`{"other":` + testkit.JSON(log) + `}`}, []string{"pytest", log}},
	} {
		var got []string
		for _, section := range Outputs(Result(c.action, c.parts)) {
			got = append(got, section.Script.Text, section.Text)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s:\ngot  %.200q\nwant %.200q", name, got, c.want)
		}
	}
}

// Stored decisions number the lines of this text, so its layout is a stored format.
func TestDecodedLayoutNeverChanges(t *testing.T) {
	log := testkit.TestLog(80)
	got := compress.Original(
		Result(script(`text(await tools.exec_command({cmd: "pytest"}))`), []string{testkit.ScriptHeader, testkit.Envelope(log), "end"}),
	)
	want := testkit.ScriptHeader + `{"chunk_id":"0a1b2c","wall_time_seconds":0.1,"exit_code":1,"original_token_count":9,"output":"""` +
		"\n" + log + `"""}` + "\nend"
	if got != want {
		t.Fatalf("%q", got)
	}
}

func FuzzParseCall(f *testing.F) {
	f.Add("exec", "text(await tools.exec_command({cmd: `a ${`b${c}`}`})); x = /a/ / 2; tools.write_stdin({session_id: 4})")
	f.Add("shell", `{"command":["sh","-c","ls"]}`)
	f.Fuzz(func(t *testing.T, name, arguments string) {
		if len(ParseCall(command.Call{Name: name, Arguments: arguments}).Sources) == 0 {
			t.Fatal("no source")
		}
	})
}

// Decoding may change quotes, escapes and line ends, and nothing else.
func FuzzResultLosesNoText(f *testing.F) {
	f.Add(`{"output":"a\n`, `b"}`)
	f.Add(testkit.ScriptHeader+`x {"text":"{\"body\":\"a\\n`, `…5 tokens truncated…"x\`)
	f.Fuzz(func(t *testing.T, before, after string) {
		part := before + strings.Repeat("123456", 400) + after
		if strings.Contains(part, `\u`) {
			return
		}
		digits := func(text string) string {
			return strings.Map(func(r rune) rune { return map[bool]rune{true: r, false: -1}[r >= '0' && r <= '9'] }, text)
		}
		if got := compress.Original(Result(Action{}, []string{part})); digits(got) != digits(part) {
			t.Fatalf("%q", got)
		}
	})
}

func TestARangeFromALogsMiddleWasChosen(t *testing.T) {
	for arguments, want := range map[string]bool{
		`{"file_path": "app.log"}`:                            false,
		`{"file_path": "app.log", "offset": 1, "limit": 500}`: false,
		`{"file_path": "app.log", "offset": 300}`:             true,
		`{"file_path": "app.log", "start_line": 300}`:         true,
		`{"path": "app.log", "view_range": [300, 800]}`:       true,
	} {
		if got := ParseCall(command.Call{Name: "read", Arguments: arguments}).Script().Selects(); got != want {
			t.Errorf("%s: got %v", arguments, got)
		}
	}
}
