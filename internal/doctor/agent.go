package doctor

import (
	"context"
	"os/exec"
	"regexp"
	"time"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/agent/launch"
	"everestagi.com/everest/internal/service"
)

// checkAgent checks that an agent is there, that a launch would go through Everest, and its login.
func checkAgent(ctx context.Context, env *service.Env, a *agent.Agent) []Check {
	if _, err := exec.LookPath(a.Name()); err != nil {
		return []Check{{a.Name(), Warning, a.Title + " is not installed", "run: " + a.Install}}
	}
	checks := []Check{checkProgram(ctx, env, a)}
	if a.Login != nil {
		checks = append(checks, checkLogin(env, a))
	}
	return checks
}

var versionNumber = regexp.MustCompile(`\d+\.\d+\.\d+\S*`)

func checkProgram(ctx context.Context, env *service.Env, a *agent.Agent) Check {
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	probe := exec.CommandContext(ctx, a.Name(), "--version")
	probe.WaitDelay = time.Second
	output, err := probe.Output()
	number := versionNumber.FindString(string(output))
	if err != nil || number == "" {
		return Check{a.Name(), Failure, a.Name() + " --version did not give a version", "run: " + a.Install}
	}
	detail := "version " + number
	if obstacle := launch.Check(a, env); obstacle != nil {
		return Check{Name: a.Name(), Status: Warning, Detail: detail + " runs without Everest: " + obstacle.Error()}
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
	return Check{"login", Warning, "no " + a.Title + " login found; one in the keyring or a provider's own key also works",
		"if you have none, run: " + a.Name() + " login"}
}
