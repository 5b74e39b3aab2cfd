package store

import (
	"database/sql"
	"errors"
	"strings"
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

// A Filter chooses runs by who made them and where. Its zero value chooses all.
type Filter struct {
	Agent string `json:"agent,omitempty"`
	// Project is a folder, which stands for those below it too.
	Project string `json:"project,omitempty"`
}

// Chooses reports whether the filter lets through what an agent did in a project.
func (f Filter) Chooses(agent, project string) bool {
	inProject := f.Project == "" || strings.HasPrefix(project+"/", f.folder())
	return inProject && (f.Agent == "" || f.Agent == agent)
}

func (f Filter) folder() string { return strings.TrimSuffix(f.Project, "/") + "/" }

// Run gives the run with an id.
func (s *Store) Run(id string) (Run, error) { return s.oneRun(`WHERE id = ?`, id) }

// LatestRun gives the last run that reached a model, or in which a hook shortened a result. It creates no store.
func (s *Store) LatestRun() (Run, error) {
	if !s.Exists() {
		return Run{}, ErrNotFound
	}
	return s.oneRun(`WHERE EXISTS (SELECT 1 FROM ledger WHERE run = id AND line IN (?, ?, ?)) ORDER BY active DESC LIMIT 1`,
		LineUsage, LineUnmetered, LineHook)
}

func (s *Store) oneRun(condition string, args ...any) (Run, error) {
	runs, err := selectAll(s, scanRun, selectRuns+condition, args...)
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
