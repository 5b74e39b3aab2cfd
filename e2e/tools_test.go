package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/testkit"
	"everestagi.com/everest/internal/text/tokens"
)

// promptTokens counts a request's tools as JSON, and its instructions and messages as text.
func promptTokens(request gjson.Result) int {
	var texts func(value gjson.Result) int
	texts = func(value gjson.Result) (count int) {
		if value.Type != gjson.JSON {
			return tokens.Count(value.Str)
		}
		for key, member := range value.ForEach {
			if key.Str == "tools" {
				count += tokens.Count(member.Raw)
			} else if !strings.HasSuffix(key.Str, "id") && !strings.Contains(key.Str, "metadata") && key.Str != "prompt_cache_key" {
				count += texts(member)
			}
		}
		return count
	}
	return texts(request)
}

// wantOverhead checks what the MCP server adds to a request, and that the last run's savings subtract it.
func wantOverhead(t testing.TB, u *user, with, without gjson.Result, requests int) {
	t.Helper()
	added := promptTokens(with) - promptTokens(without)
	report := gjson.Parse(u.everest("savings", "--json").stdout)
	charged := 0
	for _, bucket := range report.Get("totals.tokens_saved").ForEach {
		charged -= int(bucket.Int())
	}
	t.Logf("the MCP server adds %d tokens to a request; savings subtracts %d for %d", added, charged, requests)
	if added <= 0 || added >= 500 || charged < added*requests*8/10 || charged > added*requests*13/10 {
		t.Errorf("%d tokens were added, and %d subtracted for %d requests", added, charged, requests)
	}
}

func TestCodexCallsEverestsTools(t *testing.T) {
	for _, model := range []string{codeModeModel, functionModel} {
		t.Run(model, func(t *testing.T) {
			t.Parallel()
			u := newCodexUser(t, apiKeyLogin)
			u.env = append(u.env, "XDG_STATE_HOME="+u.home+`/my "state"`)
			u.write(filepath.Join(u.project, "shop.go"), "package shop\n\n"+testkit.Source("price", 60))
			codex := func(args ...string) testkit.Request {
				u.everest(append([]string{"run", "codex", "exec", "-m", model}, args...)...)
				return u.model.LastTurn(t)
			}
			without := codex("--uncompressed", "go")
			with := codex("go")
			wantOverhead(t, u.user, wholeRequest(with), wholeRequest(without), 2) // Codex warms the cache first

			u.runs(inTurn("pytest -v"))
			runTests := u.model.Reply
			u.model.Reply = func(request testkit.Request) []testkit.Object {
				results := outputTexts(request)
				tool, arguments := "code_snippet", testkit.Object{"symbol": "price7"}
				if len(results) == 2 {
					tool, arguments = "context_retrieve", testkit.Object{"id": filepath.Base(testkit.OriginalPath(results[0])), "lines": "50-70"}
				} else if len(results) != 1 {
					return runTests(request)
				}
				if model == codeModeModel {
					return []testkit.Object{testkit.Script("call_"+tool,
						fmt.Sprintf("text(await tools.mcp__everest__%s(%s));", tool, testkit.JSON(arguments)))}
				}
				call := testkit.Call("call_"+tool, tool, arguments)
				call["namespace"] = "mcp__everest"
				return []testkit.Object{call}
			}
			results := outputTexts(codex("fix the tests"))
			if len(results) != 3 {
				t.Fatalf("the model got %.300q", results)
			}
			// A script that prints a tool's whole answer escapes it once. Everest must add no second layer.
			unescaped := strings.NewReplacer(`\\`, `\`, `\n`, "\n", `\t`, "\t", `\"`, `"`).Replace(results[1])
			wantContains(t, unescaped, "func price7(order Order) int {\n\treturn order.Total(\"price\") * 7\n}")
			wantContains(t, results[2], routineLine)

			resumed := outputTexts(codex("--uncompressed", "resume", "--last", "more"))
			if len(resumed) != 3 || resumed[1] != results[1] {
				t.Errorf("without Everest the thread has %.300q", resumed)
			}
		})
	}
}

// wholeRequest adds what earlier frames on the connection held.
func wholeRequest(request testkit.Request) gjson.Result {
	var items []string
	for _, item := range request.History {
		items = append(items, item.Raw)
	}
	return gjson.Parse(fmt.Sprintf(`{"rest":%s,"input":[%s]}`, request.Body.Get("{instructions,tools}").Raw, strings.Join(items, ",")))
}
