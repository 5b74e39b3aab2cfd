package compress

import (
	"slices"

	"everestagi.com/everest/internal/engine/check"
)

// A pass looks at each section of output, and proposes edits for the checker.
type pass struct {
	// method is how "everest show" names its edits.
	method string
	onPage func(*page) []check.Edit
	// onFrames gives it the agent's wrapping in the place of the output.
	onFrames bool
}

// marking makes a pass of a step that only gives lines their roles, or notes something of them.
func marking(mark func(*page)) pass {
	return pass{onPage: func(p *page) []check.Edit {
		mark(p)
		return nil
	}}
}

// survey brings the lines to the form in which a terminal shows them, and tells what each one is.
var survey = []pass{
	marking(markReads),
	{method: "CI times given once", onPage: dropStamps},
	marking(markVerdict),
	marking(markWordDiffs),
	marking(markTwins),
	{method: "terminal codes dropped", onPage: stripCodes},
	marking(markDiffs),
	marking(markHits),
	marking(markJSON),
	marking(markSource),
	{method: "terminal codes dropped", onPage: splitAtReturns},
	{method: "JSON compacted", onPage: breakCutJSON},
	marking(markTruncations),
}

// passes is the whole engine, in order.
var passes = slices.Concat(
	[]pass{
		{method: "wrapping trimmed", onPage: dropEcho, onFrames: true},
		{method: "wrapping trimmed", onPage: dropFolder, onFrames: true},
		{method: "wrapping trimmed", onPage: dropNoise, onFrames: true},
	},
	survey,
	[]pass{
		{method: "JSON compacted", onPage: compactJSON},

		// This hides nothing, and so is tried before a gap is.
		{method: "repeated failures given once", onPage: countReports},

		// Gaps come before the other reforms, so that those work on what is left.
		{onPage: makeGaps},

		{method: "line numbers thinned out", onPage: renumber},
		{method: "hits grouped by file", onPage: groupHits},
		{method: "diff headers shortened", onPage: shortenDiffHeaders},
		{method: "changed line ends given once", onPage: pairLineEnds},
		{method: "equal lines counted", onPage: countRepeats},
		{method: "equal lines counted", onPage: countRounds},
		{method: "JSON keys given once", onPage: tabulateJSON},
		{method: "folders named once", onPage: shareFolders},
		{method: "shared text given once", onPage: shareBlame},
		{method: "shared text given once", onPage: shareEnds},

		// Pointers come last, since they compare lines with what was sent before.
		{method: "lines already seen left out", onPage: pointBack},
	},
)
