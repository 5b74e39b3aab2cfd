package e2e

import (
	"bufio"
	"database/sql"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"
	_ "modernc.org/sqlite"

	"everestagi.com/everest/internal/testkit"
)

const (
	releasedDir = "testdata/released" // its README.md says how it was made
	stateDir    = ".local/state/everest"
	configFile  = ".config/everest/config.toml"
)

var releasedConversations = []string{"responses", "messages", "pruned"}

func readReleased(t testing.TB, name string) string {
	data, err := os.ReadFile(filepath.Join(releasedDir, name))
	must(t, err)
	return string(data)
}

// newReleasedUser has the config, the database and the originals that the release wrote.
func newReleasedUser(t testing.TB) *user {
	u := newUser(t)
	u.write(configFile, readReleased(t, "config.toml"))
	for _, id := range releasedOriginals(t) {
		u.write(filepath.Join(stateDir, "ctx", id), readReleased(t, "ctx/"+id))
	}
	database := filepath.Join(u.home, stateDir, "everest.db")
	u.write(database, "")
	db, err := sql.Open("sqlite", database)
	must(t, err)
	_, err = db.Exec(readReleased(t, "everest.sql"))
	must(t, err)
	must(t, db.Close())
	return u
}

func releasedOriginals(t testing.TB) (ids []string) {
	entries, err := os.ReadDir(filepath.Join(releasedDir, "ctx"))
	must(t, err)
	for _, entry := range entries {
		ids = append(ids, entry.Name())
	}
	return ids
}

// A releasedProxy is "everest proxy" in front of an upstream that keeps each request's bytes.
type releasedProxy struct {
	t        testing.TB
	command  *exec.Cmd
	origin   string
	received chan string
}

func startReleasedProxy(t testing.TB, u *user) *releasedProxy {
	p := &releasedProxy{t: t, received: make(chan string, 1)}
	upstream := httptest.NewServer(http.HandlerFunc(p.answer))
	t.Cleanup(upstream.Close)
	p.command = u.command(programUnderTest(), "proxy", "--listen", "127.0.0.1:0", "--upstream", upstream.URL+"/v1")
	stderr, err := p.command.StderrPipe()
	must(t, err)
	must(t, p.command.Start())
	line, _ := bufio.NewReader(stderr).ReadString('\n')
	p.origin = loopbackOrigin.FindString(line)
	if p.origin == "" {
		t.Fatalf("the proxy said: %s", line)
	}
	return p
}

// answer reports a token for every four bytes, half of them cached.
func (p *releasedProxy) answer(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	p.received <- string(body)
	model, half := gjson.GetBytes(body, "model").Str, len(body)/8
	w.Header().Set("Content-Type", "application/json")
	if strings.HasSuffix(r.URL.Path, "/messages") {
		fmt.Fprintf(w, `{"type":"message","id":"msg_%d","model":%q,"stop_reason":"end_turn","usage":{"input_tokens":5,"output_tokens":10,
"cache_read_input_tokens":%[1]d,"cache_creation_input_tokens":%[1]d,"cache_creation":{"ephemeral_1h_input_tokens":%[1]d}}}`, half, model)
		return
	}
	fmt.Fprintf(w, `{"object":"response","id":"resp_%d","model":%q,"status":"completed",
"usage":{"input_tokens":%d,"input_tokens_details":{"cached_tokens":%[1]d},"output_tokens":10}}`, half, model, 2*half)
}

// send gives the bytes that reached the upstream.
func (p *releasedProxy) send(conversation, body string) string {
	path, sessionHeader := "/v1/responses", "Session-Id"
	if gjson.Get(body, "messages").Exists() {
		path, sessionHeader = "/v1/messages", "X-Claude-Code-Session-Id"
	}
	request, err := http.NewRequest(http.MethodPost, p.origin+path, strings.NewReader(body))
	must(p.t, err)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set(sessionHeader, conversation)
	response, err := http.DefaultClient.Do(request)
	must(p.t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		p.t.Fatalf("%s: %s, %v", response.Status, answer, err)
	}
	return <-p.received
}

func (p *releasedProxy) stop() {
	must(p.t, p.command.Process.Signal(syscall.SIGTERM))
	must(p.t, p.command.Wait())
}

func newLogRequest() string {
	return responsesRequest("gpt-6.1-sol", []toolUse{{command: "pytest -v", result: testkit.TestLog(333)}})
}

