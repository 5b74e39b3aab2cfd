package config

import (
	"errors"
	"strings"
	"time"
)

// A Duration is a span of time that is written as "90s", "45m" or "1h30m".
type Duration struct{ time.Duration }

// UnmarshalText implements encoding.TextUnmarshaler. It accepts only a span that is longer than nothing.
func (d *Duration) UnmarshalText(text []byte) error {
	span, err := time.ParseDuration(strings.TrimSpace(string(text)))
	if err != nil || span <= 0 {
		return errors.New(`must be a duration such as "45m" or "2h"`)
	}
	d.Duration = span
	return nil
}
