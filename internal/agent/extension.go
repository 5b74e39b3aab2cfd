package agent

// An Extension runs an agent inside VS Code or one of its forks.
type Extension struct {
	// ID starts the name of its folder, as in "publisher.name-1.2.3".
	ID string
	// Setting is the editor's setting that names a program to start in the agent's place. An agent that has a Plugin needs none.
	Setting string
	// Bundled is the folder of the extension's own copy of the agent, as a pattern below the extension's folder.
	Bundled string
}

// An Adapter runs an agent for an editor that speaks the Agent Client Protocol. It brings a copy of the agent.
type Adapter struct {
	// ID is its name in the protocol's registry.
	ID string
	// Variable names a program to start in that copy's place. An agent that has a Plugin needs none.
	Variable string
	// Bundled is the folder of that copy, as a pattern below the adapter's folder.
	Bundled string
}

// An Address tells how one kind of client reaches a proxy on a fixed port.
type Address struct {
	Client  string `json:"client"`
	Setting string `json:"setting"` // that takes the URL
	// URL is only the path in an Agent's own list.
	URL string `json:"url"`
}
