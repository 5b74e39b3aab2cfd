package doctor

import (
	"database/sql"
	"errors"
	"os"
	"strings"
	"testing"

	"everestagi.com/everest/internal/state/store"
)

func TestDamageToTheStoreIsSeen(t *testing.T) {
	key := store.KeyOf("call", []string{"the original"})
	change := func(statement string) func(*store.Store) error {
		return func(s *store.Store) error {
			db, err := sql.Open("sqlite", s.Path())
			if err != nil {
				return err
			}
			_, err = db.Exec(statement)
			return errors.Join(err, db.Close())
		}
	}
	for _, c := range []struct {
		spoil func(*store.Store) error
		want  string
	}{
		{change(`UPDATE decisions SET details = '{'`), "1 damaged decision, such as " + key.ID()},
		{change(`UPDATE decisions SET parts = x'7f41'`), "1 damaged decision"},
		{change(`INSERT INTO prunings VALUES (randomblob(16), 0, '{')`), "1 damaged pruning"},
		{func(s *store.Store) error { return os.Truncate(s.OriginalPath(key.ID()), 4) }, "1 cut original"},
		{func(s *store.Store) error { return errors.Join(s.Close(), os.Truncate(s.Path(), 3*4096)) }, "a corrupt database was set aside"},
	} {
		env := user(t, nil)
		err := env.Store.SaveOriginal(key.ID(), "the original")
		_, decideErr := env.Store.Decide(&store.Decision{Key: key, Parts: []string{"short"}, Details: store.Details{Hides: true}})
		if check := checkStore(env); check.Status != OK {
			t.Fatalf("before any damage: %+v", check)
		}
		if err := errors.Join(err, decideErr, c.spoil(env.Store)); err != nil {
			t.Fatal(err)
		}
		if check := checkStore(env); check.Status != Warning || !strings.Contains(check.Detail, c.want) || check.Remedy == "" {
			t.Errorf("want %q, got %+v", c.want, check)
		}
	}
}
