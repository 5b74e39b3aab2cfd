package savings

import (
	"cmp"
	_ "embed"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pelletier/go-toml/v2"

	"everestagi.com/everest/internal/state/config"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/text/tokens"
)

//go:embed prices.toml
var listPrices []byte

// Rates are one model's prices, in US dollars per million tokens.
type Rates struct {
	Input      float64 `toml:"input" json:"input"`
	Cached     float64 `toml:"cached" json:"cached"`
	CacheWrite float64 `toml:"cache_write" json:"cache_write"`
	Output     float64 `toml:"output" json:"output"`

	// planPaysWrites is set for Claude, nearly all of whose new input is a cache write.
	planPaysWrites bool
}

// TypicalRates give the tokens of a model that has no price their weight in a share. They are never shown as dollars.
var TypicalRates = Rates{Input: 2, Cached: 0.2, CacheWrite: 2.5, Output: 10}

// Prices is a dated table of rates, with the other facts about models that a bill depends on.
type Prices struct {
	AsOf        string             `toml:"as_of"`
	Models      map[string]Rates   `toml:"models"`
	LongPrompts []surcharge        `toml:"long_prompts"`
	FastTier    map[string]float64 `toml:"fast_tier"`
	Context     map[string]int     `toml:"context"`
}

// A surcharge multiplies the rates of a request whose prompt has more than Above tokens.
type surcharge struct {
	Models []string `toml:"models"`
	Above  int64    `toml:"above"`
	Input  float64  `toml:"input"`
	Output float64  `toml:"output"`
}

// builtIn is shared, and must not be changed.
var builtIn = sync.OnceValue(func() (prices Prices) {
	if err := toml.Unmarshal(listPrices, &prices); err != nil {
		panic(fmt.Sprintf("the embedded price table is damaged: %v", err))
	}
	return prices
})

// NewPrices gives the built-in table with the user's overrides. A model that the
// table lacks needs an input rate, which stands in for any other that is left out.
func NewPrices(overrides map[string]config.Price) Prices {
	prices := builtIn()
	prices.Models = maps.Clone(prices.Models)
	for model, override := range overrides {
		rates, known := prices.Models[model]
		if !known && override.Input == nil {
			continue
		}
		if !known {
			input := *override.Input
			rates = Rates{Input: input, Cached: input, CacheWrite: input, Output: input}
		}
		rates.Input = *cmp.Or(override.Input, &rates.Input)
		rates.Cached = *cmp.Or(override.Cached, &rates.Cached)
		rates.CacheWrite = *cmp.Or(override.CacheWrite, &rates.CacheWrite)
		rates.Output = *cmp.Or(override.Output, &rates.Output)
		prices.Models[model] = rates
	}
	return prices
}

var dateSuffix = regexp.MustCompile(`-\d{4}-?\d\d-?\d\d$`)

// listedName gives a model's name as the table has it: without a date, or a gateway's "vendor/".
func listedName(model string) string {
	name := dateSuffix.ReplaceAllString(model[strings.LastIndexByte(model, '/')+1:], "")
	if IsClaude(name) {
		return strings.ReplaceAll(name, ".", "-") // gateways write 4-5 as 4.5
	}
	return name
}

// Of finds a model by its exact name, or else by the one that the table would have.
func (p Prices) Of(model string) (Rates, bool) {
	for _, name := range []string{model, listedName(model)} {
		if rates, ok := p.Models[name]; ok {
			rates.planPaysWrites = IsClaude(model)
			return rates, true
		}
	}
	return Rates{}, false
}

// OfEntry gives the rates for a ledger entry, with its surcharges. The user may have set them under the entry's label.
func (p Prices) OfEntry(entry store.Entry) (Rates, bool) {
	if _, set := p.Models[entry.PriceLabel()]; set {
		return p.Of(entry.PriceLabel())
	}
	rates, known := p.Of(entry.Model)
	if entry.LongCache {
		rates.CacheWrite = longCacheWrite * rates.Input
	}
	if extra, has := surchargeOf(entry.Model); has && entry.LongPrompt {
		rates = rates.times(extra.Input, extra.Output)
	}
	if entry.Priority {
		factor := cmp.Or(p.FastTier[listedName(entry.Model)], fastTierFactor)
		rates = rates.times(factor, factor)
	}
	return rates, known
}

