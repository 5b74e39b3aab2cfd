package windows

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/layout"

	"everestagi.com/everest/app/internal/ui"
	"everestagi.com/everest/internal/agent/transcript"
	"everestagi.com/everest/internal/desktop"
	"everestagi.com/everest/internal/replay"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/state/usage"
	"everestagi.com/everest/internal/text/brief"
)

// newUsage is the tab that says where the tokens went.
func (s *Set) newUsage(w *window) historyPage {
	body := container.NewStack(ui.Note("Reading the history…"))
	reader := &loader{set: s, window: w}
	choice := newSpanChoice(reader.load)
	reader.plan = func() reading {
		since := spans[choice.Picked].start(time.Now())
		return func(env *service.Env) func() {
			report, err := readUsage(w.ctx, env, since)
			return func() { ui.Replace(body, s.usagePage(report, err)) }
		}
	}
	header := ui.Row(ui.Heading("Where your tokens go"), layout.NewSpacer(), choice, ui.Spacer(0, 0))
	return historyPage{ui.Inset(0, ui.Margin, ui.Frame(header, body, nil)), reader}
}

// readUsage turns to the agents' newest transcripts if Everest has relayed nothing in the span.
func readUsage(ctx context.Context, env *service.Env, since time.Time) (usage.Report, error) {
	report, err := usage.Since(env.Store, env.Prices(), since, store.Filter{})
	if err != nil || report.Total.Count > 0 {
		return report, err
	}
	options, err := replay.NewOptions(env)
	if errors.Is(err, replay.ErrNoTranscripts) {
		return report, nil
	}
	if err != nil {
		return report, err
	}
	options.Files = transcript.Newest(options.Files, replay.NewestBytes)
	options.Since = since
	report, _, err = replay.Usage(ctx, options)
	return report, err
}

func (s *Set) usagePage(report usage.Report, err error) fyne.CanvasObject {
	if err != nil {
		return s.unreadable(err)
	}
	if report.Total.Count == 0 {
		return s.nothingYet("No requests in this time", "What the tokens went on appears here after the first request.")
	}
	const mostParts, mostSubjects, unit = 11, 5, "share of the cost"
	parts := sharesOf(report.Parts, func(part usage.Item) string { return strings.TrimSuffix(desktop.Sentence(part.Title), ".") })
	commands := sharesOf(report.Commands, func(command usage.Item) string { return command.Name })
	files := sharesOf(report.Files, fileNamer(report.Files))
	subjects := container.NewGridWithRows(2,
		ui.Breakdown("Commands that cost most", unit, commands[:min(len(commands), mostSubjects)]),
		ui.Breakdown("Files that cost most", unit, files[:min(len(files), mostSubjects)]))
	tables := container.NewGridWithColumns(2, ui.Breakdown("What they went on", unit, withRestSummed(parts, mostParts, percentText)), subjects)

	basis := "An estimate over " + report.Extent()
	if report.FromTranscripts {
		basis += ", from your agents' newest transcripts"
	}
	footnote := ui.Footnote(basis + ". An output counts on every request that carries it.")
	return ui.Frame(nil, tables, ui.Beside(footnote, s.button("What you could do…", desktop.Opens(desktop.PageAdvice))))
}

func percentText(percent float64) string { return fmt.Sprintf("%.1f%%", percent) }

func sharesOf(items []usage.Item, nameOf func(usage.Item) string) (shares []ui.Share) {
	for _, item := range items {
		shares = append(shares, ui.Share{Name: brief.OneLine(nameOf(item), 100), Amount: item.Percent, Text: percentText(item.Percent)})
	}
	return shares
}

// fileNamer puts a file's own name first, since the end of a long line is cut off.
func fileNamer(files []usage.Item) func(usage.Item) string {
	var folders []string
	for _, file := range files {
		folders = append(folders, file.Project)
	}
	projects := brief.ProjectNames(folders, projectWidth)
	return func(file usage.Item) string {
		folder, name := filepath.Split(file.Name)
		if file.Project != "" && !filepath.IsAbs(folder) {
			folder = filepath.Join(projects[file.Project], folder)
		}
		return name + " in " + cmp.Or(strings.TrimSuffix(folder, "/"), "no project")
	}
}
