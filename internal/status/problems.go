package status

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"everestagi.com/everest/installer"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/updater"
)

// A Cause is a kind of Problem.
type Cause string

// The causes.
const (
	BrokenSettings    Cause = "settings"
	ProxyDown         Cause = "proxy"
	AgentHindered     Cause = "agent_hindered"
	AgentLeftOut      Cause = "agent_left_out"
	ProgramGone       Cause = "program"
	LoginExpired      Cause = "login"
	CompressorFailing Cause = "compressor"
	StoreUnreadable   Cause = "store"
	OutputFailed      Cause = "output"
	UpdateRefused     Cause = "update"
)

// A Problem is something that needs the user.
type Problem struct {
	Cause  Cause  `json:"cause"`
	Title  string `json:"title"`
	Detail string `json:"detail"`
	// Remedy is worded for a terminal.
	Remedy string `json:"remedy"`
	// Agent is set if it is about one.
	Agent string `json:"agent,omitempty"`
}

const seeDoctor = "run: everest doctor"

func (s *Status) report(cause Cause, title, detail, remedy string) {
	s.Problems = append(s.Problems, Problem{Cause: cause, Title: title, Detail: detail, Remedy: remedy})
}

func (s *Status) checkProxy(failure error) {
	if failure != nil {
		s.report(ProxyDown, "The proxy is not running", failure.Error(), "to move it, run: everest config set proxy.listen 127.0.0.1:PORT")
	}
}

// checkCoverage reports an install through which none of the agents on this machine goes, unless that is the user's wish.
func (s *Status) checkCoverage(wiring installer.Status) {
	if !s.Installed || slices.ContainsFunc(s.Agents, Agent.isReached) {
		return
	}
	report := func(agent Agent, cause Cause, detail, remedy string) {
		s.Problems = append(s.Problems, Problem{cause, agent.Title + " starts without Everest", detail, remedy, agent.Name})
	}
	hindered, leftOut := slices.IndexFunc(s.Agents, Agent.IsHindered), slices.IndexFunc(s.Agents, Agent.IsLeftOut)
	switch {
	case hindered >= 0:
		report(s.Agents[hindered], AgentHindered, s.Agents[hindered].Obstacle, seeDoctor)
	case leftOut >= 0 && !slices.ContainsFunc(s.Agents, func(a Agent) bool { return a.SwitchedOff }):
		agent := s.Agents[leftOut]
		report(agent, AgentLeftOut, "Everest was set up only for agents that are not on this machine",
			"run: everest install --agents "+strings.Join(append(slices.Clone(wiring.Agents), agent.Name), ","))
	}
}

// One output that went whole harms nothing, and needs attention only for this long.
const failureTold = time.Hour

// checkWork reports what has gone wrong while Everest was working.
func (s *Status) checkWork(env *service.Env, now time.Time) {
	if s.LoginExpired {
		s.report(LoginExpired, "Your login has expired", "the built-in engine goes on meanwhile", "run: everest login")
	} else if s.CompressorProblem != "" {
		s.report(CompressorFailing, "The compressor is failing", s.CompressorProblem, seeDoctor)
	}
	if s.StoreProblem != "" {
		s.report(StoreUnreadable, "The history cannot be read", s.StoreProblem, seeDoctor)
	}
	if f := s.LastFailure; f != nil && now.Sub(f.Time) < failureTold {
		detail := fmt.Sprintf("it was sent unchanged at %s, so the agent lost nothing (%s)", f.Time.Local().Format("15:04"), f.Reason)
		s.report(OutputFailed, "An output could not be shortened", detail, "see: everest show "+f.ID)
	}
	if updater.ReadRecord(env.Layout).Rejected != "" {
		s.report(UpdateRefused, "An update was refused", "it failed its verification", "to try again, run: everest update")
	}
}

// Has reports whether there is a problem with some cause. Under BrokenSettings, the Level and the Recipients are only the defaults.
func (s Status) Has(cause Cause) bool {
	return slices.ContainsFunc(s.Problems, func(problem Problem) bool { return problem.Cause == cause })
}
