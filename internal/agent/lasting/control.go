package lasting

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"net/http"
	"os"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"golang.org/x/mod/semver"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/host/version"
	"everestagi.com/everest/internal/state/config"
	"everestagi.com/everest/internal/state/store"
)

// A launcher talks to its proxy over a WebSocket at this path. Versions meet there, so the messages may only gain fields.
//
//	proxy:    a greeting
//	launcher: a request, which the proxy answers with an empty object once it is carried out
//	launcher: after a request to join, a farewell when its agent has ended; it is answered in the same way
const controlPath = "/.everest/control"

// patience bounds each wait for the other side.
const patience = 5 * time.Second

type greeting struct {
	// Proof shows that the listener knows the record's secret.
	Proof string `json:"proof"`
	Build build  `json:"build"`
}

type request struct {
	Secret string `json:"secret"`
	// One of these is set.
	Join       *Launch  `json:"join,omitempty"`
	HandOverTo []string `json:"hand_over_to,omitempty"`
}

type farewell struct {
	ExitCode int `json:"exit_code"`
}

// A Launch is one run of an agent, as its proxy knows it.
type Launch struct {
	// Run has the launcher's process id. Requests from that process's descendants are filed under it.
	Run store.Run `json:"run"`
	// ManyProjects files each conversation as a run of its own, under the project that it names.
	ManyProjects bool             `json:"many_projects"`
	ServerCost   agent.ServerCost `json:"server_cost"`
	// Level is what its requests have in proxy.LevelHeader.
	Level config.Level `json:"level,omitempty"`
}

// proof covers the address, so that a stranger cannot pass a challenge on to a real proxy elsewhere.
func (r record) proof(challenge string) string {
	mac := hmac.New(sha256.New, []byte(r.Secret))
	mac.Write([]byte(r.Address + " " + challenge))
	return hex.EncodeToString(mac.Sum(nil))
}

// A build tells one copy of Everest from another.
type build struct {
	Version  string `json:"version"`
	Program  string `json:"program"`
	Modified int64  `json:"modified"`
}

func ownBuild() build {
	own := build{Version: version.Number}
	own.Program, _ = os.Executable()
	if info, err := os.Stat(own.Program); err == nil {
		own.Modified = info.ModTime().UnixNano()
	}
	return own
}

// supersedes is true of a newer version, and of whatever has replaced the other's file, as a roll-back does.
func (b build) supersedes(other build) bool {
	if b.Program == other.Program {
		return b != other
	}
	return semver.Compare("v"+b.Version, "v"+other.Version) > 0
}

// A link is a launcher's connection to a listener that has proved to be ours.
type link struct {
	*websocket.Conn
	record record
	build  build
}

var errStranger = errors.New("another program listens at the proxy's address")

// The user's outbound proxy is not asked for loopback.
var loopbackClient = &http.Client{
	Transport:     &http.Transport{DisableKeepAlives: true},
	CheckRedirect: func(*http.Request, []*http.Request) error { return errStranger },
}

func dial(stored record) (*link, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	challenge := rand.Text()
	address := "ws://" + stored.Address + controlPath + "?challenge=" + challenge
	connection, _, err := websocket.Dial(ctx, address, &websocket.DialOptions{HTTPClient: loopbackClient}) //nolint:bodyclose // Dial owns it
	if err != nil {
		return nil, err
	}
	var hello greeting
	err = wsjson.Read(ctx, connection, &hello)
	if err == nil && !hmac.Equal([]byte(hello.Proof), []byte(stored.proof(challenge))) {
		err = errStranger
	}
	if err != nil {
		_ = connection.CloseNow()
		return nil, err
	}
	return &link{Conn: connection, record: stored, build: hello.Build}, nil
}

// ask sends a request and waits until it has been carried out. After a failure the link is closed.
func (l *link) ask(message request) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	message.Secret = l.record.Secret
	err := wsjson.Write(ctx, l.Conn, message)
	if err == nil {
		_, _, err = l.Read(ctx)
	}
	if err != nil {
		_ = l.CloseNow()
	}
	return err
}

func acknowledge(ctx context.Context, connection *websocket.Conn) {
	_ = wsjson.Write(ctx, connection, struct{}{}) // a launcher that has gone needs no answer
}
