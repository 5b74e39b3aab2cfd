// Package config reads config.toml and the on/off switch, which every Everest
// process shares.
package config

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"everestagi.com/everest/internal/textenc"
)

// Config is the content of config.toml, with defaults filled in.
type Config struct {
	Proxy  Proxy            `toml:"proxy"`
	Store  Store            `toml:"store"`
	Prices map[string]Price `toml:"prices"`

	// Warnings name the keys that this version does not know, with their lines.
	Warnings []string `toml:"-"`
}

// Proxy holds the network settings.
type Proxy struct {
	Listen        string    `toml:"listen"`
	OutboundProxy string    `toml:"outbound_proxy"`
	ExtraCAFiles  []string  `toml:"extra_ca_files"`
	Upstreams     Upstreams `toml:"upstreams"`
}

// Upstreams are the base URLs that requests go to, by API and login.
type Upstreams struct {
	OpenAI  string `toml:"openai"`
	ChatGPT string `toml:"chatgpt"`
}

// Store limits what is kept on disk.
type Store struct {
	RetentionDays int `toml:"retention_days"`
	MaxMegabytes  int `toml:"max_megabytes"`
}

// Price overrides a model's rates, in US dollars per million tokens. A rate
// that is left out keeps its built-in value.
type Price struct {
	Input      *float64 `toml:"input"`
	Cached     *float64 `toml:"cached"`
	CacheWrite *float64 `toml:"cache_write"`
	Output     *float64 `toml:"output"`
}

// Default gives the settings of a user who has no config file.
func Default() Config {
	return Config{
		Proxy: Proxy{
			Listen: "127.0.0.1:8848",
			Upstreams: Upstreams{
				OpenAI:  "https://api.openai.com/v1",
				ChatGPT: "https://chatgpt.com/backend-api/codex",
			},
		},
		Store: Store{RetentionDays: 30, MaxMegabytes: 2048},
	}
}

// Load reads a config file. A missing file is no error. With an error, which
// names the line, it returns the defaults, so that the caller can go on.
func Load(path string) (Config, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Default(), nil
	} else if err != nil {
		return Default(), err
	}
	config, err := parse(textenc.Decode(data))
	if err != nil {
		return Default(), fmt.Errorf("%s, %w", path, err)
	}
	return config, nil
}

func parse(text string) (Config, error) {
	config := Default()
	err := toml.NewDecoder(strings.NewReader(text)).DisallowUnknownFields().Decode(&config)
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		for _, key := range unknown.Errors {
			line, _ := key.Position()
			config.Warnings = append(config.Warnings, fmt.Sprintf("line %d: unknown setting %s", line, strings.Join(key.Key(), ".")))
		}
	} else if err != nil {
		return config, describe(err, text)
	}
	if key, problem := config.validate(); problem != nil {
		return config, fmt.Errorf("line %d: %s %w", lineOf(text, key), strings.Join(key, "."), problem)
	}
	return config, nil
}

func (c Config) validate() (key []string, problem error) {
	addresses := []struct {
		key   []string
		value string
	}{
		{[]string{"proxy", "upstreams", "openai"}, c.Proxy.Upstreams.OpenAI},
		{[]string{"proxy", "upstreams", "chatgpt"}, c.Proxy.Upstreams.ChatGPT},
	}
	for _, address := range addresses {
		if _, err := ParseBaseURL(address.value); err != nil {
			return address.key, err
		}
	}
	if c.Store.RetentionDays < 1 || c.Store.RetentionDays > 36500 {
		return []string{"store", "retention_days"}, errors.New("must be from 1 to 36500")
	}
	if c.Store.MaxMegabytes < 1 || c.Store.MaxMegabytes > 1<<30 {
		return []string{"store", "max_megabytes"}, errors.New("must be from 1 to 1073741824")
	}
	for model, price := range c.Prices {
		for name, rate := range map[string]*float64{"input": price.Input, "cached": price.Cached, "cache_write": price.CacheWrite, "output": price.Output} {
			if valid := rate == nil || *rate >= 0 && *rate < 1e6; !valid {
				return []string{"prices", model, name}, errors.New("must be a price of 0 or more")
			}
		}
	}
	return nil, nil
}

// ParseBaseURL checks the address of an API. Its error never repeats the
// address, which may hold a credential.
func ParseBaseURL(address string) (*url.URL, error) {
	base, err := url.Parse(strings.TrimSpace(address))
	if err != nil || base.Scheme != "http" && base.Scheme != "https" || base.Hostname() == "" {
		return nil, errors.New("must be an address such as https://example.com/v1")
	}
	base.Path, base.RawPath = strings.TrimRight(base.Path, "/"), strings.TrimRight(base.RawPath, "/")
	return base, nil
}
