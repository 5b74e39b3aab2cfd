package store

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"everestagi.com/everest/internal/text/excerpt"
)

// ErrNoWords is returned for a query with no letter or digit in it.
var ErrNoWords = errors.New("the query needs a word or a number")

// A Query asks for the fragments of originals that best match some words.
type Query struct {
	Text string
	// Project is a folder, which stands for the repository that holds it. With none, every original is searched.
	Project string
	// Run adds that run's originals, whatever its project.
	Run   string
	Limit int
	// Patience limits the time spent on indexing, newest first. With none, everything is indexed.
	Patience time.Duration
}

// A Hit is a matching line with its neighbours.
type Hit struct {
	ID      string `json:"id"`
	Line    int    `json:"line"`
	Command string `json:"command,omitempty"` // that printed the original; empty for text that an agent stored
	// Fragment holds numbered lines, as grep prints them with context.
	Fragment string `json:"fragment"`
}

// Found is the answer to a Query.
type Found struct {
	Hits      []Hit `json:"hits"`
	Searched  int   `json:"originals_searched"`
	Unindexed int   `json:"-"` // originals that were left out because Patience ran out
}

// Search ranks fragments by BM25. Those with every word come before those with some.
func (s *Store) Search(ctx context.Context, q Query) (Found, error) {
	found := Found{Hits: []Hit{}}
	terms := excerpt.Terms(q.Text)
	if len(terms) == 0 {
		return found, ErrNoWords
	}
	ids, commands, err := s.originalsOf(ctx, q)
	if err != nil || len(ids) == 0 {
		return found, err
	}
	var deadline time.Time
	if q.Patience > 0 {
		deadline = time.Now().Add(q.Patience)
	}
	err = s.withIndex(ctx, func(x index) (err error) {
		found.Unindexed, err = x.add(ctx, ids, deadline)
		if err != nil {
			return err
		}
		found.Hits, err = x.best(ctx, terms, ids, q.Limit)
		return err
	})
	found.Searched = len(ids) - found.Unindexed
	for i, hit := range found.Hits {
		found.Hits[i].Command = commands[hit.ID]
	}
	return found, err
}

// originalsOf lists the originals that a query covers, newest first, with their commands.
func (s *Store) originalsOf(ctx context.Context, q Query) (ids []string, commands map[string]string, err error) {
	if !s.Exists() {
		return nil, nil, nil
	}
	type owner struct{ id, project, run, command string }
	owners, err := selectAll(s, func(rows *sql.Rows) (o owner, err error) {
		err = rows.Scan(&o.id, &o.project, &o.run, &o.command)
		return o, err
	}, `SELECT lower(hex(substr(key, 1, 6))), `+projectOfDecision+`, run, coalesce(`+detail("command")+`, '')
		FROM decisions LEFT JOIN runs ON runs.id = run WHERE parts IS NOT NULL
		UNION ALL SELECT id, project, '', '' FROM filings`)
	if err != nil {
		return nil, nil, err
	}
	wanted := projectRoot(q.Project)
	roots := map[string]string{}
	commands = map[string]string{}
	for _, o := range owners {
		if _, known := roots[o.project]; !known {
			roots[o.project] = projectRoot(o.project)
		}
		if q.Project == "" || roots[o.project] == wanted || q.Run != "" && o.run == q.Run {
			commands[o.id] = cmp.Or(commands[o.id], o.command)
		}
	}
	files, err := s.originals(ctx)
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, file := range files {
		if _, covered := commands[file.Name()]; covered && file.Size() > 0 {
			ids = append(ids, file.Name())
		}
	}
	return ids, commands, err
}

func jsonList[T any](items []T) string {
	data, _ := json.Marshal(items) // ids and numbers always encode
	return string(data)
}

// matchExpression quotes each term, so that nothing in a query is FTS5 syntax.
func matchExpression(terms []string, operator string) string {
	quote := func(text string) string { return `"` + strings.ReplaceAll(text, `"`, `""`) + `"` }
	var phrases []string
	for _, term := range terms {
		phrase := quote(term)
		if last := term[len(term)-1]; len(term) > 2 && (last < '0' || last > '9') {
			phrase += "*" // "fail" finds "failed", but 40 does not find 404
		}
		if parts := excerpt.WordParts(term); parts != "" {
			phrase = "(" + phrase + " OR " + quote(parts) + ")"
		}
		phrases = append(phrases, phrase)
	}
	return strings.Join(phrases, operator)
}

func (x index) best(ctx context.Context, terms, ids []string, limit int) ([]Hit, error) {
	hits := []Hit{}
	seen := map[string]bool{}
	for _, match := range slices.Compact([]string{matchExpression(terms, " AND "), matchExpression(terms, " OR ")}) {
		if len(hits) == limit {
			break
		}
		// More rows than hits, since a log that was printed twice repeats its fragments.
		rows, err := x.QueryContext(ctx, `SELECT id, line, start, size FROM words CROSS JOIN fragments ON n = words.rowid
			WHERE words MATCH ? AND id IN (SELECT value FROM json_each(?)) ORDER BY bm25(words), n LIMIT ?`, match, jsonList(ids), 10*limit)
		if err != nil {
			return nil, err
		}
		for len(hits) < limit && rows.Next() {
			var hit Hit
			var fragment excerpt.Fragment
			var size int
			if err := rows.Scan(&hit.ID, &fragment.Line, &fragment.Start, &size); err != nil {
				return nil, errors.Join(err, rows.Close())
			}
			fragment.Text = x.store.partOf(hit.ID, fragment.Start, size)
			if fragment.Text != "" && !seen[fragment.Text] {
				seen[fragment.Text] = true
				hit.Line, hit.Fragment = fragment.Around(terms)
				hits = append(hits, hit)
			}
		}
		if err := errors.Join(rows.Err(), rows.Close()); err != nil {
			return nil, err
		}
	}
	return hits, nil
}

// partOf reads part of an original, or nothing if it has just gone.
func (s *Store) partOf(id string, start, size int) string {
	file, err := os.Open(s.OriginalPath(id))
	if err != nil {
		return ""
	}
	defer file.Close()
	data, _ := io.ReadAll(io.NewSectionReader(file, int64(start), int64(size)))
	return string(data)
}
