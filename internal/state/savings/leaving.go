package savings

// PriceOfLeaving tells what it costs to go on without Everest. Behind a plugin it costs nothing, since the agent keeps the short text.
const PriceOfLeaving = "a conversation that went through Everest's proxy is resumed whole without it: " +
	"it misses the prompt cache once, and may compact at once"
