package mcp

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
)

// A lineTransport carries one message a line. It answers a bad line with an error and goes on, where the SDK's own would end the session.
type lineTransport struct {
	in       *bufio.Reader
	maxBytes int // of a line

	writing sync.Mutex
	out     io.Writer

	messages chan jsonrpc.Message
	// ended is done once the input has ended or the session is closed. Its cause says which.
	ended context.Context
	end   context.CancelCauseFunc
}

func newLineTransport(in io.Reader, out io.Writer, maxBytes int) *lineTransport {
	t := &lineTransport{in: bufio.NewReader(in), out: out, maxBytes: maxBytes, messages: make(chan jsonrpc.Message)}
	t.ended, t.end = context.WithCancelCause(context.Background())
	return t
}

// Connect implements sdk.Transport. A read of standard input cannot be interrupted, so it has a goroutine of its own.
func (t *lineTransport) Connect(context.Context) (sdk.Connection, error) {
	go func() { t.end(t.receive()) }()
	return t, nil
}

var errLongLine = errors.New("the line is too long")

func (t *lineTransport) receive() error {
	for t.ended.Err() == nil {
		line, err := t.readLine()
		if errors.Is(err, errLongLine) {
			err = t.refuse(nil, jsonrpc.CodeInvalidRequest, err.Error())
		} else if len(line) > 0 {
			err = cmp.Or(t.deliver(line), err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// readLine reads a line that is too long to its end, without keeping it.
func (t *lineTransport) readLine() ([]byte, error) {
	var line []byte
	for size := 0; ; {
		piece, err := t.in.ReadSlice('\n')
		size += len(piece)
		if size <= t.maxBytes {
			line = append(line, piece...)
		}
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
		case size > t.maxBytes:
			return nil, errLongLine
		default:
			return bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff"))), err
		}
	}
}

func (t *lineTransport) deliver(line []byte) error {
	if !json.Valid(line) {
		return t.refuse(nil, jsonrpc.CodeParseError, "the line is not JSON; send each message on one line")
	}
	message, err := jsonrpc.DecodeMessage(line)
	if err != nil || isEmptyResponse(message) {
		return t.refuse(idOf(line), jsonrpc.CodeInvalidRequest, "the line is not one JSON-RPC 2.0 message")
	}
	select {
	case t.messages <- message:
	case <-t.ended.Done():
	}
	return nil
}

// The SDK takes a request that lacks its method for a response, and would leave the client waiting.
func isEmptyResponse(message jsonrpc.Message) bool {
	response, isResponse := message.(*jsonrpc.Response)
	return isResponse && response.Result == nil && response.Error == nil
}

// idOf gives nil for a line with no valid id.
func idOf(line []byte) json.RawMessage {
	if id := gjson.GetBytes(line, "id"); id.Type == gjson.String || id.Type == gjson.Number {
		return json.RawMessage(id.Raw)
	}
	return nil
}

// refuse writes the answer itself, since the SDK would leave out an id that must be null.
func (t *lineTransport) refuse(id json.RawMessage, code int64, reason string) error {
	data, err := json.Marshal(map[string]any{"jsonrpc": "2.0", "id": id, "error": jsonrpc.Error{Code: code, Message: reason}})
	if err != nil {
		return err
	}
	return t.writeLine(data)
}

func (t *lineTransport) writeLine(data []byte) error {
	t.writing.Lock()
	defer t.writing.Unlock()
	_, err := t.out.Write(append(data, '\n'))
	return err
}

// Read implements sdk.Connection.
func (t *lineTransport) Read(ctx context.Context) (jsonrpc.Message, error) {
	select {
	case message := <-t.messages:
		return message, nil
	case <-t.ended.Done():
		return nil, context.Cause(t.ended)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Write implements sdk.Connection.
func (t *lineTransport) Write(_ context.Context, message jsonrpc.Message) error {
	data, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	return t.writeLine(data)
}

// Close implements sdk.Connection. The streams are the caller's, and stay open.
func (t *lineTransport) Close() error {
	t.end(io.EOF)
	return nil
}

// SessionID implements sdk.Connection.
func (*lineTransport) SessionID() string { return "" }
