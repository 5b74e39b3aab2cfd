package store

import "time"

// RunsSince lists the runs that made a request, or ended, after a time.
func (s *Store) RunsSince(since time.Time) ([]Run, error) {
	return selectAll(s, scanRun, selectRuns+`WHERE active > ?1 OR ended > ?1 ORDER BY active`, since.UnixMilli())
}
