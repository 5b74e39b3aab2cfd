// Package transcript reads past conversations: agents' own transcripts, each through
// its Format, a corpus with one conversation a line, and single request bodies.
package transcript

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"os"
	"slices"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/engine/command"
	"everestagi.com/everest/internal/host/safefile"
	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/state/usage"
	"everestagi.com/everest/internal/text/jsonspan"
)

// An Item is a message, a call or a result.
type Item struct {
	Kind    wire.ItemKind
	Call    command.Call // a result has only its ID
	Texts   []string
	IsError bool
	// IsNote marks a text in the user's role that the agent wrote, and that a pruning may take, such as a sub-agent's report.
	IsNote bool
	At     time.Time
	// Replies are the responses that ended with this item, if the transcript recorded their usage.
	Replies []Reply

	// line and spans say where its texts stand in the file. An item from a corpus has neither.
	line  int
	spans []jsonspan.Span
	// alone is set if its line holds nothing else.
	alone bool
}

// A Reply is a response whose usage was recorded.
type Reply struct {
	wire.Reply
	// Effort is how hard the model was asked to think, and MissCause the server's reason for not finding the prompt in its cache.
	// Either may be empty.
	Effort, MissCause string
	// IsOnPlan is set if the transcript says that a plan paid for it.
	IsOnPlan bool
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
	// ID is the agent's own for the conversation, and Repository the address of the project's. Either may be empty.
	ID, Repository string
	IsSubagent     bool
	// Parent is the id of the conversation that has started a sub-agent, if the transcript says.
	Parent string
	// IsInteractive is set if a person was at the agent's terminal.
	IsInteractive bool
	// Listings are what the agent told the model of its skills, and of tools that load on demand.
	Listings []usage.Piece
	Threads  [][]Item
	// BoundThinking is set if the model's reasoning is signed over earlier results.
	BoundThinking bool

	inCorpus bool
	// replyAt finds the item that holds a reply, by the reply's id.
	replyAt map[string]position
	// subagents are those whose lines stand in the same file.
	subagents []*Transcript
}

// AddNote appends such a text. A pruning leaves its frame, which may be empty.
func (t *Transcript) AddNote(text, frame string, at time.Time) {
	t.add(Item{Kind: wire.UserText, IsNote: true, Texts: []string{text, frame}, At: at})
}

// List adds to the Listings. An agent lists the same things again after a compaction.
func (t *Transcript) List(pieces ...usage.Piece) {
	for _, piece := range pieces {
		isSame := func(other usage.Piece) bool {
			return other.Part == piece.Part && other.Server == piece.Server && other.Skill == piece.Skill
		}
		if !slices.ContainsFunc(t.Listings, isSame) {
			t.Listings = append(t.Listings, piece)
		}
	}
}

// Subagent gives the transcript of the sub-agent with an id.
func (t *Transcript) Subagent(id string) *Transcript {
	at := slices.IndexFunc(t.subagents, func(other *Transcript) bool { return other.ID == id })
	if at < 0 {
		at = len(t.subagents)
		t.subagents = append(t.subagents, &Transcript{ID: id, IsSubagent: true, Parent: t.ID})
	}
	return t.subagents[at]
}

type position struct{ thread, item int }

func (t *Transcript) add(item Item) {
	if len(t.Threads) == 0 {
		t.StartThread()
	}
	t.Threads[len(t.Threads)-1] = append(t.Threads[len(t.Threads)-1], item)
}

// AddReply records a response's usage, after its items. Agents log one response several times: the last record with its id counts.
func (t *Transcript) AddReply(reply Reply) {
	at, found := t.lastFromModel()
	if !found || reply.Usage == nil || reply.Usage.Input() == 0 {
		return
	}
	if earlier, logged := t.replyAt[reply.ID]; logged && reply.ID != "" {
		item := &t.Threads[earlier.thread][earlier.item]
		item.Replies = slices.DeleteFunc(item.Replies, func(other Reply) bool { return other.ID == reply.ID })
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
// are incomplete, or of no format that it knows, and goes on.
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
		line, invalid := parseLine(text, number)
		switch {
		case invalid != nil:
			skipped++
		case line.Get("items").IsArray():
			if err := each(f.fromCorpus(gjson.ParseBytes(text))); err != nil {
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
	for _, t := range append([]*Transcript{&current}, current.subagents...) {
		t.Format = current.Format
		if len(t.Threads) == 0 {
			continue
		}
		if err := each(*t); err != nil {
			return skipped, err
		}
	}
	return skipped, nil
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
	value := line.span(entry.Path)
	prefix := `{"` + entry.List + `":[`
	body := slices.Concat([]byte(prefix), value.In(line.text), []byte("]}"))
	request, err := entry.API.Parse(wire.Head{}, body)
	if err != nil {
		return
	}
	t.BoundThinking = t.BoundThinking || request.BoundThinking
	at, _ := time.Parse(time.RFC3339, line.Get(entry.Time).Str)
	for _, found := range request.Items {
		item := itemOf(found, body)
		item.At = at
		item.line = line.number
		item.alone = len(request.Items) == 1 && len(request.Instructions) == 0
		for i := range item.spans {
			shift := value.Start - len(prefix)
			item.spans[i] = jsonspan.Span{Start: item.spans[i].Start + shift, End: item.spans[i].End + shift}
		}
		t.add(item)
	}
}

// AddItem is for an agent whose lines are in no API's form. The item's texts are the strings at some gjson paths of the line.
func (t *Transcript) AddItem(line Line, item Item, textPaths ...string) {
	item.line = line.number
	for _, path := range textPaths {
		if text := gjson.GetBytes(line.text, path); text.Type == gjson.String {
			item.Texts = append(item.Texts, text.Str)
			item.spans = append(item.spans, jsonspan.Span{Start: text.Index, End: text.Index + len(text.Raw)})
		}
	}
	t.add(item)
}

func itemOf(found wire.Item, body []byte) Item {
	item := Item{Kind: found.Kind, Call: command.Call{ID: found.CallID}, Texts: found.Decode(body), IsError: found.IsError, spans: found.Texts}
	if found.Kind == wire.ToolCall {
		item.Call = found.Call(body)
	}
	return item
}
