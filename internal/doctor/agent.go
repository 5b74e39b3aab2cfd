package doctor

import (
	"context"
	"os/exec"
	"regexp"
	"time"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/agent/agents"
	"everestagi.com/everest/internal/agent/launch"
	"everestagi.com/everest/internal/service"
)

// checkAgents checks those that are installed. Lacking one is worth a warning only if the user has none.
func checkAgents(ctx context.Context, env *service.Env) (checks []Check) {
	for _, a := range agents.All() {
		if a.IsOnPath() {
			checks = append(checks, checkAgent(ctx, env, a)...)
		}
	}
	if first := agents.Default(); len(checks) == 0 {
		return []Check{finding(first.Name(), Warning, first.Title+" is not installed, and nor is any other agent", "run: "+first.Install)}
	}
	return checks
}

// checkCoverage has a check for each place, under the name of its way.
func checkCoverage(places []Place) (checks []Check) {
	for _, place := range places {
		check := Check{Name: string(place.Way), Status: OK, Detail: place.Title + ": " + place.Detail, Remedy: place.Remedy, cause: place.cause}
		if !place.Covered || place.Remedy != "" {
			check.Status = Warning
		}
		checks = append(checks, check)
	}
	return checks
}

// checkAgent checks an agent's version, that a launch would go through Everest, and its login.
func checkAgent(ctx context.Context, env *service.Env, a *agent.Agent) []Check {
	checks := []Check{checkProgram(ctx, env, a)}
	if a.Login != nil {
		checks = append(checks, checkLogin(env, a))
	}
	return checks
}

var versionNumber = regexp.MustCompile(`\d+\.\d+\.\d+(?:\S*\w)?`)

func checkProgram(ctx context.Context, env *service.Env, a *agent.Agent) Check {
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	probe := exec.CommandContext(ctx, a.Name(), "--version")
	probe.WaitDelay = time.Second
	output, err := probe.Output()
	number := versionNumber.FindString(string(output))
	if err != nil || number == "" {
		return finding(a.Name(), Failure, a.Name()+" --version did not give a version", "run: "+a.Install)
	}
	detail := "version " + number
	if obstacle := launch.Check(a, env); obstacle != nil {
		return Check{Name: a.Name(), Status: Warning, Detail: detail + " runs without Everest: " + obstacle.Error(), cause: obstacle.Error()}
	}
	if a.TestedVersion != "" && number != a.TestedVersion {
		detail += " (Everest is tested with " + a.TestedVersion + ")"
	}
	return Check{Name: a.Name(), Status: OK, Detail: detail}
}

func checkLogin(env *service.Env, a *agent.Agent) Check {
	if kind, found := a.Login(env.Layout.Home); found {
		return Check{Name: "login", Status: OK, Detail: kind}
	}
	return finding("login", Warning, "no "+a.Title+" login found; one in the keyring or a provider's own key also works",
		"if you have none, run: "+a.Name()+" login")
}
