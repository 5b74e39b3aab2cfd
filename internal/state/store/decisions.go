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
	"strings"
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
	// Variant counts from 0. A result gets another when a request lacks what its pointers need, or on another Occasion.
	Variant int
	// SentKey is the key of the text that was sent, by which pointers name it.
	SentKey Key
	// Parts replace the result's texts. They are nil when it was sent unchanged.
	Parts   []string
	Run     string
	Created time.Time
	// Used is when its expiry was last put off, as it stood when it was read from the store.
	Used time.Time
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
	Verdict     string   `json:"verdict,omitempty"` // whether the engine took it for an answer or a log, and why
	Command     string   `json:"command,omitempty"`
	Project     string   `json:"project,omitempty"` // in which it was made, if that is known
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
	// CompressorFailure is why the built-in engine took the result in place of the model-backed one.
	CompressorFailure string `json:"compressor_failure,omitempty"`
	// Consulted is when that one was asked, if it was.
	Consulted time.Time `json:"consulted,omitzero"`
	// AlreadySeen is set if the model had the result whole before Everest came to decide.
	AlreadySeen bool `json:"already_seen,omitempty"`
	// Continues is set for the stump of a result, which is sent as that result was. It is the key of the first.
	Continues *Key `json:"continues,omitempty"`
	// OriginalBytes is the size of the file that it names. The first release wrote none.
	OriginalBytes int64 `json:"original_bytes,omitempty"`
	Occasion
}

// An Occasion tells apart results that share a key. Some servers number their calls from 0 in every response.
type Occasion struct {
	// Call is a hash of the call's name and arguments. It is empty if they were not known; the first release wrote none.
	Call string `json:"call,omitempty"`
	// Repeat counts the results with the same key that came earlier in the conversation.
	Repeat int `json:"repeat,omitempty"`
}

// SameCall reports whether nothing says that the two calls differ.
func (o Occasion) SameCall(other Occasion) bool {
	return o.Call == other.Call || o.Call == "" || other.Call == ""
}

// NamesOriginal reports whether the text that was sent tells the model where the original is.
func (d *Decision) NamesOriginal() bool { return d.Hides || d.Format == 0 && len(d.Gaps) > 0 }

// AffectsBill reports whether the decision saves tokens, or stands for a retrieval that costs some.
func (d *Decision) AffectsBill() bool { return d.Parts != nil || d.Retrieves != "" }

const selectDecisions = `SELECT key, variant, sent_key, created, used, coalesce(tokens_before, 0), coalesce(tokens_after, 0),
	run, details, parts FROM decisions `

// detail is SQL for one field of the details. It is NULL in a damaged row, where plain extraction would fail the whole query.
func detail(name string) string { return `iif(json_valid(details), details ->> '` + name + `', NULL)` }

// scanDecision gives a damaged decision's key and variant along with its error.
func scanDecision(rows *sql.Rows) (*Decision, error) {
	d := &Decision{}
	var key, sentKey, details, parts sql.RawBytes
	var created, used int64
	err := rows.Scan(&key, &d.Variant, &sentKey, &created, &used, &d.TokensBefore, &d.TokensAfter, &d.Run, &details, &parts)
	copy(d.Key[:], key)
	if err != nil {
		return d, err
	}
	copy(d.SentKey[:], sentKey)
	d.Created = time.Unix(created, 0)
	d.Used = time.Unix(used, 0)
	for len(parts) > 0 {
		length, width := binary.Uvarint(parts)
		if width <= 0 || length > uint64(len(parts)-width) {
			return d, fmt.Errorf("decision %s is damaged", d.Key.ID())
		}
		parts = parts[width:]
		d.Parts = append(d.Parts, string(parts[:length]))
		parts = parts[length:]
	}
	return d, json.Unmarshal(details, &d.Details)
}

// A Lookup is what the store knows of one key.
type Lookup struct {
	Stored []*Decision // oldest first, without the damaged ones
	// Waiting are those that DecideLater has taken, and that are not written yet.
	Waiting []*Decision
	// Senders are the decisions whose text the result itself is.
	Senders []*Decision
	// NextVariant is above that of every stored decision, damaged or not.
	NextVariant int
	// IsOurs is set if the result is itself the text that some decision sent.
	IsOurs bool
}

// LookUp finds the decisions for a key. Waiting is filled in even after an error.
func (s *Store) LookUp(key Key) (Lookup, error) {
	// The backlog comes first: a decision leaves it only once it is in the database.
	found := Lookup{Waiting: s.Waiting(key)}
	type row struct {
		*Decision
		damage error
	}
	rows, err := selectAll(s, func(rows *sql.Rows) (row, error) {
		d, damage := scanDecision(rows)
		return row{d, damage}, nil
	}, selectDecisions+`WHERE key = ?1 OR sent_key = ?1`, key[:])
	if err != nil {
		return found, err
	}
	slices.SortFunc(rows, func(a, b row) int { return a.Variant - b.Variant })
	for _, r := range rows {
		if r.Key != key {
			found.IsOurs = true
			if r.damage == nil {
				found.Senders = append(found.Senders, r.Decision)
			}
			continue
		}
		found.NextVariant = r.Variant + 1
		if r.damage != nil {
			s.log.Warn("a damaged decision was passed over", "id", key.ID())
			continue
		}
		found.Stored = append(found.Stored, r.Decision)
	}
	return found, nil
}

