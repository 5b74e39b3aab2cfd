package remote

import (
	"fmt"
	"sync"
	"time"
)

// Failures add to a score, and the compressor pauses when that reaches pauseAt.
// A bad answer counts for less, since it shows that the service is alive.
const (
	serviceFailure = 4
	badAnswer      = 1
	pauseAt        = 12

	firstPause, longestPause = time.Minute, 15 * time.Minute
)

// A breaker pauses the compressor after repeated failures, so that a dead service does not slow each turn.
type breaker struct {
	now func() time.Time

	mu    sync.Mutex
	score int
	pause time.Duration
	until time.Time
	cause error
}

func (b *breaker) paused() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.now().Before(b.until) {
		return fmt.Errorf("the compressor is paused until %s, since %w", b.until.Format("15:04:05"), b.cause)
	}
	return nil
}

// failed counts a failure. Only a success resets the score, so if the first try
// after a pause fails, the next pause starts at once and is twice as long.
func (b *breaker) failed(cause error, weight int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.score += weight
	if b.score >= pauseAt && !b.now().Before(b.until) {
		b.pause = min(max(2*b.pause, firstPause), longestPause)
		b.until = b.now().Add(b.pause)
		b.cause = cause
	}
}

// holdOff honours a Retry-After that outlasts the request.
func (b *breaker) holdOff(cause error, wait time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if until := b.now().Add(min(wait, time.Hour)); until.After(b.until) {
		b.until, b.cause = until, cause
	}
}

func (b *breaker) succeeded() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.score, b.pause = 0, 0
}
