package jsonspan

// This file finds the end of a string that has escapes. Tool output has one every few dozen bytes, and a loop
// that stopped at each would spend its time on mispredicted branches. A state machine needs none.

// Each state is a position in a word of transitions, so a step is one look-up and one shift.
const (
	inText = 6 * iota
	afterBackslash
	beforeHex1
	beforeHex2
	beforeHex3
	beforeHex4
	closed // this state and the next are never left
	broken

	stateMask = 63
)

// transitions has, for each byte, the state that follows each state.
var transitions = func() (table [256]uint64) {
	for c := range table {
		for state := uint64(inText); state <= broken; state += 6 {
			table[c] |= nextState(state, byte(c)) << state
		}
	}
	return table
}()

func nextState(state uint64, c byte) uint64 {
	isHex := '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'f'
	switch {
	case state >= closed:
		return state
	case state == inText && c == '"':
		return closed
	case state == inText && c == '\\':
		return afterBackslash
	case state == afterBackslash && c == 'u':
		return beforeHex1
	case state == inText && c >= ' ', state == afterBackslash && unescaped[c] != 0, state == beforeHex4 && isHex:
		return inText
	case state >= beforeHex1 && isHex:
		return state + 6
	}
	return broken
}

// endOfString gives the offset after the closing quote, from an offset in a string's text. It gives -1 if the string is not valid.
func endOfString(data []byte, at int) int {
	const stride = 16
	state := uint64(inText)
	for ; at+stride <= len(data); at += stride {
		next := state
		chunk := (*[stride]byte)(data[at:])
		for i := 0; i < stride; i += 4 {
			next = transitions[chunk[i]] >> (next & stateMask)
			next = transitions[chunk[i+1]] >> (next & stateMask)
			next = transitions[chunk[i+2]] >> (next & stateMask)
			next = transitions[chunk[i+3]] >> (next & stateMask)
		}
		if next&stateMask >= closed {
			break
		}
		state = next
	}
	for ; at < len(data) && state&stateMask < closed; at++ {
		state = transitions[data[at]] >> (state & stateMask)
	}
	if state&stateMask != closed {
		return -1
	}
	return at
}
