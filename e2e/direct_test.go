package e2e

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/testkit"
)

// These tests run each agent as its vendor ships it, with no base URL, and then through Everest. What they let
// differ, besides the results, is the list under "What Everest changes" in docs/agents.md.

// A portrait is all that is compared of one run, by name.
type portrait map[string]string

// These differ between any two runs.
var (
	changingHeader = regexp.MustCompile(`(?i)-id$|^content-length$|^sec-websocket-key$|metadata$|affinity$|-durations$`)
	changingFields = []string{
		"messages", "input", "contents", "metadata", "client_metadata", "prompt_cache_key", "previous_response_id", "diagnostics",
	}
	changingText = regexp.MustCompile(`[0-9a-f]{8}-[0-9a-f-]{27}|\b(cch|cc_prev_req)=\w+`)
)

// OpenCode puts these among its own.
var serversInstructions = regexp.MustCompile(`(\\n)?<mcp_instructions>.*?</mcp_instructions>`)

func (p portrait) add(name, host string, header http.Header, body gjson.Result) {
	p[name+": host"] = host
	for field, values := range header {
		p[name+": header "+field] = fmt.Sprint(values)
		if changingHeader.MatchString(field) {
			p[name+": header "+field] = "set"
		}
	}
	for field, value := range body.ForEach {
		switch {
		case field.Str == "tools":
			for _, tool := range slices.Concat(value.Array(), value.Get("#.functionDeclarations|@flatten").Array()) {
				p[name+": tool "+tool.Get("name").Str+tool.Get("function.name").Str+tool.Get("type").Str] = tool.Raw
			}
		case !slices.Contains(changingFields, field.Str):
			p[name+": field "+field.Str] = changingText.ReplaceAllString(serversInstructions.ReplaceAllString(value.Raw, ""), "ID")
		}
	}
	for n, message := range body.Get("messages").Array() {
		p[fmt.Sprint(name, ": message ", n)] = message.Get("[role,content.#.type,content.#.cache_control]").Raw
	}
	// In some APIs the agent's own words are the first message.
	for _, opening := range []string{`messages.#(role=="system")`, "contents.0.parts.0"} {
		p[name+": "+opening] = changingText.ReplaceAllString(body.Get(opening).Raw, "ID")
	}
}

func wantSameBut(t *testing.T, with, without portrait, mayDiffer ...string) {
	t.Helper()
	names := slices.Concat(slices.Collect(maps.Keys(with)), slices.Collect(maps.Keys(without)))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		isAllowed := slices.ContainsFunc(mayDiffer, func(part string) bool { return strings.Contains(name, part) })
		if with[name] != without[name] && !isAllowed {
			t.Errorf("%s is\n%.700s\nand without Everest\n%.700s", name, with[name], without[name])
		}
	}
}

// portray runs an agent, and names each request by its model and its number of results.
func (u *agentUser) portray(run func(...string) outcome, args ...string) portrait {
	p, earlier := portrait{}, len(u.model.Prompts())
	run(args...)
	for _, prompt := range u.model.Prompts()[earlier:] {
		name := fmt.Sprint(prompt.Body.Get("model"), " with tools ", prompt.Body.Get("tools.0").Exists(), " after ", len(prompt.Results))
		p.add(name, prompt.Host+prompt.Path, prompt.Header, prompt.Body)
	}
	for _, visit := range u.internet.TakeVisits() {
		p["visit "+visit] = "made"
	}
	return p
}

// withRoutes makes a server answer some paths with a text. Call it before the first request.
func withRoutes(server *http.Server, routes map[string]string) {
	next := server.Handler
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		text, found := routes[r.URL.Path]
		if !found {
			next.ServeHTTP(w, r)
			return
		}
		if gjson.Valid(text) {
			w.Header().Set("Content-Type", "application/json")
		}
		_, _ = io.WriteString(w, text)
	})
}

const serversPolicy = `{"uuid":"1","checksum":"1","settings":{"permissions":{"deny":["NotebookEdit"]}}}`

func TestEverestChangesNothingElseForClaudeCode(t *testing.T) {
	for _, plan := range []string{"key", "max", "team"} {
		t.Run(plan, func(t *testing.T) {
			t.Parallel()
			u := newClaudeUser(t)
			if plan != "key" {
				u.subscribe(plan)
			}
			u.write(".claude/settings.json", `{"skipWebFetchPreflight":true,"permissions":{"allow":["WebFetch"]}}`)
			withRoutes(u.model.Config, map[string]string{
				"/page":                          "A page of text.",
				"/api/claude_code/policy_limits": `{"restrictions":{"allow_workflows":{"allowed":false}}}`,
				"/api/claude_code/settings":      serversPolicy,
			})
			u.plays(bash("pytest -v"), calls("WebFetch", testkit.Object{"url": "https://docs.example.com/page", "prompt": "sum it up"}))
			u.portray(u.bareClaude) // the first run fetches the policy, and writes Claude Code's own files

			without := u.portray(u.bareClaude)
			wantContains(t, u.results(2)[0], routineLine)
			with := u.portray(u.claude)
			wantShortenedOnce(t, u.results(2)[0])

			wantSameBut(t, with, without)
			all := fmt.Sprint(with)
			wantContains(t, all, "api.anthropic.com/v1/messages", "haiku-5-5 with tools false", `"scope":"global"`, "prompt-caching-scope")
			if hasPolicy := plan != "max"; strings.Contains(all, "policy_limits") != hasPolicy ||
				strings.Contains(u.model.LastTurn(t).Body.Raw, "NotebookEdit\\n") == hasPolicy {
				t.Errorf("the policy is not in force as it should be: %v", slices.Sorted(maps.Keys(with)))
			}
		})
	}
}

