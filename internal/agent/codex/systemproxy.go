package codex

import (
	"cmp"
	"context"
	"net"
	"os/exec"
	"regexp"
	"strings"
	"time"
)

// scutil prints a Mac's proxy settings. No other system has it. It is a variable for the tests.
var scutil = "/usr/sbin/scutil"

// As in "  HTTPSProxy : proxy.corp.test". The lines that are indented further are those of single interfaces.
var proxySetting = regexp.MustCompile(`(?m)^  (\w+) : (\S+)$`)

// addSystemProxy takes the proxies of a Mac's System Settings as Codex does: where no variable names one, and without their exceptions.
// Codex would otherwise ask that proxy for loopback, and Everest would go round it.
func (d dotenv) addSystemProxy() {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	output, _ := exec.CommandContext(ctx, scutil, "--proxy").Output() // with none, there is no proxy
	system := map[string]string{}
	for _, setting := range proxySetting.FindAllStringSubmatch(string(output), -1) {
		system[setting[1]] = setting[2]
	}
	for _, scheme := range []string{"HTTP", "HTTPS"} {
		variable := scheme + "_PROXY"
		if system[scheme+"Enable"] == "1" && system[scheme+"Proxy"] != "" && d.getenv(variable)+d.getenv(strings.ToLower(variable)) == "" {
			d.variables[variable] = "http://" + net.JoinHostPort(system[scheme+"Proxy"], cmp.Or(system[scheme+"Port"], "80"))
		}
	}
}
