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
	if text := os.Getenv("COMPRESS_LEVEL"); text != "" {
		level := Level(strings.ToLower(strings.TrimSpace(text)))
		if c.accepts("COMPRESS_LEVEL", level.check()) {
			c.Level = level
		}
	}
	if text := os.Getenv("COMPRESS_CACHE_LIFETIME"); text != "" {
		var lifetime Duration
		if c.accepts("COMPRESS_CACHE_LIFETIME", lifetime.UnmarshalText([]byte(text))) {
			c.History.CacheLifetime = &lifetime
		}
	}
	c.applyCompressorVariables()
}

// accepts turns the problem with a variable, if it has one, into a warning.
func (c *Config) accepts(variable string, problem error) bool {
	if problem != nil {
		c.Warnings = append(c.Warnings, fmt.Sprintf("%s %v, and is ignored", variable, problem))
	}
	return problem == nil
}

func (c *Config) applyCompressorVariables() {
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
		if c.accepts("COMPRESS_TIMEOUT_SECONDS", within(seconds, minTimeout, maxTimeout)) {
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

// IsVariable reports whether a variable holds one of Everest's settings. Those that steer the installation start alike, and do not.
func IsVariable(name string) bool {
	steersInstallation := name == "COMPRESS_AUTO_UPDATE" || name == "COMPRESS_BIN_DIR" || name == "COMPRESS_DOWNLOAD_BASE_URL"
	return strings.HasPrefix(name, "COMPRESS_") && !steersInstallation || name == "TYPESAFE_API_KEY"
}
