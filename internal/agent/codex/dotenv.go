package codex

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/joho/godotenv"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/agent/settings"
	"everestagi.com/everest/internal/host/outbound"
)

// A dotenv is the file of variables that Codex loads over its environment.
type dotenv struct {
	file      string
	variables map[string]string
}

// As in: http_proxy=${CORP_PROXY}. Within single quotes a dollar sign is only that.
var substitutedLine = regexp.MustCompile(`(?m)^\s*(?:export\s+)?(\w+)\s*=[^'#\n]*\$`)

func readDotenv(dir string) (dotenv, error) {
	file := filepath.Join(dir, ".env")
	text, err := settings.ReadText(file)
	if err != nil {
		return dotenv{}, err
	}
	variables, err := godotenv.Unmarshal(text)
	if err != nil { // it would repeat the text, which may hold a key
		return dotenv{}, fmt.Errorf("%s has a line that is not NAME=VALUE", file)
	}
	// Codex ignores its own variables there.
	maps.DeleteFunc(variables, func(name, _ string) bool { return strings.HasPrefix(strings.ToUpper(name), "CODEX_") })
	// Codex substitutes by other rules than the parser here, which would take a proxy from the shell for none.
	for _, match := range substitutedLine.FindAllStringSubmatch(text, -1) {
		name := match[1]
		if _, applies := variables[name]; applies && slices.Contains(outbound.Variables, name) {
			return dotenv{}, fmt.Errorf("%s makes %s from another variable", file, name)
		}
	}
	return dotenv{file: file, variables: variables}, nil
}

func (d dotenv) getenv(name string) string {
	if value, isSet := d.variables[name]; isSet {
		return value
	}
	return os.Getenv(name)
}

// network gives the variables that say how the upstream is reached.
func (d dotenv) network() map[string]string {
	network := maps.Clone(d.variables)
	maps.DeleteFunc(network, func(name, _ string) bool { return !slices.Contains(outbound.Variables, name) })
	return network
}

// checkLoopback fails if Codex would ask the user's outbound proxy for Everest's. Codex prefers
// NO_PROXY to no_proxy, so Everest can add loopback unless the file sets the first.
func (d dotenv) checkLoopback() error {
	forPlainHTTP := func(name string) string {
		if strings.EqualFold(name, "HTTPS_PROXY") {
			return ""
		}
		return d.getenv(name)
	}
	if _, isFixed := d.variables["NO_PROXY"]; isFixed && agent.ProxiesLoopback(forPlainHTTP) {
		return fmt.Errorf("%s sets NO_PROXY without 127.0.0.1", d.file)
	}
	return nil
}
