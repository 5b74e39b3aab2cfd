package savings

import (
	"cmp"
	_ "embed"
	"fmt"
	"regexp"
	"strings"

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

// Prices is a dated table of rates.
type Prices struct {
	AsOf   string           `toml:"as_of"`
	Models map[string]Rates `toml:"models"`
}

// NewPrices gives the built-in table with the user's overrides. A model that the
// table lacks needs an input rate, which stands in for any other that is left out.
func NewPrices(overrides map[string]config.Price) Prices {
	var prices Prices
	if err := toml.Unmarshal(listPrices, &prices); err != nil {
		panic(fmt.Sprintf("the embedded price table is damaged: %v", err))
	}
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

// Of finds a model by its exact name, or else without a date or a gateway's "vendor/".
func (p Prices) Of(model string) (Rates, bool) {
	bare := dateSuffix.ReplaceAllString(model[strings.LastIndexByte(model, '/')+1:], "")
	names := []string{model, bare}
	if isClaude(bare) {
		names = append(names, strings.ReplaceAll(bare, ".", "-")) // gateways write 4-5 as 4.5
	}
	for _, name := range names {
		if rates, ok := p.Models[name]; ok {
			rates.planPaysWrites = isClaude(model)
			return rates, true
		}
	}
	return Rates{}, false
}

// OfEntry gives the rates for a ledger entry. The user may have set them under the entry's label.
func (p Prices) OfEntry(entry store.Entry) (Rates, bool) {
	if _, set := p.Models[entry.PriceLabel()]; set || !entry.LongCache {
		return p.Of(entry.PriceLabel())
	}
	rates, ok := p.Of(entry.Model)
	rates.CacheWrite = longCacheWrite * rates.Input
	return rates, ok
}

// WritePremium gives how much dearer a cache write is than a read, in reads; 0 if that is not known.
func (p Prices) WritePremium(model string) float64 {
	rates, known := p.Of(model)
	if !known || rates.Cached <= 0 {
		return 0
	}
	return (rates.CacheWrite - rates.Cached) / rates.Cached
}

// A write to Anthropic's one-hour cache costs this many times the input rate.
const longCacheWrite = 2

func isClaude(model string) bool { return strings.Contains(model, "claude-") }

// Cost prices a count of tokens. A ChatGPT plan pays nothing for cache writes.
func (r Rates) Cost(tokens tokens.Usage, subscription bool) float64 {
	if subscription && !r.planPaysWrites {
		r.CacheWrite = 0
	}
	return (float64(tokens.Uncached)*r.Input + float64(tokens.Cached)*r.Cached +
		float64(tokens.CacheWrite)*r.CacheWrite + float64(tokens.Output)*r.Output) / 1e6
}
