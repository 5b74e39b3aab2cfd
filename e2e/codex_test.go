package e2e

import (
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/testkit"
)

func TestCodexFromTheShellFunction(t *testing.T) {
	for _, shell := range []string{"bash", "zsh"} {
		for _, login := range []string{apiKeyLogin, chatGPTLogin} {
			for _, transport := range []string{"websocket", "http"} {
				for _, model := range []string{codeModeModel, functionModel} {
					t.Run(strings.Join([]string{shell, login, transport, model}, "_"), func(t *testing.T) {
						t.Parallel()
						shortensAndRetrieves(t, shell, login, transport == "websocket", model)
					})
				}
			}
		}
	}
}

func shortensAndRetrieves(t *testing.T, shell, login string, webSocket bool, model string) {
	u := newCodexUser(t, login)
	u.model.RefuseUpgrade = func() bool { return !webSocket }
	u.runs(func(results []string) string {
		if len(results) == 1 {
			path := testkit.OriginalPath(results[0])
			return fmt.Sprintf("cat %s; touch %s.probe 2>/dev/null || echo the sandbox is on", path, path)
		}
		return inTurn("pytest -v")(results)
	})
	settings := u.read(".codex/config.toml")
	u.everest("install", "--shell", shell)

	// The scratch home is under /tmp if the repository is, and the sandbox would let that be written.
	const sandbox = "--sandbox workspace-write -c sandbox_workspace_write.exclude_slash_tmp=true"
	terminal := u.succeed(u.shell(shell, "codex exec --json "+sandbox+" -m "+model+" 'fix the tests'"))

	log, last := testkit.TestLog(700), u.model.LastTurn(t)
	wantContains(t, terminal.stdout, strings.Trim(testkit.JSON(log), `"`))
	results := outputTexts(last)
	if len(results) != 2 {
		t.Fatalf("the model got %d results", len(results))
	}
	wantShortened(t, results[0])
	retrieved := results[1]
	if model == codeModeModel {
		wantContains(t, results[0], `"exit_code":1`)
		retrieved = gjson.Get(last.Outputs()[1].Get("output.1.text").Str, "output").Str
	} else {
		wantContains(t, results[0], "Process exited with code 1")
	}
	wantContains(t, retrieved, log, "the sandbox is on")

	if last.WebSocket != webSocket || webSocket && last.Body.Get("previous_response_id").Str == "" {
		t.Errorf("WebSocket: %v, previous response: %q", last.WebSocket, last.Body.Get("previous_response_id"))
	}
	if got, want := last.Header.Get("Content-Encoding") == "zstd", login == chatGPTLogin && !webSocket; got != want {
		t.Errorf("zstd: %v, want %v", got, want)
	}
	if got := u.model.URL + last.Path; got != u.base+"/responses" || (last.Header.Get("Chatgpt-Account-Id") != "") != (login == chatGPTLogin) {
		t.Errorf("the request went to %s with the account %q", got, last.Header.Get("Chatgpt-Account-Id"))
	}
	if u.read(".codex/config.toml") != settings {
		t.Error("Codex's config was changed")
	}
	report := gjson.Parse(u.everest("savings", "--json").stdout)
	if report.Get("totals.results_shortened").Int() != 1 || report.Get("totals.retrievals").Int() != 1 ||
		report.Get("subscription").Bool() != (login == chatGPTLogin) || report.Get("run.project").Str != u.project {
		t.Errorf("savings: %s", report.Raw)
	}
}

