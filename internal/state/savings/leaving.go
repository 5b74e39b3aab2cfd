package savings

// A Loss is what else a conversation of one agent's loses when it goes on without Everest.
type Loss struct {
	Agent string // as people know it
	What  string // such as "its earlier thinking"; empty for nothing
}

// PriceOfLeaving tells what it costs to resume a conversation without Everest.
func PriceOfLeaving(losses ...Loss) string {
	price := "a conversation resumed without Everest is sent whole: it misses the prompt cache once, and may compact at once"
	for _, loss := range losses {
		if loss.What != "" {
			price += "; in " + loss.Agent + " it also loses " + loss.What
		}
	}
	return price
}
