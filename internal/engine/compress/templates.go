package compress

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
