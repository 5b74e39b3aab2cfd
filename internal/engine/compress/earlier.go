package compress

import (
	"hash/maphash"
	"slices"

	"everestagi.com/everest/internal/engine/check"
	"everestagi.com/everest/internal/engine/notice"
)

// An index holds the earlier results of one subject, by what follows each pair of their lines.
type index struct {
	results []earlierResult // newest first
	// pairs has the newest result in which a line follows two others, and triples where a given line does.
	pairs   map[uint64]int32
	triples map[uint64]place
}

type earlierResult struct {
	*check.Shown
	subject                         check.Subject
	sameCommand, sameStem, sameFile bool
}

type place struct{ result, line int32 }

// indexEarlier gives nil if nothing that was sent has the subject.
func indexEarlier(subject check.Subject, diffed []diffedFile, earlier []Sent) *index {
	const maxResults, maxLines = 24, 20_000
	var results []earlierResult
	lines := 0
	for _, sent := range slices.Backward(earlier) {
		patched := sent.Subject.Written && slices.ContainsFunc(diffed, func(file diffedFile) bool { return sent.Subject.HasFile(file.name) })
		if !patched && !subject.Overlaps(sent.Subject) {
			continue
		}
		result := earlierResult{
			Shown: check.ReadShown(sent.ID, sent.Subject, sent.Texts), subject: sent.Subject, sameCommand: subject.SharesCommand(sent.Subject),
			sameStem: subject.SharedStem(sent.Subject) != "", sameFile: len(subject.SharedFiles(sent.Subject)) > 0,
		}
		results = append(results, result)
		lines += len(result.Lines())
		if len(results) == maxResults || lines > maxLines {
			break
		}
	}
	if len(results) == 0 {
		return nil
	}
	x := &index{results: results, pairs: make(map[uint64]int32, lines), triples: make(map[uint64]place, lines)}
	for result, shown := range slices.Backward(results) {
		x.add(int32(result), shown.Lines())
	}
	return x
}

func (x *index) add(result int32, lines []check.ShownLine) {
	for i := len(lines) - 1; i >= check.Lead; i-- {
		// A pointer says that an older result's lines follow, so that one still counts as the last shown.
		if notice.IsPointer(lines[i].Text) {
			continue
		}
		pair := hashOf(lines[i-2].Text, lines[i-1].Text)
		x.pairs[pair] = result
		x.triples[extendHash(pair, lines[i].Text)] = place{result, int32(i)}
	}
}

// latest finds where three lines were last shown. The place is that of the third.
func (x *index) latest(first, second, third string) (found place, ok bool) {
	found, ok = x.triples[extendHash(hashOf(first, second), third)]
	if !ok {
		return found, false
	}
	lines := x.results[found.result].Lines()
	return found, lines[found.line-2].Text == first && lines[found.line-1].Text == second
}

// changedSince reports whether a newer result shows another line after the same two. The older one is then not what was last shown.
func (x *index) changedSince(result int32, first, second, third string) bool {
	if result == 0 || !isTelling(first) && !isTelling(second) {
		return false
	}
	pair := hashOf(first, second)
	return x.pairs[pair] < x.triples[extendHash(pair, third)].result
}

var lineSeed = maphash.MakeSeed()

func hashOf(first, second string) uint64 { return extendHash(maphash.String(lineSeed, first), second) }

func extendHash(hash uint64, line string) uint64 {
	const prime = 1099511628211
	return hash*prime + maphash.String(lineSeed, line)
}
