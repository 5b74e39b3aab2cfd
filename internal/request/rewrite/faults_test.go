package rewrite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"everestagi.com/everest/internal/engine/compress"
	"everestagi.com/everest/internal/host/safefile"
	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/testkit"
)

// These tests are about "Decide once" while something goes wrong.

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A meddler is another program that has the store's database open.
type meddler struct{ *sql.DB }

func meddle(t testing.TB, database string) meddler {
	db, err := sql.Open("sqlite", "file:"+database+"?_pragma=busy_timeout(60000)")
	must(t, err)
	db.SetMaxOpenConns(1)
	t.Cleanup(func() { _ = db.Close() })
	return meddler{db}
}

func (m meddler) do(t testing.TB, statement string) {
	t.Helper()
	_, err := m.Exec(statement)
	must(t, err)
}

// spoilTable overwrites the first page of a table or an index. Nobody else may have the database open.
func spoilTable(t testing.TB, database, name string) {
	m := meddle(t, database)
	var page, size int64
	must(t, m.QueryRow(`SELECT rootpage, page_size FROM sqlite_master, pragma_page_size WHERE name = ?`, name).Scan(&page, &size))
	must(t, m.Close())
	file, err := os.OpenFile(database, os.O_WRONLY, 0)
	must(t, err)
	_, err = file.WriteAt([]byte(strings.Repeat("\xff", int(size))), (page-1)*size)
	must(t, errors.Join(err, file.Close()))
}

const refuseDecisions = `CREATE TRIGGER IF NOT EXISTS full BEFORE INSERT ON decisions BEGIN SELECT RAISE(FAIL, 'disk is full'); END`

func suiteLog(name string) string { return strings.ReplaceAll(testLog, "dates", name) }

// runSuites has some logs shortened, and gives the results as they were sent.
func (c *chat) runSuites(names ...string) []string {
	for _, name := range names {
		wantShort(c.t, c.run("pytest "+name, suiteLog(name)))
	}
	return c.send()
}

// A store that could not be written used to count as one that could not be read, so a resume went whole.
func TestAResumeReadsAStoreThatCannotBeWritten(t *testing.T) {
	for name, begin := range map[string]func(t *testing.T, database string) (end func()){
		"no room for the journal's index": func(t *testing.T, database string) func() {
			must(t, os.Symlink("/no/such/folder/index", database+"-shm"))
			return func() { must(t, safefile.Remove(database+"-shm")) }
		},
		"no room for a row": func(t *testing.T, database string) func() {
			m := meddle(t, database)
			m.do(t, refuseDecisions)
			return func() { m.do(t, `DROP TRIGGER full`) }
		},
		"the store's lock is held": func(t *testing.T, database string) func() {
			unlock, err := safefile.Lock(t.Context(), filepath.Join(filepath.Dir(database), "store.lock"))
			must(t, err)
			return unlock
		},
		"a writer does not finish": func(t *testing.T, database string) func() {
			m := meddle(t, database)
			m.do(t, `BEGIN IMMEDIATE`)
			return func() { m.do(t, `ROLLBACK`) }
		},
		"readers are locked out too": func(t *testing.T, database string) func() {
			m := meddle(t, database)
			m.do(t, `PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE`)
			return func() { must(t, m.Close()) }
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newChat(t)
			before := c.runSuites("a", "b")
			c.restart()
			end := begin(t, c.Store().Path())
			wantWhole(t, c.run("pytest c", suiteLog("c")), suiteLog("c"))
			during := c.send()
			wantSame(t, during[:2], before)
			end()
			wantSame(t, c.runSuites()[:3], during)
			c.restart()
			wantSame(t, c.runSuites("d")[:3], during)
		})
	}
}

func TestDamageElsewhereCostsNoDecision(t *testing.T) {
	for _, table := range []string{"ledger", "runs", "marks", "prunings", "decisions_by_sent_key", "sqlite_autoindex_decisions_1"} {
		t.Run(table, func(t *testing.T) {
			c := newChat(t)
			before := c.runSuites("a", "b")
			c.restart()
			spoilTable(t, c.Store().Path(), table)
			wantSame(t, c.runSuites("c")[:2], before)
			c.complete("response", 1000, 0, 0)
			c.Flush()
			during := c.runSuites("d")
			c.restart()
			wantSame(t, c.runSuites("e")[:4], during)
		})
	}
}

func TestOneBadRowCostsNoOtherDecision(t *testing.T) {
	for _, change := range []string{
		`details = '{'`, `parts = x'7f41'`, `created = 'yesterday'`, `parts = CAST(replace(parts, 'PASSED', 'FAILED') AS BLOB)`,
	} {
		t.Run(change, func(t *testing.T) {
			c := newChat(t)
			before := c.runSuites("a", "b", "c")
			c.restart()
			meddle(t, c.Store().Path()).do(t, `UPDATE decisions SET `+change+` WHERE rowid = 1`)
			// The same engine decides the damaged one the same way again.
			wantSame(t, c.runSuites("d")[:3], before)
			c.restart(func(o *Options) { o.Enabled = func() bool { return false } })
			wantSame(t, c.send()[:3], before)
		})
	}
}

// After a restart the fork came first, and the variant that it had left in memory was then given to its parent.
func TestAForksVariantStaysWithTheFork(t *testing.T) {
	c := newChat(t)
	c.run("cat shop.go", source)
	wantPointer(t, c.run("head -240 shop.go", source))
	c.run("true", "")
	parent, before := c.items, c.send()
	fork := append([]object{testkit.Message("user", "summary")}, parent[3:]...)
	for range 2 {
		c.thread, c.items = "fork", fork
		if got := c.send()[0]; !strings.Contains(got, source) {
			t.Fatalf("the fork got a pointer to what it lacks:\n%s", got)
		}
		c.thread, c.items = "parent", parent
		wantSame(t, c.send(), before)
		c.restart()
	}
}