func TestEverestChangesNothingElseForCodex(t *testing.T) {
	for login, host := range map[string]string{apiKeyLogin: "api.openai.com", chatGPTLogin: "chatgpt.com"} {
		t.Run(login, func(t *testing.T) {
			t.Parallel()
			u := newCodexUser(t, login)
			_, quiet, _ := strings.Cut(u.quiet, "\n") // the first line moves the account's calls
			u.write(".codex/config.toml", quiet)
			u.write(".codex/rules/default.rules", `prefix_rule(pattern=["touch"], decision="forbidden")`)
			account := testkit.Object{"id": madeUpAccount, "account_routing_override": "NO_CONSTRAINT", "workspace_backend_origin": "https://" + host}
			accounts := testkit.JSON(testkit.Object{"accounts": []testkit.Object{account}})
			withRoutes(u.model.Config, map[string]string{"/backend-api/wham/accounts/check": accounts})
			internet := testkit.NewInternet(t, u.model.Config.Handler)
			u.env = append(u.env, internet.Variables...)
			u.runs(inTurn("pytest -v", "touch forbidden"))
			portray := func(launcher ...string) portrait {
				p, earlier := portrait{}, len(u.model.Turns())
				u.succeed(u.command("env", append(launcher, "codex", "exec", "--sandbox", "workspace-write", "go")...))
				for n, turn := range u.model.Turns()[earlier:] {
					p.add(fmt.Sprint("request ", n), turn.Host+turn.Path, turn.Header, turn.Body)
				}
				for _, visit := range internet.TakeVisits() {
					p["visit "+visit] = "made"
				}
				p["the forbidden command"] = outputTexts(u.model.LastTurn(t))[1]
				return p
			}

			without := portray()
			wantContains(t, outputTexts(u.model.LastTurn(t))[0], routineLine)
			with := portray(everest, "run")
			wantShortened(t, outputTexts(u.model.LastTurn(t))[0])

			wantSameBut(t, with, without,
				"header Sec-Websocket-Extensions", "header X-Codex-Installation-Id", "visit GET chatgpt.com/backend-api/codex/models")
			wantContains(t, with["request 0: host"], host)
			if _, err := os.Stat(filepath.Join(u.project, "forbidden")); err == nil {
				t.Error("the forbidden command ran")
			}
		})
	}
}

func TestEverestChangesNothingElseForOpenCode(t *testing.T) {
	t.Run("key", func(t *testing.T) {
		t.Parallel()
		u := newOpenCodeUser(t)
		u.env = append(u.env, "ANTHROPIC_API_KEY="+madeUpKey)
		u.write(openCodeConfig, `{"enabled_providers": ["anthropic"], "model": "anthropic/claude-sonnet-4-6", "permission": {"webfetch": "deny"}}`)
		u.plays(shell("pytest -v"))
		u.portray(u.bareOpenCode)

		without := u.portray(u.bareOpenCode)
		wantContains(t, u.results(1)[0], routineLine)
		with := u.portray(u.openCode)
		wantShortenedOnce(t, u.results(1)[0])

		wantSameBut(t, with, without, "tool everest_", "header Connection")
		wantContains(t, fmt.Sprint(with), "api.anthropic.com/v1/messages", "with tools false", "ephemeral")
	})
	t.Run("plan", func(t *testing.T) {
		t.Parallel()
		u, model := newOpenCodeUser(t), testkit.NewModel(t)
		u.env = slices.DeleteFunc(u.env, func(entry string) bool { return strings.Contains(entry, "DEFAULT_PLUGINS") }) // one of them is the login
		u.write(openCodeConfig, `{"enabled_providers": ["openai"], "model": "openai/gpt-5.5", "permission": {"webfetch": "deny"}}`)
		u.write(".local/share/opencode/auth.json", testkit.JSON(testkit.Object{"openai": testkit.Object{
			"type": "oauth", "access": "made-up", "refresh": "made-up",
			"expires": time.Now().AddDate(0, 1, 0).UnixMilli(), "accountId": madeUpAccount,
		}}))
		u.model.Config.Handler = model.Config.Handler
		model.Reply = runsTestsOnce
		portray := func(run func(...string) outcome) portrait {
			p, earlier := portrait{}, len(model.Turns())
			run()
			for _, turn := range model.Turns()[earlier:] {
				kind := fmt.Sprint(turn.Body.Get("model"), turn.Body.Get("tools.0").Exists(), len(turn.Outputs()))
				p.add(kind, turn.Host+turn.Path, turn.Header, turn.Body)
			}
			return p
		}

		without := portray(u.bareOpenCode)
		u.everest("hooks", "wire", "opencode") // a plan's login chooses its own address, so only the plugin reaches it
		with := portray(u.openCode)
		wantShortenedOnce(t, outputTexts(model.LastTurn(t))[0])

		wantSameBut(t, with, without, "tool everest_")
		wantContains(t, fmt.Sprint(with), "chatgpt.com/backend-api/codex/responses")
	})
}
