package proxy

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"

	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/text/spare"
)

var errTooLarge = errors.New("it is over 64 MiB")

// rewriteBody reads a request's body, and gives the one to send. A body that
// cannot be read stays as it came, and one that is too large stays in the request. The error is the client's.
func (h *Handler) rewriteBody(request *http.Request, api wire.API) (*outgoing, error) {
	if request.ContentLength > wire.MaxRequest {
		h.Log.Warn("a request went unchanged", "cause", errTooLarge)
		return nil, nil
	}
	raw, overflow, err := readUpTo(request.Body, request.ContentLength)
	if err != nil {
		return nil, err
	}
	if overflow != nil {
		h.Log.Warn("a request went unchanged", "cause", errTooLarge)
		request.Body = io.NopCloser(overflow)
		return nil, nil
	}
	encoding := strings.ToLower(request.Header.Get("Content-Encoding"))
	body, err := decode(encoding, raw)
	if err != nil {
		h.Log.Warn("a request went unchanged", "cause", err)
		return &outgoing{bytes: raw}, nil
	}
	outcome := h.Rewriter.Rewrite(request.Context(), api, headOf(request), body)
	if outcome.NeedsHistory || bytes.Equal(outcome.Body, body) {
		return &outgoing{bytes: raw, observer: outcome.Observer}, nil
	}
	spare.Return(body)
	return &outgoing{bytes: encode(encoding, outcome.Body), observer: outcome.Observer}, nil
}

// An outgoing body is one that the proxy holds in memory.
type outgoing struct {
	bytes    []byte
	observer wire.Observer
	// reading counts the readers that the transport has been given, and has not finished with.
	reading atomic.Int32
}

// attach makes it a request's body. The relay takes even its first reader from GetBody, so each one is counted.
func (o *outgoing) attach(request *http.Request) *http.Request {
	trace := &httptrace.ClientTrace{WroteRequest: func(httptrace.WroteRequestInfo) { o.reading.Add(-1) }}
	request = request.WithContext(httptrace.WithClientTrace(request.Context(), trace))
	request.ContentLength, request.TransferEncoding = int64(len(o.bytes)), nil
	request.Body = io.NopCloser(bytes.NewReader(o.bytes))
	// With GetBody the transport can retry on a connection that the server has just closed.
	request.GetBody = func() (io.ReadCloser, error) {
		o.reading.Add(1)
		return io.NopCloser(bytes.NewReader(o.bytes)), nil
	}
	return request
}

// release is for after the response. A server may answer before it has read all, and the transport is then still reading.
func (o *outgoing) release() {
	if o.reading.Load() == 0 {
		spare.Return(o.bytes)
	}
}

// readUpTo reads at most wire.MaxRequest bytes. If there are more, it gives a
// reader of everything instead.
func readUpTo(source io.Reader, sizeHint int64) (data []byte, overflow io.Reader, err error) {
	// In pieces, because a buffer that doubles would hold the limit twice over.
	var pieces [][]byte
	for total, size := 0, int(max(sizeHint+1, 16<<10)); ; size = min(2*size, 4<<20) {
		piece := spare.Take(min(size, wire.MaxRequest+1-total))
		filled := 0
		for filled < len(piece) && err == nil {
			var n int
			n, err = source.Read(piece[filled:])
			filled += n
		}
		pieces = append(pieces, piece[:filled])
		total += filled
		switch {
		case total > wire.MaxRequest:
			readers := make([]io.Reader, 0, len(pieces)+1)
			for _, piece := range pieces {
				readers = append(readers, bytes.NewReader(piece))
			}
			if err == nil {
				readers = append(readers, source)
			}
			return nil, io.MultiReader(readers...), nil
		case err == io.EOF && len(pieces) == 1: // a wrapped EOF is a dropped connection
			return pieces[0], nil, nil
		case err == io.EOF:
			return bytes.Join(pieces, nil), nil, nil
		case err != nil:
			return nil, nil, err
		}
	}
}

// decoder undoes a content encoding.
func decoder(encoding string, raw []byte) (io.ReadCloser, error) {
	source := bytes.NewReader(raw)
	switch encoding {
	case "", "identity":
		return io.NopCloser(source), nil
	case "zstd":
		reader, err := zstd.NewReader(source,
			zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true), zstd.WithDecoderMaxWindow(wire.MaxRequest))
		if err != nil {
			return nil, err
		}
		return reader.IOReadCloser(), nil
	case "gzip":
		return gzip.NewReader(source)
	case "deflate":
		return zlib.NewReader(source)
	case "br":
		return io.NopCloser(brotli.NewReader(source)), nil
	}
	return nil, errors.New("its encoding is not known")
}

func decode(encoding string, raw []byte) ([]byte, error) {
	if encoding == "" || encoding == "identity" {
		return raw, nil
	}
	reader, err := decoder(encoding, raw)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	body, overflow, err := readUpTo(reader, min(4*int64(len(raw)), 4<<20))
	if err != nil {
		return nil, fmt.Errorf("it is not valid %s: %w", encoding, err)
	}
	if overflow != nil {
		return nil, errTooLarge
	}
	return body, nil
}

var zstdEncoder = sync.OnceValue(func() *zstd.Encoder {
	encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(2<<20)) // fails only on bad options
	return encoder
})

// encode undoes a decode that succeeded.
func encode(encoding string, body []byte) []byte {
	var packed bytes.Buffer
	var writer io.WriteCloser
	switch encoding {
	case "zstd":
		return zstdEncoder().EncodeAll(body, nil)
	case "gzip":
		writer = gzip.NewWriter(&packed)
	case "deflate":
		writer = zlib.NewWriter(&packed)
	case "br":
		writer = brotli.NewWriter(&packed)
	default:
		return body
	}
	_, _ = writer.Write(body) // a bytes.Buffer takes everything
	_ = writer.Close()
	return packed.Bytes()
}
