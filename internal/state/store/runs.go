package store

import (
	"database/sql"
	"errors"
	"syscall"
	"time"
)

// A Run is one launch of an agent, or one conversation through the standing proxy.
type Run struct {
	ID       string     `json:"id"`
	Agent    string     `json:"agent"`
	Project  string     `json:"project"`
	PID      int        `json:"pid,omitempty"` // of the launcher; 0 for the standing proxy
	Started  time.Time  `json:"started_at"`
	Active   time.Time  `json:"updated_at"`
	Ended    *time.Time `json:"finished_at"`
	ExitCode *int       `json:"exit_code"`
}

const selectRuns = `SELECT id, agent, project, pid, started, active, ended, exit_code FROM runs `

func scanRun(rows *sql.Rows) (r Run, err error) {
	var started, active int64
	var ended *int64
	err = rows.Scan(&r.ID, &r.Agent, &r.Project, &r.PID, &started, &active, &ended, &r.ExitCode)
	r.Started, r.Active = time.UnixMilli(started), time.UnixMilli(active)
	if ended != nil {
		r.Ended = new(time.UnixMilli(*ended))
	}
	return r, err
}

// LatestRun gives the last run that reached a model.
func (s *Store) LatestRun() (Run, error) {
	runs, err := selectAll(s, scanRun, selectRuns+
		`WHERE EXISTS (SELECT 1 FROM ledger WHERE run = id AND line IN ('usage', 'unmetered')) ORDER BY active DESC LIMIT 1`)
	if err == nil && len(runs) == 0 {
		err = ErrNotFound
	}
	if err != nil {
		return Run{}, err
	}
	return runs[0], nil
}

// Running lists the launched agents that are still alive.
func (s *Store) Running() ([]Run, error) {
	// A launcher that was killed leaves its row open, and its pid is reused in time.
	weekAgo := time.Now().AddDate(0, 0, -7).UnixMilli()
	runs, err := selectAll(s, scanRun, selectRuns+`WHERE active > ? AND ended IS NULL AND pid > 0 ORDER BY started`, weekAgo)
	alive := []Run{}
	for _, run := range runs {
		if !errors.Is(syscall.Kill(run.PID, 0), syscall.ESRCH) {
			alive = append(alive, run)
		}
	}
	return alive, err
}

// RunsSince lists the runs that made a request, or ended, after a time.
func (s *Store) RunsSince(since time.Time) ([]Run, error) {
	return selectAll(s, scanRun, selectRuns+`WHERE active > ?1 OR ended > ?1 ORDER BY active`, since.UnixMilli())
}
