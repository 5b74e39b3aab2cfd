// Package doctor checks an installation and says how to mend what it finds. On
// the default settings it makes no request to the outside.
package doctor

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"everestagi.com/everest/installer"
	"everestagi.com/everest/internal/agent/agents"
	"everestagi.com/everest/internal/agent/lasting"
	"everestagi.com/everest/internal/host/version"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/config"
	"everestagi.com/everest/internal/state/limits"
	"everestagi.com/everest/internal/text/brief"
)

// Status is the outcome of one check.
type Status string

// The outcomes. Only a failure makes the report not OK.
const (
	OK      Status = "ok"
	Warning Status = "warning"
	Failure Status = "failure"
)

// A Check is one finding.
type Check struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	Remedy string `json:"remedy,omitempty"`
	// cause is optional. Of the checks that have the same, only the first is reported.
	cause string
}

func finding(name string, status Status, detail, remedy string) Check {
	return Check{Name: name, Status: status, Detail: detail, Remedy: remedy}
}

func (c Check) because(cause string) Check {
	c.cause = cause
	return c
}

func causeOf(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

// The causes that are no error's text.
const (
	shellNotWired = "the shell is not wired"
	programGone   = "the program is gone"
	nameIsTaken   = "an alias or a function is in the way"
	engineFails   = "the engine fails"
)

// A Report is everything that the doctor found.
type Report struct {
	OK bool `json:"ok"`
	// Diagnosis sums the checks up in one line.
	Diagnosis string          `json:"diagnosis"`
	Version   string          `json:"version"`
	Checks    []Check         `json:"checks"`
	Coverage  []Place         `json:"coverage"`
	Proxies   []lasting.Proxy `json:"proxies"`
	SelfTest  *SelfTest       `json:"self_test"`
}

// Run makes every check. The report has the gravest first.
func Run(ctx context.Context, env *service.Env) Report {
	report := Report{Version: version.Number, Coverage: Coverage(env), Proxies: lasting.Running(env.Layout)}
	report.Checks = slices.Concat([]Check{checkConfig(env), checkStore(env), checkNetwork(env), checkEngine(ctx, env), checkShell(env)},
		checkCoverage(report.Coverage), checkAgents(ctx, env), []Check{checkProxies(env, report.Proxies)}, checkRecentFailure(env))
	var check Check
	report.SelfTest, check = RunSelfTest(ctx)
	report.Checks = eachCauseOnce(append(report.Checks, check))
	gravity := []Status{Failure, Warning, OK}
	slices.SortStableFunc(report.Checks, func(a, b Check) int { return slices.Index(gravity, a.Status) - slices.Index(gravity, b.Status) })
	report.OK = report.Checks[0].Status != Failure
	report.Diagnosis = diagnose(report.Checks)
	return report
}

func eachCauseOnce(checks []Check) []Check {
	named := map[string]bool{}
	return slices.DeleteFunc(checks, func(check Check) bool {
		isNamed := check.cause != "" && named[check.cause]
		named[check.cause] = true
		return isNamed
	})
}

func diagnose(checks []Check) string {
	counts := map[Status]int{}
	for _, check := range checks {
		counts[check.Status]++
	}
	switch failures, warnings := brief.Counted(counts[Failure], "fault"), brief.Counted(counts[Warning], "warning"); {
	case counts[Failure] > 0 && counts[Warning] > 0:
		return "Everest has " + failures + " to mend, and " + warnings
	case counts[Failure] > 0:
		return "Everest has " + failures + " to mend"
	case counts[Warning] > 0:
		return "Everest has no fault, but " + warnings
	}
	return "Everything is in order"
}

// OtherAgent is the name under which the requests of any client that Everest does not know are filed.
const OtherAgent = "other"

func checkConfig(env *service.Env) Check {
	file := env.Layout.Display(env.Layout.ConfigFile())
	_, err := os.Stat(env.Layout.ConfigFile())
	unknownAgent := slices.IndexFunc(env.Config.Exclude.Agents, func(name string) bool {
		return !slices.Contains(agents.All().Names(), name) && name != OtherAgent
	})
	switch state := config.ReadSwitch(env.Layout, time.Now()); {
	case env.ConfigError != nil:
		return finding("config", Failure, env.ConfigError.Error(), "correct that line; until then no proxy starts, and agents run without Everest").
			because(env.ConfigError.Error())
	case len(env.Config.Warnings) > 0:
		return finding("config", Warning, strings.Join(env.Config.Warnings, "; "), "check the spelling; an unknown setting is ignored")
	case unknownAgent >= 0:
		detail := fmt.Sprintf("exclude.agents holds %q, which is no agent's command", env.Config.Exclude.Agents[unknownAgent])
		return finding("config", Warning, detail, "choose from "+strings.Join(agents.All().Names(), ", "))
	case state.PausedUntil != nil:
		end := limits.Clock(*state.PausedUntil, time.Now())
		return finding("config", Warning, "Everest is paused until "+end, "to end the pause, run: everest on")
	case !state.On:
		return finding("config", Warning, "Everest is off", "run: everest on")
	case err != nil:
		return Check{Name: "config", Status: OK, Detail: "default settings"}
	}
	return Check{Name: "config", Status: OK, Detail: file}
}

func checkNetwork(env *service.Env) Check {
	if err := env.Transport().Check(); err != nil {
		return finding("network", Failure, "a CA file cannot be used: "+err.Error(),
			"check CODEX_CA_CERTIFICATE, SSL_CERT_FILE and proxy.extra_ca_files")
	}
	return Check{Name: "network", Status: OK, Detail: "proxy and CA settings can be read"}
}

func checkShell(env *service.Env) Check {
	in, err := installer.New()
	if err != nil {
		return finding("shell", Failure, err.Error(), "set HOME")
	}
	status := in.Status()
	_, programErr := os.Stat(status.Program)
	switch {
	case !status.Wired():
		return finding("shell", Warning, "no agent that you type goes through Everest", "run: everest install").because(shellNotWired)
	case status.Program != "" && programErr != nil:
		return finding("shell", Failure, "the shell calls "+status.Program+", which is gone", "run: everest install").because(programGone)
	case status.Conflict != nil:
		c := status.Conflict
		return finding("shell", Warning, fmt.Sprintf("%s, line %d, defines its own %s %s", env.Layout.Display(c.File), c.Line, c.Command, c.Kind),
			"remove it, or run: everest install --force").because(nameIsTaken)
	}
	for i, file := range status.StartupFiles {
		status.StartupFiles[i] = env.Layout.Display(file)
	}
	detail := "wired in " + strings.Join(status.StartupFiles, " and ") + ", for " + strings.Join(status.Agents, ", ")
	return Check{Name: "shell", Status: OK, Detail: detail}
}
