package usage

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"everestagi.com/everest/internal/engine/dialect"
	"everestagi.com/everest/internal/state/config"
	"everestagi.com/everest/internal/state/savings"
	"everestagi.com/everest/internal/text/brief"
)

// Advice is one thing that this person could do.
type Advice struct {
	// Text has the figure in it, and the step to take.
	Text string `json:"text"`
	// Percent is the share of the cost that is at stake. Following the advice saves at most that.
	Percent float64 `json:"percent"`
	// The step may be to make Changes in an Agent's settings, to give it an Instruction, or to move to a Level. Otherwise it is a habit.
	Agent       string           `json:"agent,omitempty"`
	Changes     []dialect.Switch `json:"changes,omitempty"`
	Instruction string           `json:"instruction,omitempty"`
	Level       config.Level     `json:"level,omitempty"`
}

const (
	maxAdvice = 5
	// Less than this share is not worth a change of habit, though a setting is changed only once.
	worthAHabit   = 2.0
	worthASetting = 0.5
	// One command or file may be a large share of a run that cost cents.
	leastDollars = 1.0
	// Every agent has instructions and tools, so they are mentioned only when they are this large a share.
	largeOpening = 25.0
	// A few requests do not show that something goes unused.
	enoughRequests = 10
)

// An adviser gathers the advice on a report.
type adviser struct {
	report Report
	advice []Advice
}

func advise(report Report, all stakesByAgent) []Advice {
	a := adviser{report: report, advice: []Advice{}}
	if report.Weight <= 0 {
		return a.advice
	}
	a.onHabits(all)
	for _, agent := range slices.Sorted(maps.Keys(all)) {
		a.onSettings(dialect.Named(agent), all[agent])
		a.onLostCaches(all[agent])
	}
	slices.SortStableFunc(a.advice, func(a, b Advice) int { return cmp.Compare(b.Percent, a.Percent) })
	return a.advice[:min(len(a.advice), maxAdvice)]
}

// offer takes a text whose first verb is for the figure.
func (a *adviser) offer(weight, leastPercent float64, advice Advice, format string, values ...any) {
	advice.Percent = 100 * weight / a.report.Weight
	if advice.Percent < leastPercent {
		return
	}
	figure := fmt.Sprintf("%.1f%%", advice.Percent)
	if total := a.report.Total.CostUSD; total != nil {
		figure += " (" + savings.Dollars(*total*advice.Percent/100) + ")"
	}
	advice.Text = fmt.Sprintf(format, append([]any{figure}, values...)...) + advice.Text
	a.advice = append(a.advice, advice)
}

func (a *adviser) onHabits(all stakesByAgent) {
	report := a.report
	opening := report.Part(Instructions).weight + report.Part(Tools).weight + report.Part(Opening).weight
	a.offer(opening, largeOpening, Advice{}, "The agent's instructions and tools took %s, since every request carries them. "+
		"Shorten AGENTS.md or CLAUDE.md, and put small tasks into one conversation.")
	pauses := report.Part(Rewritten)
	a.offer(pauses.weight, worthAHabit, Advice{Level: config.Max}, "Writing the cache again took %s, after %s. "+
		"After a break, start a new conversation for a new task, or run: everest config set level max", brief.Counted(pauses.Count, "pause"))
	if commands := report.Commands; len(commands) > 0 && commands[0].weight >= leastDollars {
		a.offer(commands[0].weight, worthAHabit, all.instruct("Run `%s` with its quiet flag, and on the narrowest target that will do.", commands[0]),
			"The output of %[2]q took %[1]s. In AGENTS.md or CLAUDE.md, name a quiet flag or a narrower target for it.", commands[0].Name)
	}
	if files := report.Files; len(files) > 0 && files[0].weight >= leastDollars {
		a.offer(files[0].weight, worthAHabit, all.instruct("Search `%s` for the part that you need, and read only that.", files[0]),
			"Reading %[2]s took %[1]s. Split the file, or tell the agent which part matters.", files[0].Name)
	}
}

// A name comes from a model's call. Only one that could say nothing of its own may go into the instructions.
var plainName = regexp.MustCompile(`^[\w./-]{1,80}( [\w-]{1,20})?$`)

