package proxy

import (
	"bytes"
	"io"
	"net/http"
	"strings"

	"everestagi.com/everest/internal/request/wire"
)

// A larger event, or compressed response, is relayed but not read.
const maxEvent = 16 << 20

// A tap shows a response's events to an observer as the bytes go by.
type tap struct {
	io.ReadCloser
	events   eventParser
	encoding string
	// buffered is set for a body that can be read only as a whole.
	buffered bool
	isJSON   bool
	whole    []byte
}

func newTap(response *http.Response, observer wire.Observer) *tap {
	t := &tap{
		ReadCloser: response.Body, events: eventParser{emit: observer.Event},
		encoding: strings.ToLower(response.Header.Get("Content-Encoding")),
		isJSON:   strings.HasPrefix(response.Header.Get("Content-Type"), "application/json"),
	}
	t.buffered = t.isJSON || t.encoding != "" && t.encoding != "identity"
	return t
}

func (t *tap) Read(buffer []byte) (int, error) {
	n, err := t.ReadCloser.Read(buffer)
	if !t.buffered {
		t.events.write(buffer[:n])
	} else if len(t.whole) <= maxEvent {
		t.whole = append(t.whole, buffer[:n]...)
	}
	if err != nil {
		t.finish()
	}
	return n, err
}

// Close reads what has come, since a client may hang up right after the last event.
func (t *tap) Close() error {
	t.finish()
	return t.ReadCloser.Close()
}

func (t *tap) finish() {
	if len(t.whole) > 0 {
		var body []byte
		if reader, err := decoder(t.encoding, t.whole); err == nil {
			body, _ = io.ReadAll(io.LimitReader(reader, maxEvent)) // a stream that was cut still has its first events
			_ = reader.Close()
		}
		t.whole = nil
		if t.isJSON && len(body) > 0 {
			t.events.emit(body)
			return
		}
		t.events.write(body)
	}
	t.events.write([]byte("\n\n"))
}

// An eventParser reads server-sent events from pieces of any size.
type eventParser struct {
	emit     func(data []byte)
	line     []byte
	data     []byte
	overlong bool
}

func (p *eventParser) write(piece []byte) {
	for len(piece) > 0 {
		head, rest, ended := bytes.Cut(piece, []byte("\n"))
		piece = rest
		if len(p.line)+len(p.data)+len(head) > maxEvent {
			p.overlong = true
			p.line = append(p.line[:0], ':') // the rest of the line is then read as a comment
			p.data = p.data[:0]
		} else {
			p.line = append(p.line, head...)
		}
		if ended {
			p.endLine()
		}
	}
}

func (p *eventParser) endLine() {
	line := bytes.TrimSuffix(p.line, []byte("\r"))
	if value, ok := bytes.CutPrefix(line, []byte("data:")); ok {
		p.data = append(append(p.data, bytes.TrimPrefix(value, []byte(" "))...), '\n')
	} else if len(line) == 0 {
		if len(p.data) > 0 && !p.overlong {
			p.emit(p.data[:len(p.data)-1])
		}
		p.data, p.overlong = p.data[:0], false
	}
	p.line = p.line[:0]
}