// Weigh gives an entry's cost. If its model is not priced, that is at TypicalRates.
func (p Prices) Weigh(entry store.Entry) (dollars float64, priced bool) {
	rates, priced := p.OfEntry(entry)
	if !priced {
		rates = TypicalRates
	}
	return rates.Cost(entry.Tokens, entry.Subscription), priced
}

func (r Rates) times(input, output float64) Rates {
	r.Input *= input
	r.Cached *= input
	r.CacheWrite *= input
	r.Output *= output
	return r
}

func surchargeOf(model string) (extra surcharge, has bool) {
	name := listedName(model)
	for _, extra := range builtIn().LongPrompts {
		if slices.Contains(extra.Models, name) {
			return extra, true
		}
	}
	return surcharge{}, false
}

// IsLongPrompt reports whether a request with this usage pays its model's surcharge for long prompts.
func IsLongPrompt(model string, usage tokens.Usage) bool {
	extra, has := surchargeOf(model)
	return has && usage.Input() > extra.Above
}

// ContextTokens gives the size of a model's context.
func (p Prices) ContextTokens(model string) int {
	if size, listed := p.Context[listedName(model)]; listed {
		return size
	}
	switch {
	case IsClaude(model):
		return 200_000
	case strings.Contains(model, "gemini-"):
		return 1 << 20
	}
	return 272_000
}

// ClaudeCompactsAt is where Claude Code compacts a context of a million tokens.
const ClaudeCompactsAt = 367_000

// CompactsAt gives the size at which today's agents compact a model's context by themselves.
func CompactsAt(model string) int64 {
	window := int64(builtIn().ContextTokens(model))
	if IsClaude(model) {
		return min(ClaudeCompactsAt, window-33_000)
	}
	return window * 9 / 10
}

// WritePremium gives how much dearer a cache write is than a read, in reads. A model with no price is taken to have typical ones.
func (p Prices) WritePremium(model string, cacheLife time.Duration) float64 {
	rates, known := p.OfEntry(store.Entry{Model: model, LongCache: IsClaude(model) && cacheLife >= LongCacheLife})
	if !known || rates.Cached <= 0 {
		rates = TypicalRates
	}
	return (rates.CacheWrite - rates.Cached) / rates.Cached
}

// Opus 4.7 brought a tokenizer that cuts finer than the one before it.
var olderClaude = regexp.MustCompile(`claude-(3|\w+-4(-[0-6])?($|[-@\[]\D|[-@]\d{8}))`)

// TokenScale gives how many tokens a model counts in a tool's output for each that OpenAI's tokenizer, and so Everest, does.
func TokenScale(model string) float64 {
	switch {
	case !IsClaude(model):
		return 1
	case olderClaude.MatchString(listedName(model)):
		return 1.2
	}
	return 1.6
}

// TokensPerByte is for a text that has not been counted.
func TokensPerByte(model string) float64 {
	const ofOpenAI = 0.275
	return ofOpenAI * TokenScale(model)
}

const (
	// A write to Anthropic's one-hour cache costs this many times the input rate.
	longCacheWrite = 2
	// The fast tier costs this many times the standard one.
	fastTierFactor = 2
)

// IsClaude reports whether a model is one of Anthropic's.
func IsClaude(model string) bool { return strings.Contains(model, "claude-") }

// Cost prices a count of tokens. A ChatGPT plan pays nothing for cache writes.
func (r Rates) Cost(tokens tokens.Usage, subscription bool) float64 {
	if subscription && !r.planPaysWrites {
		r.CacheWrite = 0
	}
	return (float64(tokens.Uncached)*r.Input + float64(tokens.Cached)*r.Cached +
		float64(tokens.CacheWrite)*r.CacheWrite + float64(tokens.Output)*r.Output) / 1e6
}
