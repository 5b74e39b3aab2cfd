package conversation

import (
	"hash/maphash"
	"strings"

	"everestagi.com/everest/internal/request/ledger"
	"everestagi.com/everest/internal/request/wire"
)

// An opening holds the agent's instructions and tool definitions, by a hash of each.
type opening map[uint64]*ledger.Content

var openingSeed = maphash.MakeSeed()

// Carried lists all that the model is given for a request that has been lined up, but for the messages. The results from firstNew on are new.
func (c *Conversation) Carried(request *wire.Request, firstNew int) []ledger.Carried {
	c.noteOpening(request)
	carried := make([]ledger.Carried, 0, len(c.opening)+len(c.Results))
	for _, content := range c.opening {
		carried = append(carried, ledger.Carried{Content: content})
	}
	for position, result := range c.Results {
		if result.content == nil {
			result.content = ledger.ResultContent(c.ActionAt(position), result.sent.texts, result.Decision)
		}
		carried = append(carried, ledger.Carried{Content: result.content, IsNew: position >= firstNew, Stub: result.StubSaving()})
	}
	return carried
}

// noteOpening keeps what the server holds of earlier requests, if this one continues them.
func (c *Conversation) noteOpening(request *wire.Request) {
	known := c.opening
	if request.Continues == "" || known == nil {
		c.opening = opening{}
	}
	note := func(raw []byte, content func() *ledger.Content) {
		hash := maphash.Bytes(openingSeed, raw)
		if known[hash] != nil {
			c.opening[hash] = known[hash]
			return
		}
		c.opening[hash] = content()
	}
	for _, span := range request.Instructions {
		note(span.In(request.Body), func() *ledger.Content { return ledger.InstructionContent(strings.Clone(span.Text(request.Body))) })
	}
	for _, span := range request.Tools {
		note(span.In(request.Body), func() *ledger.Content { return ledger.ToolContent(string(span.In(request.Body))) })
	}
}
