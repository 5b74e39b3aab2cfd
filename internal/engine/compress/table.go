package compress

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"everestagi.com/everest/internal/text/jsonspan"
)

// minRecords is the length from which a list is data to be sampled. A shorter one
// is usually there to be read.
func (p *page) minRecords() int {
	if p.job.Lossless {
		return math.MaxInt
	} else if p.job.gentle {
		return 500
	}
	return 60
}

// A table is a list of JSON records, and the ones among them that must be shown.
type table struct {
	keep    []bool
	columns map[uint64]*column // by the hash of their path
	order   []*column
	cells   []cell
	starts  []int32 // record i's cells are cells[starts[i]:starts[i+1]]
}

type column struct {
	slot
	name   string
	states map[uint32]string // the text of each of the slot's values
}

type cell struct {
	column *column
	value  value
	prose  uint64 // the shape of its words, if it has several
	failed bool
}

const maxColumns = 200

// newTable keeps the first and last records, those of a rare shape or with an odd
// value, the first with each state, failures, and those that the focus names.
func newTable(count int, record func(int) []byte, wanted *focus) *table {
	t := &table{keep: make([]bool, count), columns: map[uint64]*column{}, starts: make([]int32, count+1)}
	shapes, shapeCounts := make([]uint64, count), map[uint64]int{}
	for i := range count {
		data := record(i)
		s := jsonspan.NewScanner(data)
		shapes[i] = t.read(s, data, hashStart, nil)
		shapeCounts[shapes[i]]++
		t.starts[i+1] = int32(len(t.cells))
		t.keep[i] = s.Finish() != nil || i < 2 || i == count-1 || containsAny(string(data), wanted.terms)
	}
	proseCounts := map[uint64]int{}
	for _, c := range t.cells {
		proseCounts[c.prose]++
	}
	rare, shown := max(2, int(math.Sqrt(float64(count))/2)), map[uint64]bool{}
	isFirst := func(key uint64) bool {
		was := shown[key]
		shown[key] = true
		return !was
	}
	for i := range count {
		t.keep[i] = isFirst(shapes[i]) || t.keep[i] || shapeCounts[shapes[i]] <= rare
		for _, c := range t.cells[t.starts[i]:t.starts[i+1]] {
			isNewState := c.column.others == 0 && isFirst(hashText(uint64(c.value.hash), c.column.name))
			isNewText := c.prose != 0 && c.column.others > 0 && isFirst(c.prose)
			t.keep[i] = t.keep[i] || isNewState || isNewText || c.column.isOdd(c.value) || c.failed && c.column.countOf(c.value)*4 < int32(count)
		}
	}
	return t
}

// read takes in one value, and gives the hash of its shape: its keys and their types.
func (t *table) read(s *jsonspan.Scanner, data []byte, path uint64, key []byte) (shape uint64) {
	switch s.Peek() {
	case '{':
		s.Object(func(key []byte) { shape += mix(t.read(s, data, hashText(path*hashPrime, string(key)), key)) })
		return shape + path
	case '[':
		s.Array(func() { shape = t.read(s, data, path+1, key) })
		return shape + path
	}
	raw := string(s.Value().In(data))
	if raw == "" {
		return 0
	}
	col := t.columns[path]
	if col == nil && len(t.columns) < maxColumns {
		col = &column{name: string(key), states: map[uint32]string{}}
		t.columns[path], t.order = col, append(t.order, col)
	} else if col == nil {
		return mix(path)
	}
	c, kind := cell{column: col, value: valueOf(raw)}, raw[0]
	switch {
	case kind == '"' && len(raw) > 12 && valueOf(raw[1:]).isTime:
		c.value.isTime = true
	case kind == '"':
		// The pattern of a string's characters is part of the shape: it shows an empty one, or stray spaces.
		if c.failed = mentionsFailure(raw[:min(len(raw), 200)]); len(raw) == 2 || raw[1] == ' ' || raw[len(raw)-2] == ' ' {
			kind = ' '
		}
		if strings.Count(raw, " ") > 1 {
			c.prose, _ = new(templates).read(raw)
		}
	case kind == 't':
		kind = 'f'
	case kind != 'f' && kind != 'n':
		kind = '0'
	}
	if col.add(c.value); col.others == 0 {
		col.states[c.value.hash] = raw
	}
	t.cells = append(t.cells, c)
	return mix(path + uint64(kind))
}

// describe says what the records from:to have in common.
func (t *table) describe(from, to int) string {
	const maxFacts, maxStates = 5, 4
	states := map[*column][]string{}
	for _, c := range t.cells[t.starts[from]:t.starts[to]] {
		if c.column.others == 0 && !slices.Contains(states[c.column], c.column.states[c.value.hash]) {
			states[c.column] = append(states[c.column], c.column.states[c.value.hash])
		}
	}
	var facts []string
	for _, col := range t.order {
		if text := strings.Join(states[col], " or "); text != "" && col.name != "" && len(states[col]) <= maxStates && len(text) < 60 && len(facts) < maxFacts {
			facts = append(facts, col.name+" "+text)
		}
	}
	note := fmt.Sprintf("%s like those shown", plural(to-from, "more item"))
	if len(facts) > 0 {
		note += ", with " + strings.Join(facts, "; ")
	}
	return note
}
