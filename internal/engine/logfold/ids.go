package logfold

// This file is for ids, which are too many to list, but tie a log's lines together.

// showOddIDs shows the few rows whose id comes more or less often in the log than nearly all the others of its column:
// the job that started and never finished, the order that was charged twice, the request that an error names later.
func (l *Log) showOddIDs(s *shape) {
	for _, c := range s.columns {
		if !l.holdsIDs(s, c) || c.listsAll() || len(c.counts)*2 < len(s.rows) {
			continue
		}
		mentions := l.mentions()
		mentionsOf := func(row int32) int { return mentions[l.fieldAt(row, c.index).hash] }
		usual := mentionsOf(s.rows[len(s.rows)/2])
		if other := mentionsOf(s.rows[len(s.rows)/3]); other == mentionsOf(s.rows[len(s.rows)*2/3]) {
			usual = other
		}
		var odd []int32
		for _, row := range s.rows {
			if mentionsOf(row) != usual {
				odd = append(odd, row)
			}
		}
		if len(odd) <= maxOdd && len(odd)*rareRow <= len(s.rows) {
			for _, row := range odd {
				l.show(int(row))
			}
		}
	}
}

// listIDs has the note give every id of a shape whose lines are each a finding.
func (l *Log) listIDs(s *shape) {
	for at, c := range s.columns {
		if l.holdsIDs(s, c) && l.fieldAt(s.rows[0], c.index).form == formOfID && len(c.counts) <= maxNames {
			s.columns[at].minListed = 1
		}
	}
}

func (l *Log) holdsIDs(s *shape, c column) bool {
	last := l.fieldAt(s.rows[len(s.rows)-1], c.index)
	return mayBeID(last) && (!c.isMeasure || last.class == digits) && c.counts != nil
}

func mayBeID(f field) bool {
	const minLength = 4 // shorter numbers meet by chance
	return f.class&digits != 0 && f.class&clock == 0 && f.end-f.start >= minLength
}

// countMentions counts, by their hashes, the fields that may be ids.
func (l *Log) countMentions() map[uint32]int {
	mentions := map[uint32]int{}
	for _, f := range l.fields {
		if mayBeID(f) {
			mentions[f.hash]++
		}
	}
	return mentions
}
