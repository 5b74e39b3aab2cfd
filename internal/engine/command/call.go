package command

// A Call is the model's request to use a tool.
type Call struct {
	ID, Name string
	// Arguments is a JSON object, or a script for a tool that takes free text.
	Arguments string
}
