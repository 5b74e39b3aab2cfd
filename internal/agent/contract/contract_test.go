package contract

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/agent/agents"
	"everestagi.com/everest/internal/agent/contract/quill"
	"everestagi.com/everest/internal/agent/hooks"
	"everestagi.com/everest/internal/agent/launch"
	"everestagi.com/everest/internal/agent/transcript"
	"everestagi.com/everest/internal/engine/dialect"
	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/testkit"
)

func init() { agents.Register(quill.Agent) }

// A subject is one agent, installed for a user with an empty home.
type subject struct {
	*agent.Agent
	env      *service.Env
	testdata string
	samples  struct {
		Header    map[string]string
		Args      []string
		Variables map[string]string
		HookCall  json.RawMessage `json:"hook_call"`
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func forEach(t *testing.T, list agents.List, test func(*testing.T, *subject)) {
	for _, a := range list {
		t.Run(a.Name(), func(t *testing.T) {
			s := &subject{Agent: a, testdata: filepath.Join("..", a.Name(), "testdata")}
			if a == quill.Agent {
				s.testdata = filepath.Join("quill", "testdata")
			}
			s.testdata, _ = filepath.Abs(s.testdata) // a launch leaves this folder
			data, err := os.ReadFile(filepath.Join(s.testdata, "contract.json"))
			must(t, err)
			must(t, json.Unmarshal(data, &s.samples))
			s.env = service.Open(paths.Under(testkit.EmptyEnvironment(t)))
			t.Cleanup(s.env.Close)
			for name, value := range s.samples.Variables {
				t.Setenv(name, strings.ReplaceAll(value, "TESTDATA", s.testdata))
			}
			test(t, s)
		})
	}
}

// usersFiles lists the files in the user's home that are not Everest's, with their contents.
func (s *subject) usersFiles(t *testing.T) map[string]string {
	files := map[string]string{}
	must(t, filepath.WalkDir(s.env.Layout.Home, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.HasPrefix(path, s.env.Layout.State) {
			return err
		}
		data, err := os.ReadFile(path)
		files[path] = string(data)
		return err
	}))
	return files
}

// A started is what an agent's program was given.
type started struct {
	args, environment []string
	direct            bool
	said              string
}

// run launches a stand-in for the agent's program.
func (s *subject) run(t *testing.T, a *agent.Agent, args ...string) (got started) {
	record := filepath.Join(t.TempDir(), "record")
	testkit.InstallProgram(t, a.Name(), fmt.Sprintf(`printf '%%s\n' "$@" >'%s.args'; export -p >'%[1]s.env'`, record))
	t.Chdir(s.env.Layout.Home)
	var said strings.Builder
	_, err := launch.Run(a, args, launch.Options{
		Env: s.env, Stderr: &said, ServerSize: agent.ServerSize{Tools: 3, Tokens: func() int { return 100 }},
		Exec: func(_ string, argv, environment []string) error {
			got = started{args: argv[1:], environment: environment, direct: true}
			return nil
		},
	})
	must(t, err)
	got.said = said.String()
	if got.direct {
		return got
	}
	lines := func(file string) []string {
		data, err := os.ReadFile(file)
		must(t, err)
		return strings.Split(strings.TrimSuffix(string(data), "\n"), "\n")
	}
	got.args = lines(record + ".args")
	got.environment = lines(record + ".env")
	return got
}

func TestAnAgentIsFoundByItsOneName(t *testing.T) {
	forEach(t, agents.All(), func(t *testing.T, s *subject) {
		if found, _ := agents.Find(s.Name()); found != s.Agent {
			t.Error("another agent has its name")
		}
		if s.Title == "" || s.Install == "" {
			t.Errorf("its title is %q, and it is installed with %q", s.Title, s.Install)
		}
		if s.Transcripts != nil && s.Transcripts.Agent != s.Name() {
			t.Errorf("its transcripts are filed under %q", s.Transcripts.Agent)
		}
	})
}

func TestItsRequestsAreRecognised(t *testing.T) {
	forEach(t, agents.All(), func(t *testing.T, s *subject) {
		sample := http.Header{}
		for name, value := range s.samples.Header {
			sample.Set(name, value)
		}
		for _, header := range []http.Header{sample, s.Header()} {
			if got := dialect.Recognise(header.Get); got != s.Dialect {
				t.Errorf("%v was taken for %+v", header, got)
			}
		}
	})
}

func TestABypassFlagStartsItWithNeitherProxyNorHooks(t *testing.T) {
	forEach(t, agents.All(), func(t *testing.T, s *subject) {
		for _, flag := range []string{"--uncompressed", "--no-compress"} {
			for _, at := range []int{0, len(s.samples.Args)} {
				got := s.run(t, s.Agent, slices.Insert(slices.Clone(s.samples.Args), at, flag)...)
				hooksOff := slices.Contains(got.environment, agent.SkipHooksVariable+"="+s.Name())
				if !got.direct || !hooksOff || !slices.Equal(got.args, s.samples.Args) {
					t.Errorf("%s at %d: %+v", flag, at, got)
				}
			}
		}
		args := append(slices.Clone(s.samples.Args), "--", "--uncompressed")
		if got := s.run(t, s.Agent, args...); got.direct || !slices.Contains(got.args, "--uncompressed") {
			t.Errorf("a flag after -- is the agent's: %+v", got)
		}
	})
}

func TestHelpAndLocalCommandsPassStraightThrough(t *testing.T) {
	forEach(t, agents.All(), func(t *testing.T, s *subject) {
		for _, arg := range slices.Concat([]string{"--help"}, s.Syntax.HelpFlags, s.Syntax.LocalCommands) {
			got := s.run(t, s.Agent, arg)
			// A script gets one variable, in case it is a wrapper that calls Everest again.
			got.environment = slices.DeleteFunc(got.environment, func(entry string) bool { return strings.HasPrefix(entry, "EVEREST_STARTED=") })
			if !got.direct || got.said != "" || !slices.Equal(got.args, []string{arg}) || !slices.Equal(got.environment, os.Environ()) {
				t.Errorf("%s: %+v", arg, got)
			}
		}
		if s.env.Store.Exists() {
			t.Error("a store was made")
		}
	})
}

// A spy sees the site that a launcher is offered, while the proxy is running.
type spy struct {
	agent.Launcher
	see func(agent.Site)
}

func (s spy) Plan(line agent.CommandLine, env *service.Env) (agent.Plan, error) {
	plan, err := s.Launcher.Plan(line, env)
	prepare := plan.Prepare
	plan.Prepare = func(site agent.Site) (agent.Start, error) {
		s.see(site)
		return prepare(site)
	}
	return plan, err
}

func TestALaunchPointsAtTheProxyOrThePluginAndEditsNoFile(t *testing.T) {
	forEach(t, agents.All(), func(t *testing.T, s *subject) {
		var site agent.Site
		watched := *s.Agent
		watched.Launcher = spy{s.Launcher, func(offered agent.Site) {
			site = offered
			if s.Plugin != nil {
				return
			}
			connection, err := net.Dial("tcp", strings.TrimPrefix(site.Origin, "http://"))
			must(t, err)
			must(t, connection.Close())
		}}
		got := s.run(t, &watched, s.samples.Args...)
		if got.direct || got.said != "" {
			t.Fatalf("%+v", got)
		}
		given := strings.Join(slices.Concat(got.args, got.environment), "\n")
		if hasPlugin := s.Plugin != nil; hasPlugin != (site.Origin == "") {
			t.Errorf("it is offered %+v", site)
		}
		for _, word := range slices.Concat([]string{cmp.Or(site.Origin, s.env.Layout.Plugins())}, site.Server) {
			if !strings.Contains(given, word) {
				t.Errorf("%q is not in:\n%s", word, given)
			}
		}
		users := slices.DeleteFunc(got.args, func(arg string) bool { return !slices.Contains(s.samples.Args, arg) })
		for _, arg := range s.samples.Args {
			at := slices.Index(users, arg)
			if at < 0 {
				t.Fatalf("%q is lost or out of order in:\n%s", arg, given)
			}
			users = users[at+1:]
		}
		if files := s.usersFiles(t); len(files) > 0 {
			t.Errorf("it wrote %v", files)
		}
	})
}

const program = "/opt/bin/everest"

func (s *subject) wire() (changed bool, err error) {
	return hooks.Wire(s.Agent, agent.HookTarget{Layout: s.env.Layout, Program: program})
}

func TestUnwiringLeavesTheFilesAsTheyWere(t *testing.T) {
	forEach(t, agents.WithHooks(), func(t *testing.T, s *subject) {
		layout := s.env.Layout
		for _, wantChange := range []bool{true, false} {
			if changed, err := s.wire(); err != nil || changed != wantChange {
				t.Fatalf("changed: %v, want %v: %v", changed, wantChange, err)
			}
		}
		file := hooks.File(layout, s.Agent)
		wired := s.usersFiles(t)[file]
		if !strings.Contains(wired, program) && !strings.Contains(wired, layout.Plugins()) || !strings.Contains(wired, s.Name()) {
			t.Errorf("it does not call Everest in its own name:\n%s", wired)
		}
		for _, other := range agents.WithHooks() {
			if got := other.Hooks.IsWired([]byte(wired)); got != (other == s.Agent) {
				t.Errorf("are these %s's hooks? %v", other.Name(), got)
			}
		}
		changed, err := hooks.Unwire(layout, agents.WithHooks())
		if left := s.usersFiles(t); err != nil || !slices.Equal(changed, []string{file}) || len(left) > 0 {
			t.Errorf("changed %v and left %v: %v", changed, left, err)
		}
	})
}

func TestAFileThatIsNotUnderstoodIsLeftAlone(t *testing.T) {
	forEach(t, agents.WithHooks(), func(t *testing.T, s *subject) {
		file := hooks.File(s.env.Layout, s.Agent)
		must(t, os.MkdirAll(filepath.Dir(file), 0o700))
		must(t, os.WriteFile(file, []byte("my own {"), 0o600))
		if _, err := s.wire(); err == nil || !strings.Contains(err.Error(), file) {
			t.Errorf("wiring gave %v", err)
		}
		_, err := hooks.Unwire(s.env.Layout, agents.WithHooks())
		if files := s.usersFiles(t); err != nil || !maps.Equal(files, map[string]string{file: "my own {"}) {
			t.Errorf("%v: %v", files, err)
		}
	})
}

func TestAnAgentWithoutHooksIsRefused(t *testing.T) {
	without := slices.DeleteFunc(agents.All(), func(a *agent.Agent) bool { return a.Hooks != nil })
	forEach(t, without, func(t *testing.T, s *subject) {
		_, err := s.wire()
		if err == nil || !strings.Contains(err.Error(), "no hooks for "+s.Title) || len(s.usersFiles(t)) > 0 {
			t.Errorf("wrote %v: %v", s.usersFiles(t), err)
		}
		if answer := hooks.Answer(t.Context(), s.env, s.Agent, program, strings.NewReader(`{"compacting":true}`)); len(answer) > 0 {
			t.Errorf("answered %s", answer)
		}
	})
}

func TestAHookShortensALogAndIgnoresGarbage(t *testing.T) {
	answering := slices.DeleteFunc(agents.All(), func(a *agent.Agent) bool {
		_, answers := a.Hooks.(agent.Answerer)
		return !answers
	})
	forEach(t, answering, func(t *testing.T, s *subject) {
		ask := func(call string) string {
			return string(hooks.Answer(t.Context(), s.env, s.Agent, program, strings.NewReader(call)))
		}
		log := testkit.TestLog(300)
		call := strings.Replace(string(s.samples.HookCall), `"OUTPUT"`, testkit.JSON(log), 1)
		for _, garbage := range []string{"", "[]", "null", "{}", "\x00\xff", call[:len(call)-1], strings.Repeat("[", 1e6)} {
			if answer := ask(garbage); answer != "" {
				t.Errorf("%.40q got %.200s", garbage, answer)
			}
		}
		t.Setenv(agent.SkipHooksVariable, s.Name())
		if answer := ask(call); answer != "" {
			t.Errorf("a hook that is switched off answered %.200s", answer)
		}
		t.Setenv(agent.SkipHooksVariable, "")
		answer := ask(call)
		original, err := os.ReadFile(testkit.OriginalPath(answer))
		if err != nil || string(original) != log || len(answer) > len(log)/3 || !strings.Contains(answer, testkit.Failure) {
			t.Errorf("answered %.400s: %v", answer, err)
		}
	})
}

func TestItsTranscriptIsReadByItsFormatAlone(t *testing.T) {
	forEach(t, agents.WithTranscripts(), func(t *testing.T, s *subject) {
		file := filepath.Join(s.testdata, "transcript.jsonl")
		document, err := agents.Formats().Load(file)
		must(t, err)
		var kinds []wire.ItemKind
		for _, item := range document.Current() {
			if item.Kind != wire.ModelText { // some APIs put one before each call
				kinds = append(kinds, item.Kind)
			}
		}
		want := []wire.ItemKind{wire.UserText, wire.ToolCall, wire.ToolResult}
		if document.Format.Agent != s.Name() || document.Skipped > 0 || !slices.Equal(kinds, want) {
			t.Fatalf("%s's, with %d lines skipped: %+v", document.Format.Agent, document.Skipped, document.Current())
		}
		text, err := os.ReadFile(file)
		must(t, err)
		copied, err := document.Copy(map[int][]string{len(document.Current()) - 1: {"a stub"}}, nil)
		if err != nil || string(copied) != strings.Replace(string(text), "shop.go", "a stub", 1) {
			t.Errorf("the copy is %s: %v", copied, err)
		}
		for _, other := range agents.Formats() {
			skipped, err := transcript.Formats{other}.Read(bytes.NewReader(text), func(transcript.Transcript) error { return nil })
			must(t, err)
			if other.Agent != s.Name() && skipped != bytes.Count(text, []byte("\n")) {
				t.Errorf("%s claims some of its lines", other.Agent)
			}
		}
		for _, folder := range s.Transcripts.Folders(s.env.Layout.Home) {
			if !strings.HasPrefix(folder, s.env.Layout.Home) {
				t.Errorf("%s is outside the user's home", folder)
			}
		}
	})
}
