package service

import (
	"everestagi.com/everest/internal/config"
	"everestagi.com/everest/internal/proxy"
)

// Routes gives the configured upstreams, under the standard mounts.
func (e *Env) Routes() proxy.Routes {
	// Loading the config has checked both.
	openAI, _ := config.ParseBaseURL(e.Config.Proxy.Upstreams.OpenAI)
	chatGPT, _ := config.ParseBaseURL(e.Config.Proxy.Upstreams.ChatGPT)
	return proxy.Routes{OpenAI: openAI, ChatGPT: chatGPT, Mounts: proxy.StandardMounts}
}
