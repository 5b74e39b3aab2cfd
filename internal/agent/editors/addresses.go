package editors

import (
	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/agent/agents"
)

// Addresses gives each kind of client its base URL for a proxy that listens on HOST:PORT.
func Addresses(listen string) (addresses []agent.Address) {
	for _, a := range agents.All() {
		addresses = append(addresses, a.Addresses...)
	}
	// Anthropic's and Google's libraries add the version themselves, and OpenAI's do not.
	addresses = append(addresses,
		agent.Address{Client: "Anthropic clients", Setting: "ANTHROPIC_BASE_URL"},
		agent.Address{Client: "Gemini clients", Setting: "GOOGLE_GEMINI_BASE_URL"},
		agent.Address{Client: "Other OpenAI clients", Setting: "OPENAI_BASE_URL", URL: "/v1"},
	)
	for i := range addresses {
		addresses[i].URL = "http://" + listen + addresses[i].URL
	}
	return addresses
}
