package pi

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/agent/helper"
	"everestagi.com/everest/internal/request/rewrite"
	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/service"
)

// An answer is as everest.ts describes it. A question is a request, and then its response's header and message.
type answer struct {
	Results [][]string `json:"results,omitzero"`
}

// A server is the helper of one Pi. Only one goroutine uses it.
type server struct {
	settings *service.Follower
	run      *helper.Run
	// awaited follows the response to the last request.
	awaited wire.Observer
}

func serve(ctx context.Context, env *service.Env, in io.Reader, out io.Writer) error {
	s := &server{settings: env.Follow()}
	defer func() { s.run.End() }()
	return helper.Serve(ctx, env.Log, in, out, func(line []byte) (answer, error) { return s.answer(ctx, line) })
}

func (s *server) answer(ctx context.Context, question []byte) (answer, error) {
	switch kind := gjson.GetBytes(question, "kind").Str; {
	case agent.Skips(ownDialect.Name):
	case kind == "request":
		return s.rewrite(ctx, question)
	case s.awaited == nil:
	case kind == "header":
		header := http.Header{}
		for name, value := range gjson.GetBytes(question, "headers").ForEach {
			header.Set(name.Str, value.Str)
		}
		s.awaited.Header(header)
	case kind == "response":
		s.awaited.Event(question)
	}
	return answer{}, nil
}

// patience is less than the extension's.
const patience = 22 * time.Second

func (s *server) rewrite(ctx context.Context, request []byte) (answer, error) {
	if s.run == nil {
		s.start(gjson.GetBytes(request, "project").Str, gjson.GetBytes(request, "isWired").Bool())
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	outcome := s.run.Rewrite(ctx, ownMessages{}, wire.Head{}, request)
	s.awaited = outcome.Observer
	if s.awaited == nil {
		return answer{}, errors.New("its request could not be read")
	}
	before, after := resultsIn(request), resultsIn(outcome.Body)
	for n := range after {
		if slices.Equal(after[n], before[n]) {
			after[n] = nil
		}
	}
	return answer{Results: after}, nil
}

// start sets up a rewriter that, when it is to do nothing, still sends earlier results as they were sent.
func (s *server) start(project string, isWired bool) {
	s.run = helper.StartRun(s.settings, ownDialect.Name, project, func(options *rewrite.Options) {
		isOn := options.Enabled
		options.Enabled = func() bool {
			env, _ := s.settings.Current()
			// With a broken config file, nobody knows what the user has excluded.
			return isOn() && !s.settings.IsBroken() && (!isWired || env.Config.Hooks.PostTool)
		}
	})
}

func resultsIn(body []byte) [][]string {
	results := [][]string{}
	request, _ := ownMessages{}.Parse(wire.Head{}, body) // the rewriter has read it
	for _, item := range request.Items {
		if item.Kind == wire.ToolResult {
			results = append(results, item.Decode(body))
		}
	}
	return results
}
