package config

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// ApplyEnvironment lets the COMPRESS_* variables beat the file. One that cannot
// be used becomes a warning.
func (c *Config) ApplyEnvironment() {
	settings := &c.Compressor
	if endpoint := os.Getenv("COMPRESS_ENDPOINT"); endpoint != "" {
		// The key that config.toml names must not be sent to another endpoint.
		if settings.Endpoint != "" && !SameEndpoint(endpoint, settings.Endpoint) {
			settings.APIKeyFile = ""
		}
		settings.Endpoint = endpoint
		if err := address(endpoint); err != nil {
			settings.Endpoint = ""
			c.Warnings = append(c.Warnings, fmt.Sprintf("COMPRESS_ENDPOINT %v; using the built-in engine", err))
		}
	}
	settings.Model = cmp.Or(os.Getenv("COMPRESS_MODEL"), settings.Model)
	settings.APIKey = os.Getenv("COMPRESS_API_KEY")
	if file := os.Getenv("COMPRESS_API_KEY_FILE"); file != "" {
		settings.APIKeyFile, _ = filepath.Abs(file)
	}
	if text := os.Getenv("COMPRESS_TIMEOUT_SECONDS"); text != "" {
		seconds, _ := strconv.ParseFloat(text, 64) // 0 fails the check below
		if err := within(seconds, minTimeout, maxTimeout); err != nil {
			c.Warnings = append(c.Warnings, fmt.Sprintf("COMPRESS_TIMEOUT_SECONDS %v, and is ignored", err))
		} else {
			settings.TimeoutSeconds = seconds
		}
	}
}

const minTimeout, maxTimeout = 0.01, 600.0

// SameEndpoint compares two addresses, apart from a final slash.
func SameEndpoint(a, b string) bool {
	first, errA := ParseBaseURL(a)
	second, errB := ParseBaseURL(b)
	return errA == nil && errB == nil && first.String() == second.String()
}

// DisplayURL leaves out the parts of an address that may hold a credential.
func DisplayURL(address *url.URL) string { return address.Scheme + "://" + address.Host + address.Path }

// ParseSwitch reads an on/off value: 1, true, yes or on, and 0, false, no or off, in any case and
// with any space around it. For every other text, the empty one too, ok is false.
func ParseSwitch(text string) (on, ok bool) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "1", "true", "yes", "on":
		return true, true
	case "0", "false", "no", "off":
		return false, true
	}
	return false, false
}
