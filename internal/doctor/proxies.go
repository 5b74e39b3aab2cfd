package doctor

import (
	"fmt"
	"slices"
	"strings"

	"everestagi.com/everest/internal/agent/lasting"
	"everestagi.com/everest/internal/host/instance"
	"everestagi.com/everest/internal/service"
)

// A Proxy is one of the user's that is running.
type Proxy struct {
	Address string `json:"address"`
	// Fixed is set for that of "everest proxy" or the tray. The others serve launched agents.
	Fixed bool `json:"fixed"`
}

// Describe gives its address and what it is for.
func (p Proxy) Describe() string {
	if p.Fixed {
		return p.Address + ", for any client"
	}
	return p.Address + ", for launched agents"
}

// Proxies lists them, the fixed ones first. It goes by their locks, and connects to none.
func Proxies(env *service.Env) []Proxy {
	proxies := []Proxy{}
	for _, address := range instance.Listening(env.Layout) {
		proxies = append(proxies, Proxy{Address: address, Fixed: true})
	}
	for _, running := range lasting.Running(env.Layout) {
		proxies = append(proxies, Proxy{Address: running.Address})
	}
	return slices.Compact(proxies)
}

// checkProxies misses a proxy only if the tray should be running one. Launched agents start their own.
func checkProxies(env *service.Env, proxies []Proxy) Check {
	for _, running := range lasting.Running(env.Layout) {
		if !running.Answers() {
			return Check{"proxies", Failure, "the proxy for launched agents at " + running.Address + " does not answer",
				fmt.Sprintf("run: kill -9 %d; the next launch starts another", running.PID)}
		}
	}
	hasFixed := slices.ContainsFunc(proxies, func(p Proxy) bool { return p.Fixed })
	if !hasFixed && env.Config.Proxy.Standing && instance.Find(env.Layout) != nil {
		return Check{"proxies", Warning, "the tray is running, but its proxy at " + env.Config.Proxy.Listen + " is not",
			"if another program has that port, choose one with: everest config set proxy.listen 127.0.0.1:PORT"}
	}
	var lines []string
	for _, proxy := range proxies {
		lines = append(lines, proxy.Describe())
	}
	if !hasFixed {
		lines = append(lines, `none for other clients, which need the tray or "everest proxy"`)
	}
	return Check{Name: "proxies", Status: OK, Detail: strings.Join(lines, "; ")}
}
