package service

import (
	"net/url"
	"strings"

	"everestagi.com/everest/internal/request/proxy"
	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/state/config"
)

// Routes gives the configured upstreams, under the standard mounts.
func (e *Env) Routes() proxy.Routes {
	upstreams := map[string]*url.URL{}
	for name, address := range e.Config.Proxy.Upstreams.ByName() {
		upstreams[name], _ = config.ParseBaseURL(address) // loading the config has checked it
	}
	anthropic := upstreams[wire.Anthropic]
	// Anthropic's base URL is usually written without the version.
	if anthropic != nil && !strings.HasSuffix(anthropic.Path, "/v1") {
		anthropic.Path += "/v1"
		if anthropic.RawPath != "" {
			anthropic.RawPath += "/v1"
		}
	}
	return proxy.Routes{Upstreams: upstreams, Mounts: proxy.StandardMounts, ChatOff: !e.Config.Context.AutoGateway}
}
