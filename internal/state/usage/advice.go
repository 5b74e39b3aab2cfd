package usage

import (
	"cmp"
	"fmt"
	"slices"

	"everestagi.com/everest/internal/state/savings"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/text/brief"
)

// Advice is one thing that this person could do.
type Advice struct {
	// Text has the figure in it.
	Text string `json:"text"`
	// Percent is the share of the cost that is at stake. Following the advice saves at most that.
	Percent float64 `json:"percent"`
}

const (
	maxAdvice = 3
	// Less than this share is not worth a change of habit.
	worthMentioning = 2.0
	// A model's output is its work, so it is mentioned only when it is this large a share.
	muchOutput = 30.0
	// A few requests do not show that a server goes unused.
	enoughRequests = 10
)

// surcharges are what was paid above the standard prices.
type surcharges struct{ priority, longPrompt float64 }

func (s *surcharges) add(entry store.Entry, prices savings.Prices) {
	paid, _ := prices.Weigh(entry)
	standardTier, shortPrompt := entry, entry
	standardTier.Priority = false
	shortPrompt.LongPrompt = false
	onStandardTier, _ := prices.Weigh(standardTier)
	withShortPrompt, _ := prices.Weigh(shortPrompt)
	s.priority += paid - onStandardTier
	s.longPrompt += paid - withShortPrompt
}

func advise(report Report, extras surcharges) []Advice {
	advice := []Advice{}
	offer := func(percent float64, format string, values ...any) {
		if percent >= worthMentioning {
			figure := fmt.Sprintf("%.1f%%", percent)
			advice = append(advice, Advice{Text: fmt.Sprintf(format, append([]any{figure}, values...)...), Percent: percent})
		}
	}
	if report.Weight > 0 {
		offer(100*extras.priority/report.Weight, "The priority tier's surcharge was %s. Choose the standard tier when you can wait.")
		offer(100*extras.longPrompt/report.Weight, "The surcharge for very long prompts was %s. Compact, or start afresh, sooner.")
	}
	if pauses := report.Part(Rewritten); pauses.Count > 0 {
		offer(pauses.Percent, "Writing the cache again took %s, after %s. After a break, start a new conversation for a new task.",
			brief.Counted(pauses.Count, "pause"))
	}
	for _, server := range report.Servers {
		if server.Count == 0 && report.Total.Count >= enoughRequests {
			offer(server.Percent, "The tools of the MCP server %[2]s took %[1]s, and none was called. Switch it off until you need it.", server.Name)
		}
	}
	if len(report.Commands) > 0 {
		offer(report.Commands[0].Percent,
			"The output of %[2]q took %[1]s. Tell the agent to ask it for less, with a quiet flag or a narrower target.",
			report.Commands[0].Name)
	}
	if len(report.Files) > 0 {
		offer(report.Files[0].Percent, "Reading %[2]s took %[1]s. Split the file, or tell the agent which part matters.", report.Files[0].Name)
	}
	if output := report.Part(Output); output.Percent >= muchOutput {
		offer(output.Percent, "The model's own output took %s. Lower its reasoning effort for routine work.")
	}
	slices.SortStableFunc(advice, func(a, b Advice) int { return cmp.Compare(b.Percent, a.Percent) })
	return advice[:min(len(advice), maxAdvice)]
}
