// Package compress is the engine: a tool's result in, a shorter text out. It does no I/O, and its
// time and memory are linear in its input.
//
// Its passes only propose edits. Package check proves each one and carries it out, and package
// notice has the words. If a proof fails, the result stays as it was.
package compress

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"everestagi.com/everest/internal/engine/check"
	"everestagi.com/everest/internal/engine/command"
	"everestagi.com/everest/internal/engine/notice"
)

// Format numbers the way in which results are unwrapped, on which an original's line numbers depend.
const Format = 1

// MaxLines is the most lines that a result may have. A bare CR counts as a line's end.
const MaxLines = 500_000

// Why the engine leaves a result alone. ErrRejected is wrapped with the checker's reason.
var (
	ErrTooManyLines = errors.New("it has more than 500,000 lines")
	ErrDeadline     = errors.New("the engine ran out of time")
	ErrRejected     = errors.New("the checker rejected a rewrite")
)

// A Section is a stretch of one text part of a tool result.
type Section struct {
	Part int
	Text string
	// Frame marks the agent's wrapping, such as its header.
	Frame bool
	// Encoded, if not 0, says that a decoded JSON string follows, which took this many bytes.
	Encoded int
	Script  command.Script
}

// Sent is an earlier result as the model got it, or a text that the model wrote.
type Sent struct {
	ID      int
	Subject check.Subject
	Texts   []string
}

// Input is one tool result and its setting.
type Input struct {
	Parts    []string // as the agent sent them
	Sections []Section
	// OriginalPath is where the caller will put Original(Sections).
	OriginalPath string
	// Earlier is what pointers may lead to, oldest first.
	Earlier []Sent
	// Goal is the start of the user's last message.
	Goal string
	// Fetched lists the kinds of output that the agent has had to ask for again. They are folded less.
	Fetched []Kind
	// Lossless allows only reforms and pointers, and names no file.
	Lossless bool
	// Answers are a model's checked judgements, by section. They take the place of the built-in folding.
	Answers map[int]Answer
	// ExitCode, if the text does not state it, is added to a result with gaps.
	ExitCode *int
	// Deadline, if not zero, is when the work stops.
	Deadline time.Time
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

// A Range is a run of the original's lines.
type Range = notice.Range

// Result is the engine's answer.
type Result struct {
	// Parts replace the input's. They are nil when the result stays as it was.
	Parts []string
	// Err, if set, is why it does.
	Err  error
	Kind Kind
	// Verdict says whether the output was taken for an answer or a log, and why.
	Verdict string
	// Methods name the rewrites that were used.
	Methods []string
	// Hides is set if Parts have a gap, and so name the original.
	Hides bool
	// Gaps are the lines that were left out or pointed at.
	Gaps []Range
	// Targets are the IDs of the earlier results that pointers lead to.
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
func Shorten(in Input) Result { return shortenWith(in, passes, requiredGain(in)) }

// shortenWith leaves lines out only if that saves some tokens more than form alone does. So a higher level is never larger.
func shortenWith(in Input, passes []pass, gain int) Result {
	verdicts := map[int]verdict{}
	result, hasTried := attempt(in, passes, verdicts, !in.Lossless && sizeOfTexts(in.Parts) >= gain*minBytesPerToken)
	if !hasTried || result.Err != nil {
		return result
	}
	whole, _ := attempt(in, passes, verdicts, false)
	parts := whole.Parts
	if parts == nil {
		parts = in.Parts
	}
	if whole.Err != nil || !result.Hides || !savesTokens(result.Parts, parts, gain) {
		return whole
	}
	return result
}

// attempt runs the passes. hasTried is set if they have looked for gaps in a way that may have changed the result.
func attempt(in Input, passes []pass, verdicts map[int]verdict, mayHide bool) (result Result, hasTried bool) {
	j, err := newJob(in)
	if err == nil {
		j.mayHide = mayHide
		j.verdicts = verdicts
		err = j.run(passes)
	}
	if err != nil {
		return Result{Kind: KindOther, Err: err}, false
	}
	result = j.render()
	if !result.Hides && !savesTokens(result.Parts, in.Parts, minSaving) {
		result = Result{Kind: result.Kind, Verdict: result.Verdict}
	}
	return result, result.Hides || mayHide && slices.ContainsFunc(j.pages, (*page).isReadAsLog)
}

// A job is one result on its way through the passes.
type job struct {
	Input
	pages   []*page // one for each section
	methods []string
	// mayHide is set if the passes may propose gaps.
	mayHide  bool
	verdicts map[int]verdict // by each section's first line
	// hasLineLikeMark scans all the sections, once, when the first numbered read asks.
	hasLineLikeMark func() bool
}

func newJob(in Input) (*job, error) {
	lines := 0
	for _, section := range in.Sections {
		lines += max(strings.Count(section.Text, "\n"), strings.Count(section.Text, "\r"))
	}
	if lines > MaxLines {
		return nil, ErrTooManyLines
	}
	pieces := make([][]check.Piece, len(in.Parts))
	for _, section := range in.Sections {
		pieces[section.Part] = append(pieces[section.Part], check.Piece{Text: section.Text, Encoded: section.Encoded})
	}
	for part, text := range in.Parts {
		if err := check.Decoding(text, pieces[part]); err != nil {
			return nil, fmt.Errorf("%w: %w", ErrRejected, err)
		}
	}
	j := &job{Input: in}
	firstLine := 1
	for i, section := range in.Sections {
		p := newPage(j, section, firstLine)
		if answer, judged := in.Answers[i]; judged {
			p.answer = &answer
		}
		if section.Encoded > 0 {
			j.used("unescaped")
		}
		j.pages = append(j.pages, p)
		firstLine += len(p.lines())
	}
	j.hasLineLikeMark = sync.OnceValue(func() bool { return slices.ContainsFunc(j.pages, (*page).hasLineLikeMark) })
	return j, nil
}

// run takes all the sections through each pass in turn.
func (j *job) run(passes []pass) error {
	for _, pass := range passes {
		for _, p := range j.pages {
			if p.Frame != pass.onFrames {
				continue
			}
			edits := pass.onPage(p)
			if j.expired() {
				return ErrDeadline
			}
			if err := p.sheet.Apply(edits); err != nil {
				return fmt.Errorf("%w: %w", ErrRejected, err)
			}
			if len(edits) > 0 {
				j.used(pass.method)
			}
		}
	}
	return nil
}

func (j *job) expired() bool { return !j.Deadline.IsZero() && time.Now().After(j.Deadline) }

func (j *job) used(method string) {
	if method != "" && !slices.Contains(j.methods, method) {
		j.methods = append(j.methods, method)
	}
}