func TestEarlierResultsNeverChange(t *testing.T) {
	for login, model := range map[string]string{apiKeyLogin: functionModel, chatGPTLogin: codeModeModel} {
		t.Run(login, func(t *testing.T) {
			t.Parallel()
			u := newCodexUser(t, login)
			u.write(filepath.Join(u.project, "shop.go"), testkit.Source("price", 60))
			commands := []string{"pytest -v", "cat shop.go", "nl -ba shop.go", "pytest -vv", "pytest -v tests", "pytest -v ."}
			var wanted atomic.Int32
			u.runs(func(results []string) string { return inTurn(commands[:wanted.Load()]...)(results) })
			// One drop after the second result; after the third, WebSockets fail for good.
			var once sync.Once
			var broken atomic.Bool
			u.model.RefuseUpgrade = broken.Load
			u.model.Drop = func(request testkit.Request) (drop bool) {
				if n := len(request.Outputs()); n == 2 {
					once.Do(func() { drop = true })
				} else if n == 3 {
					broken.Store(true)
					return true
				}
				return drop
			}
			u.everest("install", "--shell", "bash")
			codex := func(results int32, args string) string {
				wanted.Store(results)
				u.succeed(u.shell("bash", "codex exec -m "+model+" "+args))
				return u.model.LastTurn(t).Header.Get("Thread-Id")
			}

			thread := codex(4, "start")
			turns := u.model.Turns()
			reconnected := slices.ContainsFunc(turns, func(r testkit.Request) bool {
				return r.WebSocket && len(r.Body.Get("input").Array()) > 6 && len(r.Outputs()) == 2
			})
			if !reconnected || u.model.LastTurn(t).WebSocket {
				t.Fatalf("reconnected: %v; fell back to HTTP: %v", reconnected, !u.model.LastTurn(t).WebSocket)
			}
			broken.Store(false)
			u.everest("off")
			if resumed := codex(5, "resume --last more"); resumed != thread {
				t.Errorf("the resumed thread is %s, not %s", resumed, thread)
			}
			u.everest("on")
			if forked := codex(6, "fork "+thread+" more"); forked == thread {
				t.Error("the fork is no new thread")
			}

			first := map[string]string{}
			for n, turn := range u.model.Turns() {
				for _, item := range turn.Outputs() {
					id, sent := item.Get("call_id").Str, item.Get("output").Raw
					if was, ok := first[id]; ok && was != sent {
						t.Fatalf("request %d changed %s from\n%.600s\nto\n%.600s", n, id, was, sent)
					}
					first[id] = sent
				}
			}
			results := outputTexts(u.model.LastTurn(t))
			if len(results) != 6 {
				t.Fatalf("the fork has %d results", len(results))
			}
			wantShortened(t, results[0])
			wantContains(t, results[1], testkit.Source("price", 60))
			wantContains(t, results[2], "as last shown for shop.go")
			wantContains(t, results[4], "test_parse[123] PASSED") // sent while Everest was off

			// The thread is still Codex's own.
			left := u.succeed(u.shell("bash", "codex --uncompressed exec -m "+model+" resume "+thread+" more"))
			wantContains(t, left.stderr, "misses the prompt cache once")
			u.everest("uninstall", "--purge")
			if resumed := codex(5, "resume "+thread+" more"); resumed != thread {
				t.Errorf("without Everest the resumed thread is %s, not %s", resumed, thread)
			}
			wantContains(t, outputTexts(u.model.LastTurn(t))[0], "test_parse[123] PASSED")
		})
	}
}

func TestCodexKeepsTheUsersUpstreamAndSettings(t *testing.T) {
	const nowhere = `"http://127.0.0.1:9/v1"`
	for name, arrange := range map[string]func(u *codexUser) (args []string){
		"provider": func(u *codexUser) []string {
			u.env = append(u.env, "CORP_KEY="+madeUpKey)
			u.configure(fmt.Sprintf("model_provider = \"corp\"\n[model_providers.corp]\nname = \"Corp\"\nenv_key = \"CORP_KEY\"\nbase_url = %q",
				u.base))
			return nil
		},
		"profile": func(u *codexUser) []string {
			u.configure("openai_base_url = " + nowhere)
			u.write(".codex/work.config.toml", fmt.Sprintf("openai_base_url = %q", u.base))
			return []string{"--profile", "work"}
		},
		"flag": func(u *codexUser) []string {
			u.configure("openai_base_url = " + nowhere)
			return []string{"-c", "openai_base_url=" + u.base}
		},
		"outbound proxy in .env": func(u *codexUser) []string {
			u.write(".codex/.env", "# at work\r\nexport http_proxy=\"http://127.0.0.1:9\"\r\nall_proxy=http://127.0.0.1:9\r\nno_proxy=corp.test\r\n")
			return nil
		},
		"proxy for https in .env": func(u *codexUser) []string {
			u.write(".codex/.env", "HTTPS_PROXY=http://127.0.0.1:9\nNO_PROXY=corp.test\n")
			return nil
		},
		"upstream behind the proxy in .env": func(u *codexUser) []string {
			u.configure(`openai_base_url = "http://model.test/v1"`) // the stand-in is the outbound proxy, and answers for that name
			u.write(".codex/.env", "http_proxy="+u.model.URL)
			return nil
		},
		"outbound proxy": func(u *codexUser) []string {
			u.env = append(u.env, "HTTP_PROXY=http://127.0.0.1:9", "HTTPS_PROXY=http://127.0.0.1:9")
			return nil
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newCodexUser(t, apiKeyLogin)
			u.runs(inTurn("pytest -v"))
			u.fake("hook", `echo '{"hookSpecificOutput":{"hookEventName":"SessionStart","additionalContext":"from the hook"}}'`)
			u.fake("server", `touch "$HOME/server-started"`)
			u.write(".codex/hooks.json", `{"hooks":{"SessionStart":[{"hooks":[{"type":"command","command":"`+u.binPath("hook")+`"}]}]}}`)
			u.quiet += "developer_instructions = \"the user's own rule\"\nmcp_servers.mine.command = \"server\"\n"
			u.configure(fmt.Sprintf("openai_base_url = %q", u.base))

			u.everest(slices.Concat([]string{"run", "codex", "exec", "--dangerously-bypass-hook-trust"}, arrange(u), []string{"go"})...)

			last := u.model.LastTurn(t)
			wantShortened(t, outputTexts(last)[0])
			wantContains(t, fmt.Sprint(last.History), "the user's own rule", "from the hook")
			wantContains(t, last.Header.Get("Authorization"), madeUpKey)
			u.read("server-started")
			if !last.WebSocket && name != "provider" {
				t.Error("Codex fell back to HTTP")
			}
		})
	}
}

