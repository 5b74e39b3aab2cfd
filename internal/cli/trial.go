package cli

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"everestagi.com/everest/internal/replay"
	"everestagi.com/everest/internal/state/trial"
	"everestagi.com/everest/internal/text/brief"
)

func (a *app) trialCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "trial",
		Short: "Test Everest on your own work, against conversations that go without it",
		Args:  cobra.NoArgs,
		RunE: a.action(func(*cobra.Command, []string) error {
			report, err := trial.ReadReport(a.env.Store, a.env.Prices(), time.Now())
			switch {
			case err != nil:
				return fmt.Errorf("%w; run: everest doctor", err)
			case asJSON:
				return a.printJSON(report)
			case report.Trial == nil:
				a.printf("%s\n\n", a.paint(bold, "No trial has been started"))
				a.printTerms(trial.UsualPercent)
				a.printf("\nTo start one: everest trial start\n")
			default:
				a.printTrial(report)
			}
			return nil
		}),
	}
	jsonFlag(command, &asJSON)
	command.AddCommand(a.trialStartCommand(), a.trialStopCommand(), a.trialCheckCommand())
	return command
}

func (a *app) printTerms(heldOutPercent int) {
	for _, line := range trial.Terms(a.env.Store, a.env.Prices(), heldOutPercent) {
		a.printf("  %s\n", line)
	}
}

func (a *app) printTrial(report trial.Report) {
	a.printf("%s\n\n  %s\n\n", a.paint(bold, report.Trial.Describe()), report.Headline())
	a.printField("with", report.With.Describe())
	a.printField("without", report.Without.Describe())
	if report.With.Lots+report.Without.Lots == 0 {
		return
	}
	rows := report.Table()
	for i, heading := range rows[0] {
		rows[0][i] = strings.ToUpper(heading)
	}
	a.printf("\n")
	a.printTable("lrrrll", rows)
	a.printf("\n%s\n", a.paint(faint, strings.ReplaceAll(trial.Method, ". ", ".\n")))
}

func holdOutFlag(command *cobra.Command, percent *int) {
	command.Flags().IntVar(percent, "hold-out", trial.UsualPercent, "the `PERCENT` of conversations that go without Everest")
	command.PreRunE = func(*cobra.Command, []string) error { return trial.CheckPercent(*percent) }
}

func (a *app) trialStartCommand() *cobra.Command {
	var percent int
	var afresh bool
	command := &cobra.Command{
		Use:   "start",
		Short: "Start a trial, or go on with the one that was stopped",
		Args:  cobra.NoArgs,
		RunE: a.action(func(command *cobra.Command, _ []string) (err error) {
			latest := trial.Read(a.env.Store)
			switch {
			case latest.ID == "" || afresh:
				latest, err = trial.Begin(a.env.Store, percent, time.Now())
			case command.Flags().Changed("hold-out") && percent != latest.HeldOutPercent:
				return fmt.Errorf("the trial so far holds out %d%%; to leave its figures behind, add --afresh", latest.HeldOutPercent)
			default:
				latest, err = trial.Resume(a.env.Store, time.Now())
			}
			if err != nil {
				return err
			}
			a.printf("%s\n\n", a.paint(bold, latest.Describe()))
			a.printTerms(latest.HeldOutPercent)
			a.printf("\nTo see how it stands: everest trial\nTo end it: everest trial stop\n")
			return nil
		}),
	}
	holdOutFlag(command, &percent)
	command.Flags().BoolVar(&afresh, "afresh", false, "start a new trial in the place of the last one")
	return command
}

func (a *app) trialStopCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "stop",
		Short: "Give every conversation Everest again, and keep the figures",
		Args:  cobra.NoArgs,
		RunE: a.action(func(*cobra.Command, []string) error {
			if err := trial.Stop(a.env.Store, time.Now()); err != nil {
				return err
			}
			a.printf("The trial is stopped, and every conversation gets Everest again. Its figures stay: everest trial\n")
			return nil
		}),
	}
}

func (a *app) trialCheckCommand() *cobra.Command {
	var percent, splits int
	var asJSON bool
	command := &cobra.Command{
		Use:   "check [PATH...]",
		Short: "Split past transcripts at random, to see how often a trial would claim a difference that is not there",
		RunE: a.action(func(command *cobra.Command, paths []string) error {
			if splits < 1 || splits > 100_000 {
				return usagef("--splits takes 1 to 100000")
			}
			options, err := replay.NewOptions(a.env, paths...)
			if err != nil {
				return err
			}
			steps, skipped, err := replay.Steps(command.Context(), options)
			a.endProgress(skipped.Files)
			if err != nil {
				return err
			}
			if len(steps) == 0 {
				return fmt.Errorf("found no request with recorded usage in %s", brief.Counted(len(options.Files), "file"))
			}
			check := trial.RunCheck(steps, splits, percent, rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64())))
			if asJSON {
				return a.printJSON(check)
			}
			a.printCheck(check)
			return nil
		}),
	}
	holdOutFlag(command, &percent)
	command.Flags().IntVar(&splits, "splits", 1000, "split them `N` times")
	jsonFlag(command, &asJSON)
	return command
}

func (a *app) printCheck(check trial.Check) {
	a.printf("%s, split at random %s. Each split was judged %s as they went on.\n\n",
		brief.Counted(check.Conversations, "conversation"), brief.Counted(check.Splits, "time"), brief.Counted(check.Looks, "time"))
	rows := [][]string{{"MEASURE", "FALSE CLAIMS", "CONVERSATIONS FOR A VERDICT"}}
	for _, m := range check.Measures {
		needed := "these are enough"
		if m.LotsNeeded > 0 {
			needed = "about " + brief.Number(m.LotsNeeded)
		}
		rows = append(rows, []string{m.Title, fmt.Sprintf("%.1f%%", m.FalsePercent), needed})
	}
	a.printTable("lrr", rows)
}
