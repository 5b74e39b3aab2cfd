package check

import (
	"errors"
	"fmt"
	"slices"

	"everestagi.com/everest/internal/engine/notice"
)

// Blocks is a reform for equal blocks of lines in a row, such as the tracebacks of tests that fail for one cause.
// It gives the first block whole, and of the others only the lines that change. It drops nothing.
type Blocks struct {
	Span
	// Changing has an entry for each line of a block.
	Changing []bool
}

func (b Blocks) prove(s *Sheet, before []Line) error {
	size := len(b.Changing)
	if !slices.Contains(b.Changing, false) || len(before)%size != 0 || len(before) < 2*size {
		return errors.New("some lines are no whole number of like blocks")
	}
	if err := haveRoles(before, Plain, Diagnostic); err != nil {
		return err
	}
	var changed []Line
	for i := size; i < len(before); i++ {
		switch {
		case b.Changing[i%size]:
			changed = append(changed, before[i])
		case before[i].text != before[i%size].text || before[i].MustKeep():
			return fmt.Errorf("line %d is no mere repeat of the first block's", before[i].first)
		}
	}
	repeats := len(before)/size - 1
	start := len(s.out)
	s.emit(before[:size]...)
	s.emit(noteFor(before[size:], notice.Blocks(size, repeats, len(changed)/repeats)))
	if len(changed) > 0 {
		s.emit(changed...)
		s.emit(noteFor(before[len(before)-1:], notice.EndOfBlocks))
	}
	s.seal(start)
	// The changed lines can be told only by the first block's, so not even a pointer may stand for either.
	for i := start; i < len(s.out) && len(changed) > 0; i++ {
		s.out[i].Keep()
	}
	return nil
}