// The stored decisions name originals under /home/dev, and this home is elsewhere. So a result that was decided
// afresh cannot pass for one that was remembered.
func TestReleasedConversationsResumeByteForByte(t *testing.T) {
	u := newReleasedUser(t)
	for _, start := range []string{"first start", "second start"} {
		proxy := startReleasedProxy(t, u)
		for _, name := range releasedConversations {
			got := proxy.send(name, readReleased(t, name+".request.json"))
			if want := readReleased(t, name+".sent.json"); got != want {
				same := 0
				for same < min(len(got), len(want)) && got[same] == want[same] {
					same++
				}
				t.Errorf("%s, %s: from byte %d the model got\n%.300s\nand the release sent\n%.300s", start, name, same, got[same:], want[same:])
			}
		}
		// The store also takes new decisions.
		wantContains(t, proxy.send("new", newLogRequest()), testkit.Failure, filepath.Join(u.home, stateDir, "ctx"))
		proxy.stop()
	}
	for _, id := range releasedOriginals(t) {
		want := readReleased(t, "ctx/"+id)
		if u.read(filepath.Join(stateDir, "ctx", id)) != want || u.everest("retrieve", id).stdout != want {
			t.Errorf("the original %s has changed", id)
		}
	}
}

// The release stored no decision for a short result. Today's engine would take the wrapping off one, but not once the model has seen it.
func TestAReleasedConversationGoesOnWithItsShortResultsUnchanged(t *testing.T) {
	short := madeUpUses("cart")[0]
	result := testkit.ExecHeader + short.result
	const end = `],"model"`
	turn := "," + testkit.JSON(testkit.Exec("call_new", short.command)) + "," + testkit.JSON(testkit.Output("call_new", result))
	request := strings.Replace(readReleased(t, "responses.request.json"), end, turn+end, 1)
	history, _, _ := strings.Cut(readReleased(t, "responses.sent.json"), end)

	u := newReleasedUser(t)
	for _, start := range []string{"first start", "second start"} {
		proxy := startReleasedProxy(t, u)
		sent := proxy.send("responses", request)
		proxy.stop()
		if !strings.HasPrefix(sent, history) {
			t.Errorf("%s: the history has changed", start)
		}
		results := gjson.Get(sent, "input.#.output").Array()
		oldest, newest := results[0].Str, results[len(results)-1].Str
		wantContains(t, oldest, "Chunk ID", short.result)
		if strings.Contains(newest, "Chunk ID") || !strings.Contains(newest, short.result) {
			t.Errorf("%s: the new result was sent as %q", start, newest)
		}
	}
}

func TestReleasedSavingsAndSettingsReadTheSame(t *testing.T) {
	u := newReleasedUser(t)
	for golden, report := range releasedReports(u) {
		var want, got map[string]any
		must(t, json.Unmarshal([]byte(readReleased(t, golden)), &want))
		must(t, json.Unmarshal([]byte(report), &got))
		wantSameValues(t, golden, got, want)
	}
	if u.read(configFile) != readReleased(t, "config.toml") {
		t.Errorf("the config was rewritten:\n%s", u.read(configFile))
	}
}

// releasedReports gives the parts of reports that depend on nothing but the stored files, by the name of their golden file.
func releasedReports(u *user) map[string]string {
	part := func(path string, args ...string) string {
		result := u.succeed(u.command(programUnderTest(), args...))
		if result.stderr != "" {
			u.t.Errorf("%q complained: %s", args, result.stderr)
		}
		return gjson.Get(result.stdout, path+"|@pretty").Raw
	}
	return map[string]string{
		"totals.json":   part("totals", "savings", "--all", "--json"),
		"settings.json": part("settings", "context", "show", "--json"),
	}
}

// wantSameValues allows new fields, and the last digits of a sum of dollars to depend on the order of adding.
func wantSameValues(t *testing.T, path string, got, want any) {
	switch want := want.(type) {
	case map[string]any:
		fields, _ := got.(map[string]any)
		for key, value := range want {
			wantSameValues(t, path+"."+key, fields[key], value)
		}
		return
	case float64:
		if number, ok := got.(float64); ok && max(number-want, want-number) < 1e-9 {
			return
		}
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s is %v, and the release gave %v", path, got, want)
	}
}
