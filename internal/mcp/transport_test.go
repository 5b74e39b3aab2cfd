package mcp

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
)

func TestABadLineGetsAnErrorAndTheServerGoesOn(t *testing.T) {
	serverIn, clientOut := io.Pipe()
	clientIn, serverOut := io.Pipe()
	done := make(chan error)
	go func() {
		done <- sdk.NewServer(&sdk.Implementation{Name: "test"}, nil).Run(t.Context(), newLineTransport(serverIn, serverOut, 10_000))
	}()
	answers := bufio.NewScanner(clientIn)
	exchange := func(line, want string) {
		t.Helper()
		fmt.Fprint(clientOut, line+"\n")
		answers.Scan()
		if got := gjson.Get(answers.Text(), "[id,error.code,result]").Raw; got != want {
			t.Errorf("%.60q: got %s, want %s", line, got, want)
		}
	}
	const ping = `{"jsonrpc":"2.0","id":1,"method":"ping"}`
	for line, want := range map[string]string{
		"hello":                                  "[null,-32700]",
		`{"jsonrpc":"2.0","id":7,`:               "[null,-32700]",
		ping + " x":                              "[null,-32700]",
		"\xff\xfe\x00":                           "[null,-32700]",
		"7":                                      "[null,-32600]",
		"null":                                   "[null,-32600]",
		`{"jsonrpc":"2.0","id":7,"params":{}}`:   "[7,-32600]",
		"[]":                                     "[null,-32600]",
		`{"id":"a","method":"ping"}`:             `["a",-32600]`,
		`{"jsonrpc":"2.0","id":{},"method":"x"}`: "[null,-32600]",
		`{"jsonrpc":"2.0","id":7,"method":false}`: "[7,-32600]",
		strings.Repeat(" ", 20_000) + ping:        "[null,-32600]",
		"\n \r\n\ufeff" + ping + "\r":             "[1,{}]",
	} {
		exchange(line, want)
		exchange(strings.Replace(ping, "1", "2", 1), "[2,{}]")
	}
	_ = clientOut.Close()
	if err := <-done; err != nil {
		t.Error(err)
	}
}
