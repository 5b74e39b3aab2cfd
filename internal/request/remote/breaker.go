package remote

import (
	"fmt"
	"sync"
	"time"
)

// What each failure counts towards a pause. A bad answer shows that the service is alive.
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

// failed pauses again at once if the first try after a pause fails, and for longer.
func (b *breaker) failed(cause error, weight int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.score += weight; b.score >= pauseAt && !b.now().Before(b.until) {
		b.pause = min(max(2*b.pause, firstPause), longestPause)
		b.until, b.cause = b.now().Add(b.pause), cause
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
