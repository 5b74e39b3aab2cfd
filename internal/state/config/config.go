// Package config reads config.toml and the on/off switch, which every Everest
// process shares.
package config

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"reflect"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"everestagi.com/everest/internal/host/safefile"
	"everestagi.com/everest/internal/text/tomledit"
)

// Config is the content of config.toml, with defaults filled in.
type Config struct {
	Level      Level            `toml:"level"`
	StatusLine bool             `toml:"status_line"`
	Exclude    Exclude          `toml:"exclude"`
	Compressor Compressor       `toml:"compressor"`
	Context    Context          `toml:"context"`
	Hooks      Hooks            `toml:"hooks"`
	Codex      Codex            `toml:"codex"`
	Claude     Claude           `toml:"claude"`
	History    History          `toml:"history"`
	Desktop    Desktop          `toml:"desktop"`
	Updates    Updates          `toml:"updates"`
	Proxy      Proxy            `toml:"proxy"`
	Store      Store            `toml:"store"`
	Prices     map[string]Price `toml:"prices"`

	// Warnings name the settings that are ignored, with their places.
	Warnings []string `toml:"-"`
}

// Proxy holds the network settings.
type Proxy struct {
	// Standing says whether the tray runs a proxy at Listen.
	Standing      bool      `toml:"standing"`
	Listen        string    `toml:"listen"`
	OutboundProxy string    `toml:"outbound_proxy"`
	ExtraCAFiles  []string  `toml:"extra_ca_files"`
	Upstreams     Upstreams `toml:"upstreams"`
}

// Upstreams are the base URLs that requests go to, by API and login.
type Upstreams struct {
	OpenAI    string `toml:"openai"`
	ChatGPT   string `toml:"chatgpt"`
	Anthropic string `toml:"anthropic"`
	Google    string `toml:"google"`
}

// ByName gives each under its key in the file.
func (u Upstreams) ByName() map[string]string {
	addresses := map[string]string{}
	for field, value := range reflect.ValueOf(u).Fields() {
		addresses[field.Tag.Get("toml")] = value.String()
	}
	return addresses
}

// Compressor names a model-backed engine. With no Endpoint the built-in one is used.
type Compressor struct {
	Endpoint       string  `toml:"endpoint"`
	Model          string  `toml:"model"`
	APIKey         string  `toml:"-"` // from the environment alone
	APIKeyFile     string  `toml:"api_key_file"`
	PromptFile     string  `toml:"prompt_file"`
	TimeoutSeconds float64 `toml:"timeout_seconds"`
	MaxParallel    int     `toml:"max_parallel"`
}

// Context holds the settings of the context tools, and of the Chat Completions route.
type Context struct {
	AutoGateway bool     `toml:"auto_gateway"`
	TTLMinutes  int      `toml:"ttl_minutes"`
	Guidance    Guidance `toml:"guidance"`
}

// Guidance says which tools an agent is offered, and whose results are never shortened.
type Guidance struct {
	MCPTools     bool     `toml:"mcp_tools"`
	ProtectTools []string `toml:"protect_tools"`
}

// Hooks says which parts of an agent's plugin act.
type Hooks struct {
	PostTool   bool `toml:"post_tool"`
	PreCompact bool `toml:"pre_compact"`
}

// Codex holds what only the user can know of their Codex, and the switches for what Everest asks of it.
type Codex struct {
	// NoResidencyRule says that the login's workspace is bound to no region, so that a proxy loses it nothing.
	NoResidencyRule bool `toml:"no_residency_rule"`
	LongScripts     bool `toml:"long_scripts"`
	LongAgentWaits  bool `toml:"long_agent_waits"`
	PollHint        bool `toml:"poll_hint"`
	BelowPriceStep  bool `toml:"below_price_step"`
}

// Claude holds the switches for what Everest asks of Claude Code.
type Claude struct {
	LongCache bool `toml:"long_cache"`
	Prune     bool `toml:"prune"`
}

// History holds the settings of pruning.
type History struct {
	Prune                  bool    `toml:"prune"`
	KeepThreshold          float64 `toml:"keep_threshold"`
	PreserveRecentMessages int     `toml:"preserve_recent_messages"`
	TruncateHeadChars      int     `toml:"truncate_head_chars"`
	MaxStateTokens         int     `toml:"max_state_tokens"`
	ContextTokens          int     `toml:"context_tokens"` // 0 to go by the model
	Scorer                 string  `toml:"scorer"`
	JevURL                 string  `toml:"jev_url"`
	// CompactAtPercent is how full the context must be for a pruning on a warm cache. If the user has set none, the model decides.
	CompactAtPercent *float64 `toml:"compact_at_percent"`
	// MinReductionRatio is the least share of the history that a pruning must remove. If the user has set none, the cache's state decides.
	MinReductionRatio *float64 `toml:"min_reduction_ratio"`
	// CacheLifetime is the pause after which the prompt cache counts as gone. If the user has set none, the provider decides.
	CacheLifetime *Duration `toml:"cache_lifetime"`
}