// instruct gives the advice to tell the agent that has spent most on a command or a file.
func (all stakesByAgent) instruct(format string, subject Item) Advice {
	if !plainName.MatchString(subject.Name) {
		return Advice{}
	}
	byWeight := func(a, b string) int {
		return cmp.Compare(all[a].subjects.of(subject.Name, "").weight, all[b].subjects.of(subject.Name, "").weight)
	}
	return Advice{Agent: slices.MaxFunc(slices.Sorted(maps.Keys(all)), byWeight), Instruction: fmt.Sprintf(format, subject.Name)}
}

func (a *adviser) onLostCaches(s *stakes) {
	steps := map[Change]string{
		OfModel: "Choose the model before a conversation's first message.", OfEffort: "Choose the effort before a conversation's first message.",
		OfToolList:     "Connect MCP servers and plugins before a conversation's first message.",
		OfSystemPrompt: "Finish a long conversation before you update the agent, or change its mode or output style.",
	}
	changes, _ := s.broken.total(func(*Item) bool { return true })
	for _, change := range changes {
		lost := s.broken.of(change, "")
		a.offer(lost.weight, worthAHabit, Advice{}, "A change of %[2]s emptied the cache %[3]s, which took %[1]s. %[4]s",
			change, brief.Counted(lost.Count, "time"), steps[Change(change)])
	}
	a.offer(s.longPrompt, worthAHabit, Advice{Level: config.Max},
		"The surcharge for very long prompts was %s. To stay below it, run: everest config set level max")
}

func (a *adviser) onSettings(agent *dialect.Dialect, s *stakes) {
	switches := agent.Switches
	a.offer(s.fastTier, worthASetting, step(agent, "When you can wait, use the standard tier.", switches.FastTier, ""),
		"The fast tier's surcharge was %s.")
	a.offer(s.suggestions, worthASetting, step(agent, "Switch them off.", switches.Suggestions, ""),
		"Prompt suggestions add about %s, since each reads the whole conversation.")
	models, weight := s.highEffort.total(func(*Item) bool { return true })
	a.offer(weight, worthAHabit, step(agent, "Lower the effort for routine work.", switches.Effort, models...),
		"Output at a high effort took %s. Less effort saves a part of that, and may cost quality.")
	if s.requests < enoughRequests {
		return
	}
	isUnused := func(item *Item) bool { return item.Count == 0 }
	servers, weight := s.servers.total(func(server *Item) bool { return isUnused(server) && server.Name != "everest" })
	a.offer(weight, worthASetting, step(agent, "Switch each off until you need it.", switches.Server, servers...),
		"%[2]s took %[1]s, with no call: %[3]s.", brief.Counted(len(servers), "MCP server"), some(servers))
	skills, weight := s.skills.total(isUnused)
	a.offer(weight, worthASetting, step(agent, "Remove those that you do not need.", switches.Skill, skills...),
		"Listing %[2]s that the model never used took %[1]s: %[3]s.", brief.Counted(len(skills), "skill"), some(skills))
	tools, weight := s.tools.total(func(tool *Item) bool { return isUnused(tool) && switches.Tools[tool.Name] != nil })
	if len(tools) > 0 { // one agent's are all switched off alike
		a.offer(weight, worthASetting, step(agent, "", switches.Tools[tools[0]], tools...),
			"Offering %[2]s that the model never called took %[1]s: %[3]s.", brief.Counted(len(tools), "tool"), some(tools))
	}
}

func some(names []string) string {
	const shown = 4
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}

// step gives the advice to use a switch for some names, or else the words for an agent that has none.
func step(agent *dialect.Dialect, otherwise string, with *dialect.Switch, names ...string) Advice {
	if with == nil || len(names) == 0 {
		return Advice{Text: " " + otherwise}
	}
	advice := Advice{Agent: agent.Name}
	for _, name := range names {
		change := with.For(name)
		if len(advice.Changes) == 0 || describe(change) != describe(advice.Changes[0]) {
			advice.Changes = append(advice.Changes, change)
		}
	}
	advice.Text = " In " + agent.Switches.File + ", " + describe(advice.Changes[0])
	if len(advice.Changes) > 1 {
		advice.Text += ", and likewise for the others"
	}
	advice.Text += "."
	return advice
}

func describe(change dialect.Switch) string {
	value, _ := json.Marshal(change.Value) // the table holds only plain values
	if change.Adds {
		return fmt.Sprintf("add %s to %s", value, strings.Join(change.Key, "."))
	}
	return fmt.Sprintf("set %s to %s", strings.Join(change.Key, "."), value)
}
