// Package mcp serves Everest's context and code tools over the Model Context Protocol.
package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"sync"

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

	startRewriter sync.Once
	rewriter      *rewrite.Rewriter
}

// Serve answers one client until its input ends or ctx does.
func Serve(ctx context.Context, env *service.Env, options Options, in io.Reader, out io.Writer) error {
	code, err := symbols.Open(options.Project)
	if err != nil {
		return err
	}
	s := &server{Options: options, env: env, code: code, housekeeper: store.StartHousekeeper(env.Store, env.RewriteOptions().Ledger.Limits)}
	defer s.close()
	protocol := sdk.NewServer(&sdk.Implementation{Name: "everest", Version: version.Number}, &sdk.ServerOptions{
		Instructions: instructions,
		Capabilities: &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{}},
	})
	for _, t := range listed(env.Config) {
		protocol.AddTool(&sdk.Tool{
			Name: t.name, Description: t.description, InputSchema: t.schema(),
			Annotations: &sdk.ToolAnnotations{ReadOnlyHint: true, IdempotentHint: true, OpenWorldHint: new(false)},
		}, s.handler(t))
	}
	err = protocol.Run(ctx, &sdk.IOTransport{Reader: io.NopCloser(in), Writer: keptOpen{out}, MaxLineLength: wire.MaxRequest})
	if errors.Is(err, io.EOF) || ctx.Err() != nil {
		return nil
	}
	return err
}

// keptOpen stops the SDK from closing the caller's writer.
type keptOpen struct{ io.Writer }

func (keptOpen) Close() error { return nil }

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
		text, err := s.call(ctx, t, request.Params.Arguments)
		if err != nil {
			text = err.Error()
		}
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}, IsError: err != nil}, nil
	}
}

func (s *server) call(ctx context.Context, t tool, raw json.RawMessage) (text string, err error) {
	defer func() {
		if recover() != nil {
			s.env.Log.Error("a tool panicked", "tool", t.name, "stack", string(debug.Stack()))
			err = fmt.Errorf("%s failed because of a defect in Everest; go on without it", t.name)
		}
	}()
	args, err := t.read(raw)
	if err != nil {
		return "", err
	}
	return t.run(s, ctx, args)
}