// Desktop holds the tray's settings.
type Desktop struct {
	Notifications bool `toml:"notifications"`
	// Figure puts a limit's use, or today's saving, beside the icon. Only the macOS menu bar can show it.
	Figure bool `toml:"figure"`
	// Theme is one of Themes, and Scale enlarges the windows. The first theme, and a scale of 0, follow the desktop.
	Theme string  `toml:"theme"`
	Scale float64 `toml:"scale"`
}

// Themes are the values of desktop.theme.
var Themes = []string{"system", "light", "dark"}

// Updates says whether Everest looks for a new version by itself.
type Updates struct {
	Automatic bool `toml:"automatic"`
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
		Level: Standard,
		Proxy: Proxy{
			Standing: true,
			Listen:   "127.0.0.1:8848",
			Upstreams: Upstreams{
				OpenAI:    "https://api.openai.com/v1",
				ChatGPT:   "https://chatgpt.com/backend-api/codex",
				Anthropic: "https://api.anthropic.com",
				Google:    "https://generativelanguage.googleapis.com",
			},
		},
		Compressor: Compressor{TimeoutSeconds: 20, MaxParallel: 4},
		Context:    Context{AutoGateway: true, TTLMinutes: 30, Guidance: Guidance{MCPTools: true}},
		Hooks:      Hooks{PostTool: true, PreCompact: true},
		Codex:      Codex{LongScripts: true, LongAgentWaits: true, PollHint: true, BelowPriceStep: true},
		Claude:     Claude{LongCache: true, Prune: true},
		History: History{
			KeepThreshold: 0.5, PreserveRecentMessages: 6,
			MaxStateTokens: 25_000, Scorer: "local", JevURL: "https://api.typesafe.ai/v1/systemone",
		},
		Desktop: Desktop{Notifications: true, Theme: Themes[0]},
		Updates: Updates{Automatic: true},
		Store:   Store{RetentionDays: 30, MaxMegabytes: 2048},
	}
}

// Load reads a config file. A missing file is no error. With an error, which
// names the line, it returns the defaults, so that the caller can go on.
func Load(path string) (Config, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Default(), nil
	}
	if err != nil {
		return Default(), err
	}
	config, err := parse(safefile.Text(data))
	if err != nil {
		return Default(), fmt.Errorf("%s, %w", path, err)
	}
	for i, warning := range config.Warnings {
		config.Warnings[i] = path + ", " + warning
	}
	return config, nil
}

func parse(text string) (Config, error) {
	config := Default()
	if nul := strings.IndexByte(text, 0); nul >= 0 {
		line := tomledit.LineAt(text, nul)
		return config, fmt.Errorf("line %d: a NUL byte; if the file is UTF-16 without a byte order mark, save it as UTF-8", line)
	}
	err := decode(text, &config)
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		for _, key := range unknown.Errors {
			line, _ := key.Position()
			config.Warnings = append(config.Warnings, fmt.Sprintf("line %d: unknown setting %s", line, strings.Join(key.Key(), ".")))
		}
	} else if err != nil {
		return config, describe(err, text)
	}
	if key, problem := config.validate(); problem != nil {
		return config, fmt.Errorf("line %d: %s %w", tomledit.LineOf(text, key), strings.Join(key, "."), problem)
	}
	// Earlier versions took any value for these, and their files must still open.
	warn := func(key string, problem error) {
		if problem != nil {
			config.Warnings = append(config.Warnings, fmt.Sprintf("line %d: %s %v", tomledit.LineOf(text, splitKey(key)), key, problem))
		}
	}
	warn(ProtectedTools, checkTools(config.Context.Guidance.ProtectTools))
	warn(outboundProxy, checkOutboundProxy(config.Proxy.OutboundProxy))
	return config, nil
}

func decode(text string, config *Config) (err error) {
	// The library panics on some values of the wrong type, such as a date for a number.
	defer func() {
		if recover() != nil {
			err = errors.New("this value is of the wrong type")
		}
	}()
	return toml.NewDecoder(strings.NewReader(text)).DisallowUnknownFields().Decode(config)
}

// ParseBaseURL checks the address of an API. Its error never repeats the
// address, which may hold a credential.
func ParseBaseURL(address string) (*url.URL, error) {
	base, err := url.Parse(strings.TrimSpace(address))
	if err != nil || base.Scheme != "http" && base.Scheme != "https" || base.Hostname() == "" {
		return nil, errors.New("must be an address such as https://example.com/v1")
	}
	base.Path = strings.TrimRight(base.Path, "/")
	base.RawPath = strings.TrimRight(base.RawPath, "/")
	return base, nil
}
