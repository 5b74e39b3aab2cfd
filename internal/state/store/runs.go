package store

import (
	"cmp"
	"database/sql"
	"encoding/json"
	"errors"
	"slices"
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
func (s *Store) Run(id string) (Run, error) {
	runs, err := selectAll(s, scanRun, selectRuns+`WHERE id = ?`, id)
	if len(runs) == 0 {
		return Run{}, cmp.Or(err, ErrNotFound)
	}
	return runs[0], err
}

// A Pick chooses one run, or else the runs of the project that holds a folder. With none there, or with neither field, it chooses all.
type Pick struct{ Run, Folder string }

// projectsOf gives the folders of the chosen project's runs as a JSON list, or "" if the Pick names no project that has any.
func (s *Store) projectsOf(pick Pick) (string, error) {
	if pick.Run != "" || pick.Folder == "" {
		return "", nil
	}
	folders, err := selectAll(s, scanOne[string], `SELECT DISTINCT project FROM runs WHERE `+hasFigures)
	root := projectRoot(pick.Folder)
	folders = slices.DeleteFunc(folders, func(folder string) bool { return projectRoot(folder) != root })
	if err != nil || len(folders) == 0 {
		return "", err
	}
	list, err := json.Marshal(folders)
	return string(list), err
}

// hasFigures is SQL for a run that reached a model, or in which a hook shortened a result.
const hasFigures = `EXISTS (SELECT 1 FROM ledger WHERE run = id AND line IN ('` + LineUsage + `', '` + LineUnmetered + `', '` + LineHook + `'))`

// LatestRuns gives those of the chosen runs that have figures, the newest first. It creates no store.
func (s *Store) LatestRuns(pick Pick, limit int) ([]Run, error) {
	if !s.Exists() {
		return nil, nil
	}
	projects, err := s.projectsOf(pick)
	if err != nil {
		return nil, err
	}
	if pick.Run != "" {
		return selectAll(s, scanRun, selectRuns+`WHERE id = ?`, pick.Run)
	}
	return selectAll(s, scanRun, selectRuns+`WHERE (?1 = '' OR project IN (SELECT value FROM json_each(nullif(?1, '')))) AND `+hasFigures+`
		ORDER BY active DESC LIMIT ?2`, projects, limit)
}

// RunsStartingWith gives a few ids.
func (s *Store) RunsStartingWith(prefix string) ([]string, error) {
	if !s.Exists() {
		return nil, nil
	}
	return selectAll(s, scanOne[string], `SELECT id FROM runs WHERE id >= ?1 AND substr(id, 1, length(?1)) = ?1 ORDER BY id LIMIT 3`, prefix)
}

// FirstUse gives the time of the ledger's first entry, or the zero time.
func (s *Store) FirstUse() (time.Time, error) {
	if !s.Exists() {
		return time.Time{}, nil
	}
	slots, err := selectAll(s, scanOne[int64], `SELECT slot FROM ledger ORDER BY slot LIMIT 1`)
	if len(slots) == 0 {
		return time.Time{}, err
	}
	return time.Unix(slots[0]*slotSeconds, 0), err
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
