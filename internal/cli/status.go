package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"everestagi.com/everest/installer"
	"everestagi.com/everest/internal/account"
	"everestagi.com/everest/internal/host/version"
	"everestagi.com/everest/internal/state/config"
	"everestagi.com/everest/internal/state/savings"
	"everestagi.com/everest/internal/state/store"
)

func (a *app) switchCommand(on bool) *cobra.Command {
	command := &cobra.Command{Use: "on", Short: "Shorten new tool results, in every running agent", Args: cobra.NoArgs}
	message := "on: new tool results are shortened"
	if !on {
		command.Use = "off"
		command.Short = "Stop shortening new tool results, in every running agent"
		message = "off: new tool results are not shortened; earlier ones stay as they were sent, which keeps the prompt cache"
	}
	command.RunE = a.action(func(*cobra.Command, []string) error {
		if err := config.SetEnabled(a.env.Layout, on); err != nil {
			return err
		}
		a.say("%s", message)
		return nil
	})
	return command
}

type status struct {
	Enabled      bool            `json:"enabled"`
	Version      string          `json:"version"`
	Engine       string          `json:"engine"`
	ShellWired   bool            `json:"shell_wired"`
	Running      []store.Run     `json:"running"`
	Today        savings.Summary `json:"today"`
	LastFailure  *output         `json:"last_failure"`
	StoreProblem string          `json:"store_problem,omitempty"`
	LoginExpired bool            `json:"login_expired"`
	// CompressorProblem is why the built-in engine lately took a result in place of the model-backed one.
	CompressorProblem string `json:"compressor_problem,omitempty"`
}

func (a *app) statusCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "status",
		Short: "Say whether Everest is on, and what is running",
		Args:  cobra.NoArgs,
		RunE: a.action(func(*cobra.Command, []string) error {
			s := status{Enabled: config.Enabled(a.env.Layout), Version: version.Number, Engine: a.env.EngineName(), Running: []store.Run{}}
			s.LoginExpired = account.LoginExpired(a.env)
			if in, err := installer.New(); err == nil {
				s.ShellWired = in.Status().Wired()
			}
			if err := a.readActivity(&s); err != nil {
				s.StoreProblem = err.Error()
			}
			if asJSON {
				return a.printJSON(s)
			}
			a.printStatus(s)
			return nil
		}),
	}
	jsonFlag(command, &asJSON)
	return command
}

func jsonFlag(command *cobra.Command, value *bool) {
	command.Flags().BoolVar(value, "json", false, "print JSON")
}

func (a *app) readActivity(s *status) error {
	if !a.env.Store.Exists() {
		return nil
	}
	today, err := savings.Today(a.env.Store, a.env.Prices())
	if err != nil {
		return err
	}
	s.Today = today.Totals
	failure, err := a.env.Store.LastFailure(time.Now().Add(-24 * time.Hour))
	if err != nil {
		return err
	}
	if failure != nil {
		s.LastFailure = new(describeOutput(failure))
	}
	fallback, err := a.env.Store.LastCompressorFailure(time.Now().Add(-24 * time.Hour))
	if err != nil {
		return err
	}
	if fallback != nil {
		s.CompressorProblem = fmt.Sprintf("the built-in engine took a result at %s, since %s", shortTime(fallback.Created), fallback.CompressorFailure)
	}
	s.Running, err = a.env.Store.Running()
	return err
}

func (a *app) printStatus(s status) {
	state := a.paint(green, "on")
	if !s.Enabled {
		state = a.paint(yellow, "off") + " (to switch on: everest on)"
	}
	shell := "wired"
	if !s.ShellWired {
		shell = "not wired (to wire it: everest install)"
	}
	today := "no requests yet"
	if s.Today.Responses > 0 {
		today = s.Today.Headline() + ", an estimate"
	}
	var running []string
	for _, run := range s.Running {
		running = append(running, fmt.Sprintf("%s in %s since %s", run.Agent, a.env.Layout.Display(run.Project), shortTime(run.Started)))
	}
	if len(running) == 0 {
		running = []string{"no agent"}
	}
	a.printf("Everest is %s\n", state)
	a.printf("  engine   %s\n", s.Engine)
	a.printf("  shell    %s\n", shell)
	a.printf("  running  %s\n", strings.Join(running, "\n           "))
	a.printf("  today    %s\n", today)
	if f := s.LastFailure; f != nil {
		a.printf("  problem  %s could not be shortened at %s: %s\n", f.ID, shortTime(f.Time), f.Reason)
	}
	if s.LoginExpired {
		a.printf("  problem  %s; run: everest login\n", account.ExpiredNotice)
	} else if s.CompressorProblem != "" {
		a.printf("  problem  %s\n", s.CompressorProblem)
	}
	if s.StoreProblem != "" {
		a.printf("  problem  %s; run: everest doctor\n", s.StoreProblem)
	}
}
