package doctor

import (
	"fmt"
	"slices"
	"strings"

	"everestagi.com/everest/internal/agent/lasting"
	"everestagi.com/everest/internal/host/instance"
	"everestagi.com/everest/internal/service"
)

// checkProxies misses a proxy only if the tray should be holding one. Launched agents start their own.
func checkProxies(env *service.Env, proxies []lasting.Proxy) Check {
	var lines []string
	for _, running := range proxies {
		if !running.Answers() {
			return finding("proxies", Failure, "the proxy at "+running.Address+" does not answer",
				fmt.Sprintf("run: kill -9 %d; its launches, or the tray, start another", running.PID))
		}
		lines = append(lines, running.Describe())
	}
	if err := StandingFailure(env, proxies); err != nil {
		return Check{Name: "proxies", Status: Warning, Detail: err.Error(), cause: causeOf(env.ConfigError),
			Remedy: "if another program has that port, choose one with: everest config set proxy.listen 127.0.0.1:PORT"}
	}
	if !hasFixed(proxies) {
		lines = append(lines, `none for other clients, which need the tray or "everest proxy"`)
	}
	return Check{Name: "proxies", Status: OK, Detail: strings.Join(lines, "; ")}
}

func hasFixed(proxies []lasting.Proxy) bool {
	return slices.ContainsFunc(proxies, func(p lasting.Proxy) bool { return p.Fixed })
}

// StandingFailure is for another process than the tray. It fails if the tray should be holding a proxy, and none is running.
func StandingFailure(env *service.Env, proxies []lasting.Proxy) error {
	if hasFixed(proxies) || !env.Config.Proxy.Standing || instance.Find(env.Layout) == nil {
		return nil
	}
	return fmt.Errorf("the tray is running, but its proxy at %s is not", env.Config.Proxy.Listen)
}
