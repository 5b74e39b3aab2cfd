package desktop

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"syscall"
	"time"

	"everestagi.com/everest/internal/agent/lasting"
	"everestagi.com/everest/internal/service"
)

const retryEvery = 3 * time.Second

var errBrokenSettings = errors.New("it waits until the settings file is corrected")

// A standingProxy is the tray's hold on the proxy at the fixed address. Only the monitor's goroutine uses it.
type standingProxy struct {
	// command starts the proxy's process.
	command []string
	session *lasting.Session
	// listen is the setting that it was last started for.
	listen  string
	failure error
	triedAt time.Time
}

func (p *standingProxy) address() string {
	if p.session == nil {
		return ""
	}
	return p.session.Address()
}

// tend takes, moves or gives up the hold as the settings say.
func (p *standingProxy) tend(env *service.Env, now time.Time) {
	// A broken file gives the default upstreams, and a key meant for a gateway must not go there.
	if env.ConfigError != nil {
		if p.session == nil {
			p.failure = errBrokenSettings
			p.listen = ""
		}
		return
	}
	wanted := env.Config.Proxy.Listen
	if !env.Config.Proxy.Standing {
		wanted = ""
	}
	if wanted != p.listen {
		p.release()
		*p = standingProxy{command: p.command, listen: wanted}
	}
	if p.session != nil {
		p.session.Update(env)
	} else if wanted != "" && now.Sub(p.triedAt).Abs() >= retryEvery {
		p.hold(env, now)
	}
}

func (p *standingProxy) hold(env *service.Env, now time.Time) {
	p.triedAt = now
	profile := lasting.Profile{Listen: p.listen, Variables: lasting.Variables(nil)}
	p.session, p.failure = lasting.Hold(lasting.Options{Env: env, Profile: profile, Command: p.command})
	if errors.Is(p.failure, syscall.EADDRINUSE) {
		p.failure = fmt.Errorf("another program is using %s; trying again", p.listen)
	}
}

// release leaves the proxy to the clients that it still has.
func (p *standingProxy) release() {
	if p.session != nil {
		p.session.End(0)
		p.session = nil
	}
}

// freeInheritedPort closes the socket that a tray from before there were holders passes on as it restarts into this one.
func freeInheritedPort() {
	const variable = "EVEREST_STANDING_SOCKET"
	if descriptor, err := strconv.Atoi(os.Getenv(variable)); err == nil {
		_ = syscall.Close(descriptor)
		_ = os.Unsetenv(variable)
	}
}
