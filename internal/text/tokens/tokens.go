// Package tokens counts o200k_base tokens exactly. The vocabulary loads on first
// use, which takes tens of milliseconds: keep it off a request's path.
package tokens

import (
	"hash/maphash"
	"sync/atomic"
)

// An unbroken run, such as millions of empty lines, is counted in stretches of this many bytes.
// That bounds the memory, and may add one token for each stretch.
const maxPiece = 64 << 10

// Count gives the number of tokens in text.
func Count(text string) int {
	m := merger{vocabulary: o200k()}
	count := 0
	for text != "" {
		size := firstPiece(text)
		count += m.countOrRecall(text[:size])
		text = text[size:]
	}
	return count
}

// recent holds the counts of the latest pieces, each in the low byte of the piece's hash. Source and logs use the same few thousand again and again.
var recent [1 << 15]atomic.Uint64

func (m *merger) countOrRecall(piece string) int {
	const countBits = 0xff
	if len(piece) == 1 || len(piece) > countBits {
		return m.countInStretches(piece)
	}
	hash := maphash.String(m.seed, piece)
	slot := &recent[hash%uint64(len(recent))]
	if known := slot.Load(); known&^countBits == hash&^countBits {
		return int(known & countBits)
	}
	count := m.count(piece)
	slot.Store(hash&^countBits | uint64(count))
	return count
}

func (m *merger) countInStretches(piece string) (count int) {
	previous, previousCount := "", 0
	for piece != "" {
		stretch := piece[:min(len(piece), maxPiece)]
		if stretch != previous {
			previous, previousCount = stretch, m.count(stretch)
		}
		count += previousCount
		piece = piece[len(stretch):]
	}
	return count
}

// A merger runs byte-pair merges over one piece. It keeps the candidates in a
// heap, since scanning for the best is quadratic on a long unbroken run.
type merger struct {
	*vocabulary
	parts []part   // by starting byte
	heap  []uint64 // rank<<32 | starting byte, so the leftmost of equal pairs wins
}

type part struct {
	previous, next int32
	pairRank       int32 // of this part joined with the next
}

func (m *merger) count(piece string) int {
	if len(piece) == 1 || m.rank(piece) != noRank {
		return 1
	}
	size := int32(len(piece))
	m.parts, m.heap = m.parts[:0], m.heap[:0]
	for i := range size {
		m.parts = append(m.parts, part{previous: i - 1, next: i + 1})
	}
	for i := range size {
		m.offer(piece, i)
	}
	count := len(piece)
	for len(m.heap) > 0 {
		best := m.pop()
		at := int32(best & 0xffffffff)
		left := &m.parts[at]
		if left.pairRank != int32(best>>32) {
			continue // a neighbour merged first
		}
		right := &m.parts[left.next]
		right.pairRank = noRank
		left.next = right.next
		if left.next < size {
			m.parts[left.next].previous = at
		}
		count--
		m.offer(piece, at)
		if left.previous >= 0 {
			m.offer(piece, left.previous)
		}
	}
	return count
}

func (m *merger) offer(piece string, at int32) {
	p := &m.parts[at]
	p.pairRank = noRank
	if int(p.next) < len(piece) {
		p.pairRank = m.rank(piece[at:m.parts[p.next].next])
	}
	if p.pairRank == noRank {
		return
	}
	m.heap = append(m.heap, uint64(p.pairRank)<<32|uint64(at))
	for i := len(m.heap) - 1; i > 0 && m.heap[i] < m.heap[(i-1)/2]; i = (i - 1) / 2 {
		m.heap[i], m.heap[(i-1)/2] = m.heap[(i-1)/2], m.heap[i]
	}
}

func (m *merger) pop() uint64 {
	top := m.heap[0]
	last := len(m.heap) - 1
	m.heap[0] = m.heap[last]
	m.heap = m.heap[:last]
	for i := 0; ; {
		child := 2*i + 1
		if child+1 < last && m.heap[child+1] < m.heap[child] {
			child++
		}
		if child >= last || m.heap[i] <= m.heap[child] {
			return top
		}
		m.heap[i], m.heap[child] = m.heap[child], m.heap[i]
		i = child
	}
}
