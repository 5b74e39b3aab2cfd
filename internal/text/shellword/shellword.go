// Package shellword writes a text as one word of a shell's command.
package shellword

import "strings"

// Quote is for sh, bash and zsh.
func Quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// QuoteForFish differs since fish reads a backslash inside single quotes.
func QuoteForFish(text string) string {
	return "'" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(text) + "'"
}
