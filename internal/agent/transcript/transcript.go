// Package transcript reads past conversations: agents' own transcripts, each through
// its Format, a corpus with one conversation a line, and single request bodies.
package transcript

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/engine/command"
	"everestagi.com/everest/internal/host/safefile"
	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/text/jsonspan"
)

// An Item is a message, a call or a result.
type Item struct {
	Kind    wire.ItemKind
	Call    command.Call // a result has only its ID
	Texts   []string
	IsError bool
	At      time.Time
	// Replies are the responses that ended with this item, if the transcript recorded their usage.
	Replies []wire.Reply

	// line and spans say where its texts stand in the file. An item from a corpus has neither.
	line  int
	spans []jsonspan.Span
	// alone is set if its line holds nothing else.
	alone bool
}

// FromModel reports whether the model wrote the item.
func (i Item) FromModel() bool { return i.Kind == wire.ModelText || i.Kind == wire.ToolCall }

// A Transcript is one conversation. A compaction starts a new thread.
type Transcript struct {
	// Format is that of the agent that held the conversation. It is empty for a request body.
	Format Format
	Model  string
	// Project is the folder that the agent started in, or a corpus's name for it. It is empty if the transcript does not say.
	Project string
	Threads [][]Item
	// BoundThinking is set if the model's reasoning is signed over earlier results.
	BoundThinking bool

	inCorpus bool
	// replyAt finds the item that holds a reply, by the reply's id.
	replyAt map[string]position
}

type position struct{ thread, item int }

func (t *Transcript) add(item Item) {
	if len(t.Threads) == 0 {
		t.StartThread()
	}
	t.Threads[len(t.Threads)-1] = append(t.Threads[len(t.Threads)-1], item)
}

// AddReply records a response's usage, after its items. Agents log one response several times: the last record with its id counts.
func (t *Transcript) AddReply(reply wire.Reply) {
	at, found := t.lastFromModel()
	if !found || reply.Usage == nil || reply.Usage.Input() == 0 {
		return
	}
	if earlier, logged := t.replyAt[reply.ID]; logged && reply.ID != "" {
		item := &t.Threads[earlier.thread][earlier.item]
		item.Replies = slices.DeleteFunc(item.Replies, func(other wire.Reply) bool { return other.ID == reply.ID })
	}
	if t.replyAt == nil {
		t.replyAt = map[string]position{}
	}
	t.replyAt[reply.ID] = at
	item := &t.Threads[at.thread][at.item]
	item.Replies = append(item.Replies, reply)
}

func (t *Transcript) lastFromModel() (at position, found bool) {
	for thread, items := range slices.Backward(t.Threads) {
		for i, item := range slices.Backward(items) {
			if item.FromModel() {
				return position{thread, i}, true
			}
		}
	}
	return position{}, false
}

// StartThread notes a compaction: the items that follow are a new history.
func (t *Transcript) StartThread() { t.Threads = append(t.Threads, nil) }

const gzipMagic = "\x1f\x8b"

// Open reads a file, unzipped and as UTF-8.
func Open(path string) (io.ReadCloser, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	buffered := bufio.NewReader(file)
	var content io.Reader = buffered
	if start, _ := buffered.Peek(len(gzipMagic)); string(start) == gzipMagic {
		content, err = gzip.NewReader(buffered)
		if err != nil {
			return nil, errors.Join(err, file.Close())
		}
	}
	return struct {
		io.Reader
		io.Closer
	}{safefile.TextReader(content), file}, nil
}

// Read calls each for every conversation in JSON Lines. It counts the lines that
// are incomplete, or of a kind that no format knows, and goes on.
func (f Formats) Read(source io.Reader, each func(Transcript) error) (skipped int, err error) {
	var current Transcript
	addLine := f.newReader()
	lines := bufio.NewReaderSize(source, 1<<16)
	for number := 0; err == nil; number++ {
		var text []byte
		text, err = lines.ReadBytes('\n')
		if len(bytes.TrimSpace(text)) == 0 {
			continue
		}
		scanner := jsonspan.NewScanner(text)
		scanner.Value()
		line := Line{Result: gjson.ParseBytes(text), number: number}
		switch {
		case scanner.Finish() != nil:
			skipped++
		case line.Get("items").IsArray():
			if err := each(f.fromCorpus(line.Result)); err != nil {
				return skipped, err
			}
		default:
			if known := addLine(&current, line); !known {
				skipped++
			}
		}
	}
	if !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		return skipped, err
	}
	if len(current.Threads) == 0 {
		return skipped, nil
	}
	return skipped, each(current)
}

// An Entry says where a line holds one entry of a request's history, as the agent would send it.
type Entry struct {
	API  wire.API
	List string // the request's member that lists such entries
	Path string // the line's member that holds this one
	Time string // the line's member that holds its time, in RFC 3339
}

// Add appends the items of a line's entry. An entry that its API cannot parse adds none.
func (t *Transcript) Add(line Line, entry Entry) {
	value := line.Get(entry.Path)
	prefix := `{"model":"` + t.Model + `","` + entry.List + `":[`
	body := []byte(prefix + value.Raw + "]}")
	request, err := entry.API.Parse(http.Header{}, body)
	if err != nil {
		return
	}
	t.BoundThinking = t.BoundThinking || request.BoundThinking
	at, _ := time.Parse(time.RFC3339, line.Get(entry.Time).Str)
	for _, found := range request.Items {
		item := itemOf(found, body)
		item.At = at
		item.line = line.number
		item.alone = len(value.Get("content").Array()) <= 1
		for i := range item.spans {
			shift := value.Index - len(prefix)
			item.spans[i] = jsonspan.Span{Start: item.spans[i].Start + shift, End: item.spans[i].End + shift}
		}
		t.add(item)
	}
}

func itemOf(found wire.Item, body []byte) Item {
	item := Item{Kind: found.Kind, Call: command.Call{ID: found.CallID}, Texts: found.Decode(body), IsError: found.IsError, spans: found.Texts}
	if found.Kind == wire.ToolCall {
		item.Call = found.Call(body)
	}
	return item
}
