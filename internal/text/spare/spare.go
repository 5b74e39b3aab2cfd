// Package spare keeps large buffers for use again. Each request repeats the whole
// history, so its body and the rewritten copy would be most of a proxy's garbage.
package spare

import "sync"

var buffers sync.Pool

// Take gives a buffer of a size, with anything in it.
func Take(size int) []byte {
	if buffer, found := buffers.Get().(*[]byte); found && cap(*buffer) >= size {
		return (*buffer)[:size]
	}
	// The next request will be a little longer.
	const maxSlack = 128 << 10
	return make([]byte, size, size+min(size/4, maxSlack))
}

// Return takes a buffer that nothing reads any more.
func Return(buffer []byte) {
	const maxKept = 4 << 20
	if cap(buffer) <= maxKept {
		buffers.Put(&buffer)
	}
}
