package cli

import (
	"encoding/binary"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/rogpeppe/go-internal/testscript"

	"everestagi.com/everest/internal/agent/claude"
	"everestagi.com/everest/internal/agent/hooks"
	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/config"
	"everestagi.com/everest/internal/testkit"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"everest": func() { os.Exit(Main(os.Args[1:])) }})
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("HOME", filepath.Join(env.WorkDir, "home"))
			env.Setenv("SHELL", "/bin/bash")
			// Only the test's own programs, so that no agent of this machine's is found.
			env.Setenv("PATH", filepath.SplitList(env.Getenv("PATH"))[0])
			log := testkit.TestLog(300) + "fin: é 日本 😀\n"
			var wide []byte
			for _, unit := range utf16.Encode([]rune("\ufeff" + log)) {
				wide = binary.LittleEndian.AppendUint16(wide, unit)
			}
			for name, text := range map[string]string{
				"tests.out": log, "crlf.out": strings.ReplaceAll(log, "\n", "\r\n"), "bom.out": "\ufeff" + log, "utf16.out": string(wide),
				"unmarked.out": string(wide[2:]), "latin1.out": log + "caf\xe9\n", "short.out": "\ufeffcaf\xe9\r\n", "home/.keep": "",
			} {
				path := filepath.Join(env.WorkDir, name)
				if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
					return err
				}
				if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
					return err
				}
			}
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// exits CODE ARG...: everest ends with that code.
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				if err := ts.Exec("everest", args[1:]...); fmt.Sprint(err) != "exit status "+args[0] {
					ts.Fatalf("got %v", err)
				}
			},
			// holds QUOTED: stdout has these bytes.
			"holds": func(ts *testscript.TestScript, _ bool, args []string) {
				if want, _ := strconv.Unquote(args[0]); want == "" || !strings.Contains(ts.ReadFile("stdout"), want) {
					ts.Fatalf("%s is missing", args[0])
				}
			},
			// noteid: $ID becomes the original that stdout names.
			"noteid": func(ts *testscript.TestScript, _ bool, _ []string) {
				ts.Setenv("ID", filepath.Base(testkit.OriginalPath(ts.ReadFile("stdout"))))
			},
			// hook FILE CONVERSATION: Claude Code's hook is called with a test's output.
			"hook": func(ts *testscript.TestScript, _ bool, args []string) {
				env := service.Open(paths.Under(ts.Getenv("HOME")))
				defer env.Close()
				call := testkit.JSON(testkit.Object{
					"hook_event_name": "PostToolUse", "session_id": args[1], "cwd": "/shop", "tool_name": "Bash", "tool_use_id": "a",
					"tool_input": testkit.Object{"command": "pytest"}, "tool_response": testkit.Object{"stdout": ts.ReadFile(args[0])},
				})
				if hooks.Answer(t.Context(), env, claude.Agent, "everest", strings.NewReader(call)) == nil {
					ts.Fatalf("the hook changed nothing")
				}
			},
			// history DAYS: so many days of work on a key in ~/shop and ~/blog, and then the odd requests.
			"history": func(ts *testscript.TestScript, _ bool, args []string) {
				home := ts.Getenv("HOME")
				env := service.Open(paths.Under(home))
				defer env.Close()
				days, _ := strconv.Atoi(args[0])
				ts.Check(env.Store.Write(testkit.History(time.Now().Add(-time.Minute), days, home+"/shop", home+"/blog"), time.Now()))
				ts.Check(env.Store.Write(testkit.OddRequests(time.Now()), time.Now()))
			},
			// converse MODEL: one request with a test log goes through a proxy.
			"converse": func(ts *testscript.TestScript, _ bool, args []string) { converse(t, ts, args[0]) },
		},
	})
}

func converse(t *testing.T, ts *testscript.TestScript, model string) {
	env := service.Open(paths.Under(ts.Getenv("HOME")))
	defer env.Close()
	upstream, err := config.ParseBaseURL(testkit.NewModel(t).URL + "/v1")
	ts.Check(err)
	running, err := env.StartProxy("127.0.0.1:0", env.Routes().AllTo(upstream), env.RewriteOptions())
	ts.Check(err)
	defer running.Stop(t.Context(), 0)
	response, err := http.Post("http://"+running.Address()+"/v1/responses", "application/json", strings.NewReader(testkit.JSON(testkit.Object{
		"model": model, "tools": []testkit.Object{{"name": "shell"}},
		"input": []testkit.Object{testkit.Exec(model, "pytest"), testkit.Output(model, testkit.TestLog(300))},
	})))
	ts.Check(err)
	defer response.Body.Close()
	_, _ = io.Copy(io.Discard, response.Body)
}
