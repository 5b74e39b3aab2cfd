package tokens

// Usage is a count of tokens, in buckets that do not overlap.
type Usage struct {
	Uncached   int64 `json:"input_uncached"`
	Cached     int64 `json:"input_cached"`
	CacheWrite int64 `json:"input_cache_write"`
	Output     int64 `json:"output"`
}

// Input is the sum of the input buckets.
func (u Usage) Input() int64 { return u.Uncached + u.Cached + u.CacheWrite }

// Plus adds two counts.
func (u Usage) Plus(v Usage) Usage {
	return Usage{u.Uncached + v.Uncached, u.Cached + v.Cached, u.CacheWrite + v.CacheWrite, u.Output + v.Output}
}

// Minus takes one count from another.
func (u Usage) Minus(v Usage) Usage {
	return Usage{u.Uncached - v.Uncached, u.Cached - v.Cached, u.CacheWrite - v.CacheWrite, u.Output - v.Output}
}

// CountAll adds up the tokens of several texts.
func CountAll(texts []string) (count int) {
	for _, text := range texts {
		count += Count(text)
	}
	return count
}
