package store

import (
	"bytes"
	"crypto/sha256"
	"database/sql"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"
)

// A Key names one tool result by its call id and its text.
type Key [16]byte

// KeyOf hashes a result. Stored decisions depend on it, so it must never change.
func KeyOf(callID string, parts []string) Key {
	hash := sha256.New()
	for _, text := range append([]string{callID}, parts...) {
		_, _ = hash.Write(binary.AppendUvarint(nil, uint64(len(text))))
		_, _ = io.WriteString(hash, text)
	}
	return Key(hash.Sum(nil))
}

// ID is the short form of the key, which names the original's file.
func (k Key) ID() string { return hex.EncodeToString(k[:idLength/2]) }

// MarshalText implements encoding.TextMarshaler.
func (k Key) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, k[:]), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (k *Key) UnmarshalText(text []byte) error {
	if len(text) != 2*len(k) {
		return errors.New("a key has the wrong length")
	}
	_, err := hex.Decode(k[:], text)
	return err
}

// A Decision is what was sent for one result.
type Decision struct {
	Key Key
	// Variant counts from 0. A result gets another when a request lacks what its pointers need.
	Variant int
	// SentKey is the key of the text that was sent, by which pointers name it.
	SentKey Key
	// Parts replace the result's texts. They are nil when it was sent unchanged.
	Parts   []string
	Run     string
	Created time.Time
	// The counts are made off the request's path, and are 0 until then.
	TokensBefore, TokensAfter int
	Details
}

// Details are the parts of a decision that are stored as one JSON object.
type Details struct {
	Targets     []Key    `json:"targets,omitempty"` // the SentKeys that its pointers need
	Gaps        [][2]int `json:"gaps,omitempty"`
	Kind        string   `json:"kind,omitempty"`
	Reason      string   `json:"reason"`
	Command     string   `json:"command,omitempty"`
	BytesBefore int      `json:"bytes_before"`
	BytesAfter  int      `json:"bytes_after"`
	// Digest tells when a command is run again with the same output.
	Digest string `json:"digest,omitempty"`
	// Retrieves is the kind of output that this result brought back, at a cost.
	Retrieves string `json:"retrieves,omitempty"`
	// Format is the engine's format, which the original's line numbers follow. The first release wrote none.
	Format int `json:"format,omitempty"`
	// Hides is set if lines were left out. In the first format, every one of the Gaps counts as that, even a pointer.
	Hides  bool `json:"hides,omitempty"`
	Failed bool `json:"failed,omitempty"` // it was sent unchanged because something broke
}

// NamesOriginal reports whether the text that was sent tells the model where the original is.
func (d *Decision) NamesOriginal() bool { return d.Hides || d.Format == 0 && len(d.Gaps) > 0 }

// AffectsBill reports whether the decision saves tokens, or stands for a retrieval that costs some.
func (d *Decision) AffectsBill() bool { return d.Parts != nil || d.Retrieves != "" }

const selectDecisions = `SELECT key, variant, sent_key, created, coalesce(tokens_before, 0), coalesce(tokens_after, 0),
	run, details, parts FROM decisions `

func scanDecision(rows *sql.Rows) (*Decision, error) {
	var d Decision
	var key, sentKey, details, parts []byte
	var created int64
	if err := rows.Scan(&key, &d.Variant, &sentKey, &created, &d.TokensBefore, &d.TokensAfter, &d.Run, &details, &parts); err != nil {
		return nil, err
	}
	copy(d.Key[:], key)
	copy(d.SentKey[:], sentKey)
	d.Created = time.Unix(created, 0)
	for len(parts) > 0 {
		length, width := binary.Uvarint(parts)
		if width <= 0 || length > uint64(len(parts)-width) {
			return nil, fmt.Errorf("decision %s is damaged", d.Key.ID())
		}
		parts = parts[width:]
		d.Parts = append(d.Parts, string(parts[:length]))
		parts = parts[length:]
	}
	return &d, json.Unmarshal(details, &d.Details)
}

// Decisions gives a result's variants, oldest first. If the result is itself the
// text that some decision sent, isOurs is set.
func (s *Store) Decisions(key Key) (variants []*Decision, isOurs bool, err error) {
	all, err := selectAll(s, scanDecision, selectDecisions+`WHERE key = ?1 OR sent_key = ?1 ORDER BY variant`, key[:])
	for _, d := range all {
		if d.Key == key {
			variants = append(variants, d)
		} else {
			isOurs = true
		}
	}
	return variants, isOurs, err
}

// Decide stores a decision. It reports false if another process stored that variant first.
func (s *Store) Decide(d *Decision) (stored bool, err error) { return s.insert("IGNORE", d) }

// Replace stores a decision that no conversation depends on, over any earlier one.
func (s *Store) Replace(d *Decision) error {
	_, err := s.insert("REPLACE", d)
	return err
}

func (s *Store) insert(onConflict string, d *Decision) (stored bool, err error) {
	details, err := json.Marshal(d.Details)
	if err != nil {
		return false, err
	}
	// Lengths and bytes, because JSON would alter text that is not UTF-8.
	var parts []byte
	for _, part := range d.Parts {
		parts = append(binary.AppendUvarint(parts, uint64(len(part))), part...)
	}
	err = s.use(func(db *database) error {
		rows, err := db.change(`INSERT OR `+onConflict+` INTO decisions VALUES (?1, ?2, ?3, ?4, ?4, NULL, NULL, ?5, ?6, ?7)`,
			d.Key[:], d.Variant, d.SentKey[:], d.Created.Unix(), d.Run, string(details), parts)
		stored = rows > 0
		return err
	})
	return stored, err
}

// Recent gives the newest decisions.
func (s *Store) Recent(limit int) ([]*Decision, error) {
	return selectAll(s, scanDecision, selectDecisions+`ORDER BY rowid DESC LIMIT ?`, limit)
}

// DecisionsOfRun gives a run's newest decisions, oldest first and without their Parts.
// It looks only among the store's last few thousand, which keeps it quick without an index.
func (s *Store) DecisionsOfRun(run string, limit int) ([]*Decision, error) {
	decisions, err := selectAll(s, scanDecision, `SELECT key, variant, sent_key, created, 0, 0, run, details, NULL FROM decisions
		WHERE rowid > (SELECT max(rowid) FROM decisions) - 2000 AND run = ? ORDER BY rowid DESC LIMIT ?`, run, limit)
	slices.Reverse(decisions)
	return decisions, err
}

// LastFailure gives the newest recent decision that a failure forced, or nil.
func (s *Store) LastFailure(since time.Time) (*Decision, error) {
	failures, err := selectAll(s, scanDecision, selectDecisions+
		`WHERE rowid > (SELECT max(rowid) FROM decisions) - 200 AND created >= ? AND details ->> 'failed'
		ORDER BY rowid DESC LIMIT 1`, since.Unix())
	if len(failures) == 0 {
		return nil, err
	}
	return failures[0], err
}

// Find gives the newest decision for an id.
func (s *Store) Find(id string) (*Decision, error) {
	low, err := hex.DecodeString(id)
	if err != nil || len(id) != idLength || !s.Exists() {
		return nil, ErrNotFound
	}
	high := append(bytes.Clone(low), bytes.Repeat([]byte{0xff}, len(Key{}))...)
	found, err := selectAll(s, scanDecision, selectDecisions+`WHERE key BETWEEN ? AND ? ORDER BY variant DESC LIMIT 1`, low, high)
	if err == nil && len(found) == 0 {
		err = ErrNotFound
	}
	if err != nil {
		return nil, err
	}
	return found[0], nil
}
