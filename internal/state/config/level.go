package config

import (
	"errors"
	"slices"
)

// A Level says how far Everest goes. Each level does all that the one before it does.
type Level string

// The levels.
const (
	Lossless Level = "lossless" // only reforms and points, so nothing is hidden
	Standard Level = "standard" // also folds lines that are unlikely to matter
	Max      Level = "max"      // also prunes
)

// Levels lists them all, the mildest first.
func Levels() []Level { return []Level{Lossless, Standard, Max} }

func (l Level) check() error {
	if !slices.Contains(Levels(), l) {
		return errors.New(`must be "lossless", "standard" or "max"`)
	}
	return nil
}

// Prunes reports whether Everest may prune. history.prune turns that on below Max too, but a stub hides text, so never at Lossless.
func (c Config) Prunes() bool { return c.Level == Max || c.Level == Standard && c.History.Prune }
