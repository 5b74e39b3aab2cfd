package testkit

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"
)

// A stand-in that missed a result would let a test of Everest pass for no reason.

func post(t *testing.T, client *http.Client, address, body string) string {
	t.Helper()
	response, err := client.Post(address, "application/json", strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return string(answer)
}

func TestTheAssistantFindsTheResultsInEachAPI(t *testing.T) {
	assistant := NewAssistant(t)
	assistant.Script(func(Prompt) Action { return Action{Tool: "scripted"} })
	for path, history := range map[string]string{
		"/v1/messages": `"messages": [{"content": [{"type": "tool_result", "content": "a"},
			{"type": "tool_result", "content": [{"text": "b"}]}]}]`,
		"/v1/chat/completions": `"messages": [{"role": "user", "content": "x"}, {"role": "tool", "content": "a"}, {"role": "tool", "content": "b"}]`,
		"/v1beta/models/m:streamGenerateContent": `"contents": [{"parts": [{"functionResponse": {"response": {"output": "a"}}}]},
			{"parts": [{"text": "x"}, {"functionResponse": {"response": {"error": "b"}}}]}]`,
	} {
		answer := post(t, assistant.Client(), assistant.URL+path, `{"tools": [{}], `+history+`}`)
		if got := assistant.LastTurn(t).Results; !slices.Equal(got, []string{"a", "b"}) || !strings.Contains(answer, `"name":"scripted"`) {
			t.Errorf("%s: it found %q, and answered %s", path, got, answer)
		}
	}
}

func TestTheModelKeepsOnlyTurnsThatGenerate(t *testing.T) {
	model := NewModel(t)
	post(t, model.Client(), model.URL+"/responses", JSON(Object{"input": []Object{Exec("1", "ls"), Output("1", "a", "b")}}))
	post(t, model.Client(), model.URL+"/responses", `{"generate": false}`)
	if outputs := model.LastTurn(t).Outputs(); len(outputs) != 1 || OutputText(outputs[0]) != "ab" {
		t.Errorf("got %v", outputs)
	}
}

func TestTheInternetAnswersForAnyHostOnLoopback(t *testing.T) {
	internet := NewInternet(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "here") }))
	variables := map[string]string{}
	for _, variable := range internet.Variables {
		name, value, _ := strings.Cut(variable, "=")
		variables[name] = value
	}
	proxy, _ := url.Parse(variables["HTTPS_PROXY"])
	authority, _ := os.ReadFile(variables["NODE_EXTRA_CA_CERTS"])
	trusted := x509.NewCertPool()
	trusted.AppendCertsFromPEM(authority)
	client := &http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(proxy), TLSClientConfig: &tls.Config{RootCAs: trusted}}}
	defer client.CloseIdleConnections()

	answer := post(t, client, "https://api.invalid/a", "")
	if visits := internet.TakeVisits(); answer != "here" || !slices.Equal(visits, []string{"POST api.invalid/a"}) {
		t.Errorf("it answered %q, and saw %q", answer, visits)
	}
}
