package config

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"everestagi.com/everest/internal/host/outbound"
)

// validate gives the first setting whose value makes no sense.
func (c Config) validate() (key []string, problem error) {
	check := func(name string, err error) {
		if problem == nil && err != nil {
			key = strings.Split(name, ".")
			problem = err
		}
	}
	check("level", c.Level.check())
	check(ExcludedCommands, checkCommands(c.Exclude.Commands))
	check(ExcludedProjects, checkProjects(c.Exclude.Projects))
	upstreams := c.Proxy.Upstreams.ByName()
	for _, name := range slices.Sorted(maps.Keys(upstreams)) {
		check("proxy.upstreams."+name, address(upstreams[name]))
	}
	if c.Compressor.Endpoint != "" {
		check("compressor.endpoint", address(c.Compressor.Endpoint))
	}
	check("compressor.timeout_seconds", within(c.Compressor.TimeoutSeconds, minTimeout, maxTimeout))
	check("compressor.max_parallel", within(c.Compressor.MaxParallel, 1, 64))
	check("store.retention_days", within(c.Store.RetentionDays, 1, 36500))
	check("store.max_megabytes", within(c.Store.MaxMegabytes, 1, 1<<30))
	check("context.ttl_minutes", within(c.Context.TTLMinutes, 1, 525_600))
	if percent := c.History.CompactAtPercent; percent != nil {
		check("history.compact_at_percent", within(*percent, 1, 100))
	}
	check("history.keep_threshold", within(c.History.KeepThreshold, 0, 1))
	check("history.preserve_recent_messages", within(c.History.PreserveRecentMessages, 0, 10_000))
	check("history.truncate_head_chars", within(c.History.TruncateHeadChars, 0, 100_000))
	if ratio := c.History.MinReductionRatio; ratio != nil {
		check("history.min_reduction_ratio", within(*ratio, 0, 1))
	}
	check("history.max_state_tokens", within(c.History.MaxStateTokens, 1000, 31_000))
	check("history.context_tokens", within(c.History.ContextTokens, 0, 100_000_000))
	check("history.jev_url", address(c.History.JevURL))
	if c.History.Scorer != "local" && c.History.Scorer != "jev" {
		check("history.scorer", errors.New(`must be "local" or "jev"`))
	}
	if !slices.Contains(Themes, c.Desktop.Theme) {
		check("desktop.theme", errors.New(`must be "system", "light" or "dark"`))
	}
	if c.Desktop.Scale != 0 {
		check("desktop.scale", within(c.Desktop.Scale, 0.5, 4))
	}
	for model, price := range c.Prices {
		rates := map[string]*float64{"input": price.Input, "cached": price.Cached, "cache_write": price.CacheWrite, "output": price.Output}
		for name, rate := range rates {
			if rate != nil && problem == nil {
				key = []string{"prices", model, name}
				problem = within(*rate, 0, 1e6)
			}
		}
	}
	return key, problem
}

func address(text string) error {
	_, err := ParseBaseURL(text)
	return err
}

func within[N int | float64](value, low, high N) error {
	if value >= low && value <= high {
		return nil
	}
	return fmt.Errorf("must be from %v to %s", low, strconv.FormatFloat(float64(high), 'f', -1, 64))
}

// checkListen is only for a value that is being set. A bad one in the file must not stop launches, which do not use it.
func checkListen(address string) error {
	host, port, err := net.SplitHostPort(address)
	if _, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil || !outbound.IsLoopback(host) {
		return errors.New("must be a loopback address such as 127.0.0.1:8848")
	}
	return nil
}

const outboundProxy = "proxy.outbound_proxy"

// checkOutboundProxy follows Go's HTTP client, which takes "http://" for granted and goes direct if it cannot read the address.
// The error never repeats the address, which may hold a password.
func checkOutboundProxy(address string) error {
	if address == "" {
		return nil
	}
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	parsed, err := url.Parse(address)
	if err != nil || parsed.Hostname() == "" || !slices.Contains([]string{"http", "https", "socks5", "socks5h"}, parsed.Scheme) {
		return errors.New("must be an address such as http://proxy.example.com:3128 or socks5://localhost:1080")
	}
	return nil
}
