package compress

import (
	"maps"
	"slices"
)

// A template is the shape that some lines share once their values are masked.
type template struct {
	sample  string
	own     int32 // its lines
	count   int32 // those of its whole family, if it is the family's head
	names   bool  // its values are names, not numbers
	group   int32 // the template that stands for its family
	words   int32
	verdict verdict
	slots   []slot // one for each value; only for a frequent template
}

// A value is one masked token of one line.
type value struct {
	hash   uint32
	digits int8 // before the point, if the token is a number; negative for a negative one
	isTime bool
}

// templates is what mining a page's plain rows gives.
type templates struct {
	all    []template
	ofRow  []int32 // -1 for a blank row or one that is not plain
	values []value
	starts []int32 // row i's values are values[starts[i]:starts[i+1]]
}

const (
	hashStart = 14695981039346656037
	hashPrime = 1099511628211
	// A longer line is no log line; its template would only cost time.
	maxTemplateLine = 4000
)

func hashText(hash uint64, text string) uint64 {
	for i := range len(text) {
		hash = (hash ^ uint64(text[i])) * hashPrime
	}
	return hash
}

func mine(rows []row) *templates {
	t := &templates{ofRow: make([]int32, len(rows)), starts: make([]int32, len(rows)+1), values: make([]value, 0, 2*len(rows))}
	byShape := map[uint64]int32{}
	for i, r := range rows {
		t.ofRow[i] = -1
		if r.role == rolePlain && len(r.text) <= maxTemplateLine {
			if shape, words := t.read(r.text); shape != hashStart {
				id, known := byShape[shape]
				if !known {
					id = int32(len(t.all))
					byShape[shape] = id
					t.all = append(t.all, template{sample: r.text, group: id, words: words, names: words == 0 && namesSomething(r.text), verdict: judge(r.text)})
				}
				t.all[id].count++
				t.all[id].own++
				t.ofRow[i] = id
			}
		}
		t.starts[i+1] = int32(len(t.values))
	}
	t.joinAll(verdictPass)
	t.joinAll(verdictSkip)
	t.joinFamilies()
	t.collectSlots()
	return t
}

// read hashes a line's shape and appends its values.
func (t *templates) read(text string) (shape uint64, words int32) {
	shape = hashStart
	previous, lastWord := "", ""
	for kind, start, end := nextToken(text, 0); kind != tokenEnd; kind, start, end = nextToken(text, end) {
		token := text[start:end]
		switch kind {
		case tokenValue:
			t.values = append(t.values, valueOf(token))
			if token = "*"; end-start == 1 && text[start] == '0' && (outcomeStarts(text[end:]) || wordVerdict(lastWord) != verdictNone) {
				token = "0" // "0 failed" and "3 failed" must not share a verdict
			}
		case tokenWord:
			words, lastWord = words+1, token
		default:
			// A bar or a row of dots is the same shape at any length.
			if token = token[:min(len(token), 3)]; token == previous {
				continue
			}
		}
		previous = token
		shape = (hashText(shape, token) ^ ' ') * hashPrime
	}
	return shape, words
}

// namesSomething tells a path or an identifier from numbers with their units.
func namesSomething(text string) bool {
	letters := 0
	for i := 0; i < len(text) && letters < 3; i++ {
		if letters++; !isLetter(text[i]) && text[i] < 0x80 {
			letters = 0
		}
	}
	return letters == 3
}

func outcomeStarts(text string) bool {
	kind, start, end := nextToken(text, 0)
	return kind == tokenWord && wordVerdict(text[start:end]) != verdictNone
}

func (t *templates) valuesOf(row int) []value { return t.values[t.starts[row]:t.starts[row+1]] }

// groupOf gives the template that holds the count of a row's whole family.
func (t *templates) groupOf(row int) int32 {
	if id := t.ofRow[row]; id >= 0 {
		return t.root(id)
	}
	return -1
}

func (t *templates) root(id int32) int32 {
	for t.all[id].group != id {
		id = t.all[id].group
	}
	return id
}

func (t *templates) join(into, id int32) {
	if into, id = t.root(into), t.root(id); into == id {
		return
	}
	t.all[id].group = into
	t.all[into].count += t.all[id].count
}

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
