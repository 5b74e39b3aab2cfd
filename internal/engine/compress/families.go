package compress

import (
	"maps"
	"slices"
)

// joinAll makes one family of the tests with one outcome, since their names are free text.
func (t *templates) joinAll(outcome verdict) {
	first := int32(-1)
	for id := range int32(len(t.all)) {
		if t.all[id].verdict != outcome {
			continue
		}
		if first < 0 {
			first = id
		} else {
			t.join(first, id)
		}
	}
}

const (
	minFamily     = 6 // different words in one place before that place counts as a value
	maxFamilySize = 24
)

// joinFamilies joins templates that differ in one word, such as a package's
// name, and then those families that differ in one more.
func (t *templates) joinFamilies() {
	// A shape's hash is the sum of its terms, so leaving one out is a subtraction.
	type shape struct {
		id    int32
		sum   uint64
		terms []uint64 // one for each word that is not yet a wildcard
	}
	var shapes []shape
	var terms []uint64
	for id, tmpl := range t.all {
		if tmpl.verdict != verdictNone || tmpl.words < 2 || tmpl.words > maxFamilySize {
			continue
		}
		s, first, position := shape{id: int32(id)}, len(terms), uint64(0)
		for kind, start, end := nextToken(tmpl.sample, 0); kind != tokenEnd; kind, start, end = nextToken(tmpl.sample, end) {
			token := tmpl.sample[start:end]
			position++
			if kind == tokenValue {
				token = "*"
			}
			term := mix(hashText(hashStart+position, token))
			if s.sum += term; kind == tokenWord {
				// With the word taken out, the place looks like any value.
				terms = append(terms, term-mix(hashText(hashStart+position, "*")))
			}
		}
		s.terms = terms[first:len(terms):len(terms)]
		shapes = append(shapes, s)
	}
	for round := 0; round < 3 && len(shapes) >= minFamily; round++ {
		sizes := make(map[uint64]int32, len(terms))
		bySum := make(map[uint64]int32, len(shapes))
		for _, s := range shapes {
			bySum[s.sum] = s.id
			for _, term := range s.terms {
				sizes[s.sum-term]++
			}
		}
		families := map[uint64][]int{}
		for n, s := range shapes {
			best, bestSize := -1, int32(minFamily-1)
			for at, term := range s.terms {
				if size := sizes[s.sum-term]; size > bestSize && len(s.terms) > 1 {
					best, bestSize = at, size
				}
			}
			if best >= 0 {
				s.terms[0], s.terms[best] = s.terms[best], s.terms[0]
				families[s.sum-s.terms[0]] = append(families[s.sum-s.terms[0]], n)
			}
		}
		var joined []shape
		for _, sum := range slices.Sorted(maps.Keys(families)) {
			members := families[sum]
			ids := make([]int32, len(members))
			for i, n := range members {
				ids[i] = shapes[n].id
			}
			if head := t.joinPeers(ids); head >= 0 {
				// Names with a hyphen were values from the start, and belong with the plain ones.
				if twin, ok := bySum[sum]; ok && t.all[twin].group == twin {
					t.join(ids[head], twin)
				}
				joined = append(joined, shape{ids[head], sum, shapes[members[head]].terms[1:]})
			}
		}
		slices.SortFunc(joined, func(a, b shape) int { return int(a.id - b.id) })
		shapes = joined
	}
}

func mix(hash uint64) uint64 {
	hash = (hash ^ hash>>32) * 0x9e3779b97f4a7c15
	return hash ^ hash>>29
}

// joinPeers joins the templates that are about as common as each other. A word
// that is rare where the others are common is news, and stays apart.
func (t *templates) joinPeers(ids []int32) (head int) {
	counts := make([]int32, len(ids))
	total := int32(0)
	for i, id := range ids {
		counts[i] = t.all[id].count
		total += counts[i]
	}
	sorted := slices.Sorted(slices.Values(counts))
	if len(ids) < minFamily || sorted[len(sorted)-1] > total/2 {
		return -1
	}
	head = -1
	for i, id := range ids {
		switch {
		case counts[i]*4 < sorted[len(sorted)/2]:
		case head < 0:
			head = i
		default:
			t.join(ids[head], id)
		}
	}
	return head
}
