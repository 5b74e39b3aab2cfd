// Package compress is the engine: text in, kept lines and gaps out. It does no
// I/O, and its time and memory are linear in its input.
//
// Each section is split into rows. Passes then change the rows' form, which
// hides nothing, or replace runs of them with a marked gap.
package compress

import (
	"slices"
	"strings"

	"everestagi.com/everest/internal/engine/command"
)

// A Section is a stretch of one text part of a tool result.
type Section struct {
	Part int
	Text string
	// Frame marks text that stays as it is, such as the agent's own header.
	Frame  bool
	Script command.Script
}

// Input is one tool result and its setting.
type Input struct {
	Parts    []string // as the agent sent them
	Sections []Section
	// OriginalPath is where the caller will put Original(Sections).
	OriginalPath string
	// Earlier is what the model has been sent. Nil means no pointers.
	Earlier *History
	// Goal is the start of the user's last message.
	Goal string
	// Fetched lists the kinds of output that the agent has had to ask for again. They are folded less.
	Fetched []Kind
	// Lossless allows only the rewrites that hide nothing, and names no file.
	Lossless bool
	// Answers are a model's checked judgements, by section. They take the place of the built-in folding.
	Answers map[int]Answer
	// ExitCode, if the text does not state it, is added to a result with gaps.
	ExitCode *int
}

// Kind is the sort of output, for reports.
type Kind string

// The kinds of output.
const (
	KindRead        Kind = "read"
	KindSearch      Kind = "search"
	KindDiff        Kind = "diff"
	KindListing     Kind = "listing"
	KindTest        Kind = "test"
	KindLog         Kind = "log"
	KindDiagnostics Kind = "diagnostics"
	KindWeb         Kind = "web"
	KindJSON        Kind = "json"
	KindOther       Kind = "other"
)

// A Range is a run of the original's lines, counted from 1 and inclusive.
type Range struct{ First, Last int }

// Result is the engine's answer.
type Result struct {
	// Parts replace the input's. They are nil when the result stays as it was.
	Parts []string
	Kind  Kind
	// Methods name the rewrites that were used.
	Methods []string
	// Gaps are the lines that were left out or pointed at.
	Gaps []Range
	// Targets are the History entries that pointers refer to.
	Targets []int
}

// Original gives the text whose line numbers the gaps use.
func Original(sections []Section) string {
	var text strings.Builder
	for i, section := range sections {
		text.WriteString(section.Text)
		if i < len(sections)-1 && !strings.HasSuffix(section.Text, "\n") {
			text.WriteByte('\n')
		}
	}
	return text.String()
}

// Shorten rewrites one result.
func Shorten(in Input) Result {
	result := shorten(in, false)
	if len(result.Gaps) > 0 && slices.Contains(in.Fetched, result.Kind) {
		in.Earlier = nil
		return shorten(in, true)
	}
	return result
}

func shorten(in Input, gentle bool) Result {
	job := &job{Input: in, gentle: gentle, own: &History{}, bytesByKind: map[Kind]int{}}
	pages := make([]*page, len(in.Sections))
	line := int32(1)
	for i, section := range in.Sections {
		pages[i] = newPage(job, section, line)
		line += int32(len(pages[i].rows))
		if answer, judged := in.Answers[i]; judged && !answer.Unchanged() {
			pages[i].follow(answer)
			pages[i].finish()
		} else if !section.Frame && !judged {
			pages[i].shorten()
			pages[i].finish()
		}
	}
	result := job.render(pages)
	if !clearlySmaller(result.Parts, in.Parts) {
		return Result{Kind: result.Kind}
	}
	return result
}

// A job holds what the sections of one result share.
type job struct {
	Input
	gentle      bool
	own         *History // the rows of this result that are visible so far
	methods     []string
	targets     []int
	bytesByKind map[Kind]int
}

// classify gives each row its role, and cleans those that may be cleaned.
func (p *page) classify() {
	p.protectReads()
	p.cleanTerminal()
	p.takeStamps()
	p.markDiffs()
	p.markHits()
	p.markJSON()
	p.protectSource()
	p.dropCarriageReturns()
}

// shorten runs the passes that know a structure first, and leaves the rest to the templates.
func (p *page) shorten() {
	p.classify()
	p.compactJSON()
	if !p.job.Lossless {
		p.outlineSource()
		p.foldWebPage()
		p.foldGeneratedDiffs()
		p.foldAlikeHits()
		p.foldDiagnostics()
		p.foldLibraryFrames()
		p.foldLog()
		p.narrowToQuestion()
	}
	if !p.job.Lossless && !p.job.gentle {
		p.clipLines()
	}
	p.groupPaths()
	p.groupHits()
}

func (p *page) finish() {
	p.job.bytesByKind[p.kind()] += len(p.Text)
	p.noteStamps()
	p.pointBack()
}

func (p *page) kind() Kind {
	var bytes [roles]int
	for _, r := range p.rows {
		bytes[r.role] += len(r.text)
	}
	switch half := len(p.Text) / 2; {
	case p.found != "":
		return p.found
	case bytes[roleHit] > half || p.Script.Only(command.Search):
		return KindSearch
	case bytes[roleSource] > half || p.Script.Has(command.Read):
		return KindRead
	case bytes[roleDiff] > half || p.Script.Only(command.Diff):
		return KindDiff
	case bytes[roleJSON] > half:
		return KindJSON
	case p.Script.Only(command.List):
		return KindListing
	}
	return KindOther
}
