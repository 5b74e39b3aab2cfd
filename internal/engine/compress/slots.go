package compress

import (
	"math"
	"slices"
	"strings"
)

const (
	maxSlotValues = 12 // with more, a slot holds names or numbers rather than states
	maxDigits     = 20
)

// A slot is what has been seen in one value's place in a template.
type slot struct {
	hashes  [maxSlotValues]uint32
	counts  [maxSlotValues]int32
	used    int32
	others  int32 // values that found no room
	total   int32
	lengths [2*maxDigits + 1]int32 // numbers, by their signed count of digits
}

func valueOf(token string) value {
	v := value{hash: uint32(hashText(hashStart, token))}
	unsigned := strings.TrimPrefix(token, "-")
	digits := leadingDigits(unsigned)
	rest := unsigned[digits:]
	if digits > 0 && len(rest) > 2 && (rest[0] == ':' || rest[0] == '-' && digits == 4) && isDigit(rest[1]) {
		v.isTime = true
		return v
	}
	if fraction, ok := strings.CutPrefix(rest, "."); ok {
		rest = fraction[leadingDigits(fraction):]
	}
	if digits > 0 && (rest == "" || rest == "s" || rest == "ms") {
		if v.digits = int8(min(digits, maxDigits)); unsigned != token {
			v.digits = -v.digits
		}
	}
	return v
}

func (s *slot) add(v value) {
	s.total++
	s.lengths[maxDigits+int(v.digits)]++
	for i := range s.used {
		if s.hashes[i] == v.hash {
			s.counts[i]++
			return
		}
	}
	if s.used == maxSlotValues {
		s.others++
		return
	}
	s.hashes[s.used], s.counts[s.used] = v.hash, 1
	s.used++
}

// isOdd reports whether a value stands out: a rare state where a few are the
// rule, or a number of another sign or order of size than nearly all the rest.
func (s *slot) isOdd(v value) bool {
	if v.isTime {
		return false
	}
	rare := max(1, int32(math.Sqrt(float64(s.total))/2))
	var count, uncommon int32 = 0, s.others
	for i := range s.used {
		if s.hashes[i] == v.hash {
			count = s.counts[i]
		}
		if s.counts[i] <= rare {
			uncommon += s.counts[i]
		}
	}
	if count <= rare && uncommon*10 <= s.total && uncommon <= 4*rare {
		return true
	}
	if v.digits == 0 {
		return false
	}
	// The peers of a large number are those at most one digit shorter.
	from, to := maxDigits+int(v.digits)-1, len(s.lengths)
	if v.digits < 0 {
		from, to = 0, maxDigits
	}
	var peers int32
	for _, n := range s.lengths[from:to] {
		peers += n
	}
	return peers <= rare && peers*10 <= s.total && s.lengths[maxDigits]*2 < s.total
}

// countOf gives how often a value was seen, or 1 if it found no room.
func (s *slot) countOf(v value) int32 {
	if at := slices.Index(s.hashes[:s.used], v.hash); at >= 0 {
		return s.counts[at]
	}
	return 1
}

// collectSlots gathers the values of each template that is frequent on its own.
func (t *templates) collectSlots() {
	for i, id := range t.ofRow {
		if id < 0 || t.all[id].own < 10 || t.all[id].verdict == verdictPass {
			continue
		}
		values, tmpl := t.valuesOf(i), &t.all[id]
		if tmpl.slots == nil {
			tmpl.slots = make([]slot, min(len(values), 32))
		}
		for n := range min(len(values), len(tmpl.slots)) {
			tmpl.slots[n].add(values[n])
		}
	}
}

func (t *templates) hasOddValue(row int) bool {
	slots, values := t.all[t.ofRow[row]].slots, t.valuesOf(row)
	for n := range min(len(values), len(slots)) {
		if slots[n].isOdd(values[n]) {
			return true
		}
	}
	return false
}

// signature tells lines apart by everything but their times.
func (t *templates) signature(row int) uint64 {
	hash := uint64(t.ofRow[row])
	for _, v := range t.valuesOf(row) {
		if !v.isTime {
			hash = mix(hash*hashPrime + uint64(v.hash))
		}
	}
	return hash
}