// With no base URL of the user's, each login goes to the upstream that Everest has for it.
func TestEachLoginGoesToItsOwnUpstream(t *testing.T) {
	for _, login := range []string{apiKeyLogin, chatGPTLogin} {
		t.Run(login, func(t *testing.T) {
			t.Parallel()
			u := newCodexUser(t, login)
			u.runs(inTurn("pytest -v"))
			u.configure("")
			// Should the launcher ever step aside here, Codex's own default address must stay out of reach.
			u.env = append(u.env, "HTTPS_PROXY=http://127.0.0.1:9")
			u.write(".config/everest/config.toml",
				fmt.Sprintf("[proxy.upstreams]\nopenai = \"%[1]s/v1\"\nchatgpt = \"%[1]s/backend-api/codex\"\n", u.model.URL))

			u.everest("run", "codex", "exec", "go")

			last := u.model.LastTurn(t)
			wantShortened(t, outputTexts(last)[0])
			if got := u.model.URL + last.Path; got != u.base+"/responses" {
				t.Errorf("the request went to %s", got)
			}
		})
	}
}

func TestInteractiveRunEndsWithItsSaving(t *testing.T) {
	t.Parallel()
	u := newCodexUser(t, apiKeyLogin)
	u.runs(inTurn("pytest -v"))
	u.everest("install", "--shell", "bash")
	command := u.command(need(t, "bash", false), "-i", "-c", "codex 'fix the tests'")
	terminal := u.inTerminal(command)

	terminal.await("• done")
	if !slices.ContainsFunc(u.model.Turns(), func(r testkit.Request) bool { return len(r.Outputs()) == 1 }) {
		t.Error("the model has no result")
	}
	wantContains(t, u.everest("status").stdout, "codex in "+u.project)
	terminal.quitAgent()
	terminal.await("everest: saved ", "receipt: everest savings --run ")
	if strings.Contains(terminal.printed.String(), "background server") {
		t.Error("Codex warned about its daemon")
	}
}

type lockedText struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *lockedText) Write(data []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(data)
}

func (l *lockedText) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

// On a 502 Codex would give up after a few tries.
func TestOfflineCodexWaitsForTheNetwork(t *testing.T) {
	t.Parallel()
	u := newCodexUser(t, apiKeyLogin)
	u.runs(inTurn("pytest -v"))
	// The model also answers at this address, once the network is back.
	address := unusedAddress(t)
	u.configure(fmt.Sprintf("openai_base_url = \"http://%s/v1\"", address))
	command := u.command(everest, "run", "codex", "exec", "--json", "go")
	var said lockedText
	command.Stdout = &said
	must(t, command.Start())

	eventually(t, "Codex waits, or gives up", func() bool {
		return strings.Contains(said.String(), "waiting for network") || strings.Contains(said.String(), "turn.failed")
	})
	wantContains(t, said.String(), "the TCP connection failed", "waiting for network")
	listener, err := net.Listen("tcp", address)
	must(t, err)
	defer listener.Close()
	go func() { _ = http.Serve(listener, u.model.Config.Handler) }()

	must(t, command.Wait())
	wantShortened(t, outputTexts(u.model.LastTurn(t))[0])
}

// unusedAddress is below the ports that the system hands out, so no parallel test gets it.
func unusedAddress(t *testing.T) string {
	for port := 19000; port < 19100; port++ {
		if listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
			must(t, listener.Close())
			return listener.Addr().String()
		}
	}
	t.Fatal("no port is free")
	return ""
}
