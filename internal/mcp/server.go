// Package mcp serves Everest's context and code tools over the Model Context Protocol.
package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"runtime/debug"
	"sync"
	"sync/atomic"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"everestagi.com/everest/internal/host/version"
	"everestagi.com/everest/internal/mcp/symbols"
	"everestagi.com/everest/internal/request/rewrite"
	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/store"
)

// Options say whom a server works for.
type Options struct {
	Project string // an absolute path
	Run     string // the launch that its savings are filed under, if any
}

type server struct {
	Options
	env         *service.Env
	code        *symbols.Project
	housekeeper *store.Housekeeper

	// forAgent is set if the client is a known agent, so that a model reads the answers.
	forAgent atomic.Bool

	startRewriter sync.Once
	rewriter      *rewrite.Rewriter
}

// Serve answers one client until its input ends or ctx does.
func Serve(ctx context.Context, env *service.Env, options Options, in io.Reader, out io.Writer) error {
	code, err := symbols.Open(options.Project)
	if err != nil {
		return err
	}
	s := &server{Options: options, env: env, code: code, housekeeper: store.StartHousekeeper(env.Store, env.StoreLimits)}
	defer s.close()
	protocol := sdk.NewServer(&sdk.Implementation{Name: "everest", Version: version.Number}, &sdk.ServerOptions{
		// With this, Codex tells each call what its sandbox may read.
		Capabilities: &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{}, Experimental: map[string]any{"codex/sandbox-state-meta": struct{}{}}},
	})
	protocol.AddReceivingMiddleware(s.fitToClient)
	for _, t := range listed(env.Config) {
		protocol.AddTool(&sdk.Tool{
			Name: t.name, Description: t.description, InputSchema: t.schema(),
			Annotations: &sdk.ToolAnnotations{ReadOnlyHint: true, IdempotentHint: true, OpenWorldHint: new(false)},
		}, s.handler(t))
	}
	err = protocol.Run(ctx, newLineTransport(in, out, wire.MaxRequest))
	if errors.Is(err, io.EOF) || ctx.Err() != nil {
		return nil
	}
	return err
}

func (s *server) close() {
	s.housekeeper.Stop()
	s.startRewriter.Do(func() {}) // waits for a start that is under way, and prevents a later one
	if s.rewriter != nil {
		s.rewriter.Close(0)
	}
}

// handler reports every failure as the tool's result, where the model can read it.
func (s *server) handler(t tool) sdk.ToolHandler {
	return func(ctx context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		client := agentOf(request.ClientInfo())
		s.forAgent.Store(client != nil)
		text, err := "", errNotOffered
		if !isCodeTool(t.name) || s.offerTo(client, request.Params.Meta).CodeTools {
			text, err = s.call(ctx, t, request.Params.Arguments)
		}
		if err != nil {
			text = err.Error()
		}
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}, IsError: err != nil}, nil
	}
}

func (s *server) call(ctx context.Context, t tool, raw json.RawMessage) (string, error) {
	args, err := t.read(raw)
	if err != nil {
		return "", err
	}
	return s.guarded(ctx, t.run, args)
}

func (s *server) guarded(ctx context.Context, run toolFunc, args arguments) (text string, err error) {
	defer func() {
		if recover() != nil {
			s.env.Log.Error("a tool panicked", "stack", string(debug.Stack()))
			err = errors.New("the tool failed because of a defect in Everest; go on without it")
		}
	}()
	return run(s, ctx, args)
}