// The next process finds no record of the variant, so it must come to the same text by itself.
func TestAVariantThatCouldNotBeStoredComesOutTheSame(t *testing.T) {
	c := newChat(t)
	c.run("cat shop.go", source)
	wantPointer(t, c.run("head -240 shop.go", source))
	wantPointer(t, c.run("head -250 shop.go", source))
	c.run("true", "")
	c.thread, c.items = "compacted", append([]object{testkit.Message("user", "summary")}, c.items[3:]...)
	m := meddle(t, c.Store().Path())
	m.do(t, refuseDecisions)
	during := c.send()
	c.restart()
	m.do(t, `DROP TRIGGER full`)
	wantSame(t, c.send(), during)
}

// crowdOut sends enough of other conversations for the rewriter to drop what it holds of earlier ones.
func crowdOut(r *Rewriter) {
	bulk := testkit.JSON(testkit.Call("bulk", "note", object{"text": strings.Repeat("x", 1<<20)}))
	for n := range 6 {
		body := fmt.Sprintf(`{"prompt_cache_key":"crowd%d","input":[%s,%s]}`, n, bulk, testkit.JSON(testkit.Output("bulk", "ok")))
		r.Rewrite(context.Background(), wire.Responses{}, wire.Head{}, []byte(body))
	}
}

func TestAPendingCallOutlastsEviction(t *testing.T) {
	for command, whole := range map[string]bool{"# compress: raw\npytest": true, "pytest": false} {
		c := newChat(t)
		c.run("ls", "shop.go")
		c.observer.Event([]byte(testkit.JSON(object{"type": "response.output_item.done", "item": testkit.Exec("late", command)})))
		c.complete("response", 10, 0, 0)
		crowdOut(c.Rewriter)
		history := c.conversations.Take(c.thread)
		c.conversations.Release(history)
		if len(history.Results) > 0 {
			t.Fatal("the conversation was not evicted")
		}
		got := c.sendRequest(object{"previous_response_id": "response", "input": []object{testkit.Output("late", testLog)}})[0]
		if (got == testLog) != whole {
			t.Errorf("%q: %d of %d bytes", command, len(got), len(testLog))
		}
	}
}

func TestAReusedCallIDGetsADecisionOfItsOwn(t *testing.T) {
	for _, again := range []string{"# compress: raw\npytest", "pytest"} {
		c := newChat(t)
		for _, command := range []string{"pytest", again} {
			c.items = append(c.items, testkit.Exec("call_0", command), testkit.Output("call_0", testLog))
			c.send()
		}
		sent := c.send()
		wantShort(t, sent[0])
		wantWhole(t, sent[1], testLog)
		c.restart()
		wantSame(t, c.runSuites("a")[:2], sent)
	}
}

func TestACutOriginalIsWrittenAgain(t *testing.T) {
	for _, restart := range []bool{false, true} {
		now := time.Now()
		c := newChat(t)
		older, newest := testkit.OriginalPath(c.runSuites("a")[0]), testkit.OriginalPath(c.runSuites("b")[1])
		must(t, errors.Join(os.Truncate(older, 4096), os.Truncate(newest, 4096)))
		if restart {
			c.restart()
		} else {
			options := *c.options.Load()
			options.Now = func() time.Time { return now.Add(2 * checkOriginalsEvery) }
			c.Reconfigure(options)
		}
		c.send()
		for file, name := range map[string]string{older: "a", newest: "b"} {
			if text, _ := os.ReadFile(file); !strings.Contains(string(text), suiteLog(name)) {
				t.Errorf("restart %v: original %s has %d bytes", restart, name, len(text))
			}
		}
	}
}

// Clients that send no id share one conversation, whose lock used to be held while the compressor was asked.
func TestASlowCompressorHoldsUpNoOtherClient(t *testing.T) {
	service, asked, release := testkit.NewCompressor(t), make(chan struct{}), make(chan struct{})
	service.Answer(func(w http.ResponseWriter, r *http.Request) {
		close(asked)
		<-release
		omits("3-90")(w, r)
	})
	other := newChat(t, withCompressor(service, time.Hour))
	other.send()
	slow := &chat{t: t, thread: other.thread, header: other.header, Rewriter: other.Rewriter}
	sent := make(chan string)
	go func() { sent <- slow.run("pytest", testLog) }()
	<-asked
	other.observer.Event([]byte(testkit.JSON(object{"type": "response.output_item.done", "item": testkit.Exec("next", "ls")})))
	other.complete("response", 10, 0, 0)
	other.run("ls", "shop.go")
	close(release)
	wantShort(t, <-sent)
}

// The loser of a race for one result sends the winner's text, and the request's other results are still shortened.
func TestTwoProcessesThatDecideAtOnceSendTheSame(t *testing.T) {
	winner := newChat(t, func(o *Options) { o.Enabled = func() bool { return false } })
	winner.items = append(winner.items, testkit.Exec("a", "pytest"), testkit.Exec("b", "pytest b"), testkit.Output("a", testLog))
	loser := &chat{t: t, dir: winner.dir, header: winner.header, items: append(slices.Clone(winner.items), testkit.Output("b", suiteLog("b")))}
	loser.restart(func(o *Options) {
		o.Engine = func(input compress.Input) compress.Result {
			winner.send()
			return compress.Shorten(input)
		}
	})
	defer loser.stop()
	sent := loser.send()
	wantWhole(t, sent[0], testLog)
	wantShort(t, sent[1])
}
