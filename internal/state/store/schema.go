package store

import (
	"database/sql"
	"fmt"
)

// migrations[n] takes a database from schema version n to n+1. A released entry never changes.
var migrations = []string{`
CREATE TABLE decisions (
	key           BLOB NOT NULL,
	variant       INTEGER NOT NULL,
	sent_key      BLOB NOT NULL,
	created       INTEGER NOT NULL,
	used          INTEGER NOT NULL,
	tokens_before INTEGER,
	tokens_after  INTEGER,
	run           TEXT NOT NULL,
	details       TEXT NOT NULL,
	parts         BLOB,
	UNIQUE (key, variant)
);
CREATE INDEX decisions_by_sent_key ON decisions (sent_key);

CREATE TABLE runs (
	id        TEXT PRIMARY KEY,
	agent     TEXT NOT NULL,
	project   TEXT NOT NULL,
	pid       INTEGER NOT NULL,
	started   INTEGER NOT NULL,
	active    INTEGER NOT NULL,
	ended     INTEGER,
	exit_code INTEGER
) WITHOUT ROWID;
CREATE INDEX runs_by_activity ON runs (active);

CREATE TABLE ledger (
	run          TEXT NOT NULL,
	slot         INTEGER NOT NULL,
	model        TEXT NOT NULL,
	subscription INTEGER NOT NULL,
	line         TEXT NOT NULL,
	count        INTEGER NOT NULL,
	uncached     INTEGER NOT NULL,
	cached       INTEGER NOT NULL,
	cache_write  INTEGER NOT NULL,
	output       INTEGER NOT NULL,
	millis       INTEGER NOT NULL,
	PRIMARY KEY (run, slot, model, subscription, line)
) WITHOUT ROWID;
CREATE INDEX ledger_by_slot ON ledger (slot);

CREATE TABLE prunings (anchor BLOB PRIMARY KEY, used INTEGER NOT NULL, cuts BLOB NOT NULL);

CREATE TABLE pins (id TEXT PRIMARY KEY, until INTEGER NOT NULL) WITHOUT ROWID;

CREATE TABLE filings (
	id         TEXT NOT NULL,
	project    TEXT NOT NULL,
	kept_until INTEGER NOT NULL,
	PRIMARY KEY (id, project)
) WITHOUT ROWID;

CREATE TABLE marks (name TEXT PRIMARY KEY, at INTEGER NOT NULL) WITHOUT ROWID;
`, `
CREATE TABLE spending (
	slot         INTEGER NOT NULL,
	run          TEXT NOT NULL,
	model        TEXT NOT NULL,
	subscription INTEGER NOT NULL,
	line         TEXT NOT NULL,
	name         TEXT NOT NULL,
	count        INTEGER NOT NULL,
	uncached     INTEGER NOT NULL,
	cached       INTEGER NOT NULL,
	cache_write  INTEGER NOT NULL,
	output       INTEGER NOT NULL,
	PRIMARY KEY (slot, run, model, subscription, line, name)
) WITHOUT ROWID;

CREATE TABLE subjects (
	slot         INTEGER NOT NULL,
	run          TEXT NOT NULL,
	model        TEXT NOT NULL,
	subscription INTEGER NOT NULL,
	line         TEXT NOT NULL,
	name         TEXT NOT NULL,
	count        INTEGER NOT NULL,
	uncached     INTEGER NOT NULL,
	cached       INTEGER NOT NULL,
	cache_write  INTEGER NOT NULL,
	output       INTEGER NOT NULL,
	PRIMARY KEY (slot, run, model, subscription, line, name)
) WITHOUT ROWID;

CREATE TABLE conversations (
	conversation TEXT NOT NULL,
	model        TEXT NOT NULL,
	subscription INTEGER NOT NULL,
	line         TEXT NOT NULL,
	used         INTEGER NOT NULL,
	count        INTEGER NOT NULL,
	uncached     INTEGER NOT NULL,
	cached       INTEGER NOT NULL,
	cache_write  INTEGER NOT NULL,
	output       INTEGER NOT NULL,
	UNIQUE (conversation, model, subscription, line)
);
`, `
CREATE TABLE sole_copies (
	id         TEXT NOT NULL,
	transcript TEXT NOT NULL,
	session    TEXT NOT NULL,
	call       TEXT NOT NULL,
	record     BLOB,
	UNIQUE (id, transcript, session)
);
CREATE INDEX sole_copies_by_call ON sole_copies (call);
-- Until now a hook pinned its original for a century, and did not say which transcript names it.
INSERT INTO sole_copies SELECT id, '', '', '', NULL FROM pins WHERE until > unixepoch('now', '+50 years');
DELETE FROM pins WHERE id IN (SELECT id FROM sole_copies);

CREATE TABLE expired (key BLOB PRIMARY KEY) WITHOUT ROWID;

CREATE TABLE pruned_tokens (conversation TEXT PRIMARY KEY, tokens INTEGER NOT NULL) WITHOUT ROWID;

CREATE TABLE deeds (run TEXT NOT NULL, deed TEXT NOT NULL, count INTEGER NOT NULL, PRIMARY KEY (run, deed)) WITHOUT ROWID;

CREATE TABLE limit_rises (
	run     TEXT NOT NULL,
	name    TEXT NOT NULL,
	account TEXT NOT NULL,
	percent REAL NOT NULL,
	points  REAL NOT NULL,
	PRIMARY KEY (run, name, account)
) WITHOUT ROWID;

CREATE TABLE lots (id TEXT PRIMARY KEY, trial TEXT NOT NULL, held_out INTEGER NOT NULL, agent TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE lot_members (conversation TEXT PRIMARY KEY, lot TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE lot_counts (
	lot          TEXT NOT NULL,
	model        TEXT NOT NULL,
	subscription INTEGER NOT NULL,
	line         TEXT NOT NULL,
	count        INTEGER NOT NULL,
	uncached     INTEGER NOT NULL,
	cached       INTEGER NOT NULL,
	cache_write  INTEGER NOT NULL,
	output       INTEGER NOT NULL,
	UNIQUE (lot, model, subscription, line)
);

INSERT INTO marks VALUES ('shelves began', unixepoch());
`}

// schemaVersion refuses a database that a newer Everest has changed.
func schemaVersion(db *sql.DB) (version int, err error) {
	if err := db.QueryRow(`PRAGMA user_version`).Scan(&version); err != nil {
		return 0, err
	}
	if version > len(migrations) || version < 0 {
		return 0, fmt.Errorf("it has schema version %d, from a newer Everest; update this one", version)
	}
	return version, nil
}

// migrate brings a database up to date. The caller holds the store's lock.
func migrate(db *sql.DB) error {
	version, err := schemaVersion(db)
	if err != nil {
		return err
	}
	if version == 0 {
		if _, err := db.Exec(`PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL`); err != nil {
			return err
		}
	}
	for ; version < len(migrations); version++ {
		tx, err := db.Begin()
		if err != nil {
			return err
		}
		if _, err := tx.Exec(migrations[version] + fmt.Sprintf("PRAGMA user_version = %d", version+1)); err != nil {
			_ = tx.Rollback()
			return err
		}
		if err := tx.Commit(); err != nil {
			return err
		}
	}
	return nil
}