// Decisions gives a result's variants, oldest first. If the result is itself the
// text that some decision sent, isOurs is set.
func (s *Store) Decisions(key Key) (variants []*Decision, isOurs bool, err error) {
	found, err := s.LookUp(key)
	return found.Stored, found.IsOurs, err
}

// Decide stores decisions, all or none. It reports false if another request has stored one of those variants first.
func (s *Store) Decide(decisions ...*Decision) (stored bool, err error) {
	return wasFirst(s.insert("INSERT INTO decisions VALUES (?1, "+otherColumns, decisions))
}

// DecideUnseen is Decide for results that have not been looked up. It also reports false if one is a text that some decision has sent.
func (s *Store) DecideUnseen(decisions ...*Decision) (stored bool, err error) {
	// The table refuses a key that is NULL.
	const unlessSent = "(SELECT ?1 WHERE NOT EXISTS (SELECT 1 FROM decisions WHERE sent_key = ?1)), "
	return wasFirst(s.insert("INSERT INTO decisions VALUES ("+unlessSent+otherColumns, decisions))
}

const otherColumns = "?2, ?3, ?4, ?4, NULL, NULL, ?5, ?6, ?7)"

func wasFirst(err error) (bool, error) {
	if isRefusedKey(err) {
		return false, nil
	}
	return err == nil, err
}

// Replace stores a decision that no conversation depends on, over any earlier one.
func (s *Store) Replace(d *Decision) error {
	return s.insert("REPLACE INTO decisions VALUES (?1, "+otherColumns, []*Decision{d})
}

func (s *Store) insert(statement string, decisions []*Decision) error {
	rows := make([][]any, len(decisions))
	for i, d := range decisions {
		if d.NamesOriginal() {
			d.OriginalBytes = s.OriginalSize(d.Key.ID())
		}
		details, err := json.Marshal(d.Details)
		if err != nil {
			return err
		}
		rows[i] = []any{d.Key[:], d.Variant, d.SentKey[:], d.Created.Unix(), d.Run, string(details), encodeParts(d.Parts)}
	}
	return s.use(func(db *database) error {
		return db.execEach(statement, rows)
	})
}

// encodeParts writes lengths and bytes, because JSON would alter text that is not UTF-8.
func encodeParts(parts []string) (encoded []byte) {
	for _, part := range parts {
		encoded = append(binary.AppendUvarint(encoded, uint64(len(part))), part...)
	}
	return encoded
}

// Recent gives the newest decisions of the chosen runs, but for those on results that the model had already seen.
// What belongs to no project, as the work of "everest compress" does, counts as any project's.
func (s *Store) Recent(pick Pick, limit int) ([]*Decision, error) {
	projects, err := s.projectsOf(pick)
	if err != nil {
		return nil, err
	}
	return selectAll(s, scanDecision, selectDecisions+`WHERE (?1 = '' OR run = ?1) AND `+detail("already_seen")+` IS NULL
		AND (?2 = '' OR run NOT IN (SELECT id FROM runs WHERE project != '' AND project NOT IN (SELECT value FROM json_each(nullif(?2, '')))))
		ORDER BY rowid DESC LIMIT ?3`, pick.Run, projects, limit)
}

// DecisionsOfRun gives a run's newest decisions, oldest first and without their Parts.
// It looks only among the store's last few thousand, which keeps it quick without an index.
func (s *Store) DecisionsOfRun(run string, limit int) ([]*Decision, error) {
	decisions, err := selectAll(s, scanDecision, `SELECT key, variant, sent_key, created, used, 0, 0, run, details, NULL FROM decisions
		WHERE rowid > (SELECT max(rowid) FROM decisions) - 2000 AND run = ? ORDER BY rowid DESC LIMIT ?`, run, limit)
	slices.Reverse(decisions)
	return decisions, err
}

// LastFailure gives the newest recent decision that a failure forced, or nil.
func (s *Store) LastFailure(since time.Time) (*Decision, error) { return s.lastWith("failed", since) }

// LastCompressorFailure gives the newest recent decision that the built-in engine made
// because the model-backed one failed. It is nil if there is none, or if that has worked since.
func (s *Store) LastCompressorFailure(since time.Time) (*Decision, error) {
	last, err := s.lastWith("consulted", since)
	if last == nil || last.CompressorFailure == "" || last.Consulted.Before(since) {
		return nil, err
	}
	return last, err
}

func (s *Store) lastWith(field string, since time.Time) (*Decision, error) {
	failures, err := selectAll(s, scanDecision, selectDecisions+
		`WHERE rowid > (SELECT max(rowid) FROM decisions) - 500 AND created >= ? AND `+detail(field)+` IS NOT NULL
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

// IDsStartingWith lists some of the ids that start with a number of hex digits.
func (s *Store) IDsStartingWith(prefix string, limit int) ([]string, error) {
	if len(prefix) > idLength || !s.Exists() {
		return nil, nil
	}
	padding := 2*len(Key{}) - len(prefix)
	return selectAll(s, scanOne[string], `SELECT DISTINCT lower(substr(hex(key), 1, ?)) FROM decisions
		WHERE key BETWEEN unhex(?) AND unhex(?) LIMIT ?`, idLength, prefix+strings.Repeat("0", padding), prefix+strings.Repeat("f", padding), limit)
}
