package service

import (
	"strings"

	"everestagi.com/everest/internal/request/proxy"
	"everestagi.com/everest/internal/state/config"
)

// Routes gives the configured upstreams, under the standard mounts.
func (e *Env) Routes() proxy.Routes {
	upstreams := e.Config.Proxy.Upstreams
	// Loading the config has checked all three.
	openAI, _ := config.ParseBaseURL(upstreams.OpenAI)
	chatGPT, _ := config.ParseBaseURL(upstreams.ChatGPT)
	anthropic, _ := config.ParseBaseURL(upstreams.Anthropic)
	// Anthropic's base URL is usually written without the version.
	if anthropic != nil && !strings.HasSuffix(anthropic.Path, "/v1") {
		anthropic.Path += "/v1"
		if anthropic.RawPath != "" {
			anthropic.RawPath += "/v1"
		}
	}
	return proxy.Routes{
		OpenAI: openAI, ChatGPT: chatGPT, Anthropic: anthropic,
		Mounts: proxy.StandardMounts, ChatOff: !e.Config.Context.AutoGateway,
	}
}
