package conversation

import (
	"everestagi.com/everest/internal/engine/check"
	"everestagi.com/everest/internal/engine/compress"
	"everestagi.com/everest/internal/engine/unwrap"
	"everestagi.com/everest/internal/state/store"
)

// topics are what pointers need to know of a result's call.
type topics struct {
	subject check.Subject
	// written is what the model wrote to files in the call.
	written []compress.Sent
}

// Sent gives the engine everything that the model can see before the next result. An ID is a result's position.
func (c *Conversation) Sent() []compress.Sent {
	sent := make([]compress.Sent, 0, len(c.Results))
	for position, result := range c.Results {
		topics := c.topicsAt(position)
		// An edit that failed wrote nothing.
		if len(topics.written) > 0 && !result.reportsFailedEdit() {
			sent = append(sent, topics.written...)
		}
		sent = append(sent, compress.Sent{ID: position, Subject: topics.subject, Texts: result.Texts()})
	}
	return sent
}

func (c *Conversation) topicsAt(position int) *topics {
	result := c.Results[position]
	if result.topics != nil {
		return result.topics
	}
	result.topics = &topics{subject: c.ActionAt(position).Subject(), written: unwrap.Written(result.Call)}
	for i := range result.topics.written {
		result.topics.written[i].ID = position
	}
	return result.topics
}

// KeysOf gives the keys of the results at some positions.
func (c *Conversation) KeysOf(positions []int) (keys []store.Key) {
	for _, position := range positions {
		keys = append(keys, c.Results[position].VisibleKey())
	}
	return keys
}
