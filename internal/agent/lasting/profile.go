// Package lasting is the one life cycle of a proxy, be it a launch's, the tray's or that of "everest proxy".
//
// A launcher or the tray is a holder. It binds a port, hands the socket to a proxy process, and keeps a copy. So the port is
// never free while a holder lasts: if the process dies, clients wait until the holder has started another on the same socket.
// Later holders with the same Profile get their copy from the process, through its control socket in the folder "proxies".
// The process ends once it has no holder, and nothing that was given its address is left.
package lasting

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/host/outbound"
	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/host/process"
	"everestagi.com/everest/internal/request/proxy"
	"everestagi.com/everest/internal/state/config"
)

// A Profile is all that the holders of one proxy have in common. It is set for one agent's launches, or for a fixed address.
type Profile struct {
	Agent string `json:"agent,omitempty"`
	// Listen is the fixed address, at which any client is served.
	Listen string `json:"listen,omitempty"`
	// Routes are nil if they follow the config file.
	Routes *proxy.Routes `json:"routes,omitempty"`
	// ServerCost is what Everest's MCP server adds to each request.
	ServerCost     agent.ServerCost `json:"server_cost"`
	HasLongScripts bool             `json:"has_long_scripts,omitempty"`
	// IsPlain is set if the agent has been given nothing that shows in a request.
	IsPlain bool `json:"is_plain,omitempty"`
	// Variables are the network settings and Everest's own. They make up the proxy's environment.
	Variables map[string]string `json:"-"`
}

// Variables gives a Profile's from this process. Those in network, from an agent's own files, beat them.
func Variables(network map[string]string) map[string]string {
	variables := map[string]string{}
	for _, entry := range os.Environ() {
		if name, value, _ := strings.Cut(entry, "="); config.IsVariable(name) || slices.Contains(outbound.Variables, name) {
			variables[name] = value
		}
	}
	maps.Copy(variables, network)
	maps.DeleteFunc(variables, func(_, value string) bool { return value == "" })
	// The proxy works in another folder.
	for _, name := range append([]string{"COMPRESS_API_KEY_FILE"}, outbound.CAVariables...) {
		if file, isSet := variables[name]; isSet {
			variables[name], _ = filepath.Abs(file)
		}
	}
	return variables
}

// environment leaves out the rest of the terminal's variables, which hold the agent's keys.
func (p Profile) environment() (entries []string) {
	for _, name := range []string{"HOME", "PATH", "TMPDIR", "XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS"} {
		if value, isSet := os.LookupEnv(name); isSet {
			entries = append(entries, name+"="+value)
		}
	}
	for name, value := range p.Variables {
		entries = append(entries, name+"="+value)
	}
	return entries
}

func folder(layout paths.Layout) string { return filepath.Join(layout.State, "proxies") }

// A control socket is named KIND-SLOT@ADDRESS. Holders share a process if they have the same slot.
const (
	fixedKind  = "fixed"
	launchKind = "launch"
	// inProcessSlot starts the slot of a proxy that runs inside its holder, and so is neither shared nor ever signalled.
	inProcessSlot = "in"
)

func (p Profile) controlName(slot, address string) string {
	if p.Listen != "" {
		return fixedKind + "-" + slot + "@" + address
	}
	return launchKind + "-" + slot + "@" + address
}

// slot keeps a launch under "nice" or "ulimit" from passing that on to later ones. A fixed address can have only one process.
func (p Profile) slot(layout paths.Layout) string {
	facts := []any{p, layout.Config, process.Machine()}
	if p.Listen == "" {
		facts = append(facts, p.Variables, process.Confines())
	}
	encoded, _ := json.Marshal(facts)
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:6])
}

// controlSockets lists those whose names start in some way. A process that was killed has left its own.
func controlSockets(layout paths.Layout, prefix string) (files []string) {
	entries, _ := os.ReadDir(folder(layout)) // no folder, no proxies
	for _, entry := range entries {
		if entry.Type() == os.ModeSocket && strings.HasPrefix(entry.Name(), prefix) {
			files = append(files, filepath.Join(folder(layout), entry.Name()))
		}
	}
	return files
}
