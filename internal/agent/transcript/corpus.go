package transcript

import (
	"time"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/engine/command"
	"everestagi.com/everest/internal/request/wire"
)

var corpusKinds = map[string]wire.ItemKind{"user": wire.UserText, "assistant": wire.ModelText, "call": wire.ToolCall, "result": wire.ToolResult}

// A corpus gives times in seconds from a conversation's start. Any date will do for that start.
const corpusStart = 1e9

// fromCorpus reads one line of a corpus, which is a whole conversation.
func (f Formats) fromCorpus(record gjson.Result) Transcript {
	name := record.Get("agent").Str
	format, known := f.Find(name)
	if !known {
		format = Format{Agent: name}
	}
	t := Transcript{Format: format, Model: record.Get("model").Str, Project: record.Get("source.repo").Str, inCorpus: true}
	for _, entry := range record.Get("items").ForEach {
		if entry.Get("type").Str == "compaction" {
			t.StartThread()
		}
		kind, isItem := corpusKinds[entry.Get("type").Str]
		if !isItem {
			continue
		}
		item := Item{
			Kind: kind,
			Call: command.Call{ID: entry.Get("id").Str, Name: entry.Get("name").Str, Arguments: entry.Get("arguments").Str},
			At:   time.Unix(corpusStart+entry.Get("t").Int(), 0),
		}
		if kind != wire.ToolCall {
			item.Texts = []string{entry.Get("text").Str + entry.Get("output").Str}
		}
		t.add(item)
	}
	return t
}
