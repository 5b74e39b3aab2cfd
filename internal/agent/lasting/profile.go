// Package lasting keeps a proxy for launched agents that outlives their terminals. Each Profile has one
// address, which stays the same from launch to launch, and at most one process that accepts connections there.
//
// The folder "proxies" in the user's state holds a record for each profile, with its port and a secret,
// and a lock that its processes hold. A launcher binds the port, and hands the socket to a new process; a
// process hands it to a newer version in the same way. Before an agent gets the address, the listener there
// proves that it knows the secret. The launcher then stays connected, so each learns of the other's end.
package lasting

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"everestagi.com/everest/internal/host/instance"
	"everestagi.com/everest/internal/host/outbound"
	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/host/safefile"
	"everestagi.com/everest/internal/request/proxy"
)

// A Profile is all that the launches of one proxy have in common.
type Profile struct {
	Routes proxy.Routes
	// Variables are the network settings and Everest's own. They make up the proxy's environment.
	Variables map[string]string
}

// These start as Everest's settings do, and mean nothing to a proxy.
var installationVariables = []string{"COMPRESS_AUTO_UPDATE", "COMPRESS_BIN_DIR", "COMPRESS_DOWNLOAD_BASE_URL"}

// NewProfile takes the variables from this process. Those in network, from an agent's own files, beat them.
func NewProfile(routes proxy.Routes, network map[string]string) Profile {
	variables := map[string]string{}
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		isSetting := strings.HasPrefix(name, "COMPRESS_") && !slices.Contains(installationVariables, name) || name == "TYPESAFE_API_KEY"
		if isSetting || slices.Contains(outbound.Variables, name) {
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
	return Profile{Routes: routes, Variables: variables}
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

// Folder holds the proxies' records, and the settings files that name their addresses.
func Folder(layout paths.Layout) string { return filepath.Join(layout.State, "proxies") }

// A slot is the path of one profile's files, without their endings.
type slot string

func (p Profile) slot(layout paths.Layout) slot {
	encoded, _ := json.Marshal([]any{p, layout.Config})
	sum := sha256.Sum256(encoded)
	return slot(filepath.Join(Folder(layout), hex.EncodeToString(sum[:8])))
}

const recordEnding = ".proxy"

func slotsIn(folder string) (slots []slot) {
	entries, _ := os.ReadDir(folder) // no folder, no proxies
	for _, entry := range entries {
		if name, isRecord := strings.CutSuffix(entry.Name(), recordEnding); isRecord {
			slots = append(slots, slot(filepath.Join(folder, name)))
		}
	}
	return slots
}

func (s slot) recordFile() string { return string(s) + recordEnding }

func (s slot) processes() instance.Group { return instance.Group(s + ".lock") }

// A record says where a profile's proxy listens.
type record struct {
	Address string `json:"address"`
	Secret  string `json:"secret"`
}

func (s slot) read() (stored record, found bool) {
	stored = safefile.ReadJSON[record](s.recordFile())
	return stored, stored.Address != "" && stored.Secret != ""
}

// Ports are taken from below the ranges in which Linux and macOS pick one for an outgoing connection.
const firstPort, portCount = 20000, 12000

// moveToFreePort binds a port and records it. The search starts at one that follows from the
// slot, so that a profile gets its old address back even after its record has been removed.
func (s slot) moveToFreePort() (listener net.Listener, stored record, err error) {
	// Another profile's agents may still call its port, with keys that are meant for another upstream.
	reserved := map[string]bool{}
	for _, other := range slotsIn(filepath.Dir(string(s))) {
		theirs, _ := other.read()
		reserved[theirs.Address] = true
	}
	first := int(crc32.ChecksumIEEE([]byte(s)) % portCount)
	for offset := range 200 {
		stored = record{Address: fmt.Sprintf("127.0.0.1:%d", firstPort+(first+offset)%portCount), Secret: rand.Text()}
		if reserved[stored.Address] {
			continue
		}
		listener, err = net.Listen("tcp", stored.Address)
		if err != nil {
			continue
		}
		encoded, _ := json.Marshal(stored)
		if err := safefile.Write(s.recordFile(), encoded, safefile.PrivateFile); err != nil {
			_ = listener.Close()
			return nil, record{}, err
		}
		return listener, stored, nil
	}
	return nil, record{}, fmt.Errorf("no port is free: %w", err)
}
