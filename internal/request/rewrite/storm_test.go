package rewrite

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/testkit"
)

// A protocol writes a history for one API, and finds the results in it again.
type protocol struct {
	api     wire.API
	list    string // the field that holds the history
	results string // a path to each result's text
	encode  func(e exchange) []object
}

// An exchange is a call and its result.
type exchange struct {
	id, command, output string
	sent                *string // nil until it has gone upstream
}

var protocols = []protocol{
	{wire.Responses{}, "input", "input.#.output", func(e exchange) []object {
		return []object{testkit.Exec(e.id, e.command), {"type": "function_call_output", "call_id": e.id, "output": testkit.ExecHeader + e.output}}
	}},
	{wire.Messages{}, "messages", "messages.#.content.0.content", func(e exchange) []object {
		return []object{
			{"role": "assistant", "content": []object{{"type": "tool_use", "id": e.id, "name": "Bash", "input": object{"command": e.command}}}},
			{"role": "user", "content": []object{{"type": "tool_result", "tool_use_id": e.id, "content": e.output}}},
		}
	}},
	{wire.Chat{}, "messages", "messages.#.content", func(e exchange) []object {
		function := object{"name": "bash", "arguments": testkit.JSON(object{"command": e.command})}
		return []object{
			{"role": "assistant", "tool_calls": []object{{"id": e.id, "function": function}}},
			{"role": "tool", "tool_call_id": e.id, "content": e.output},
		}
	}},
}

// A process is one Everest. Requests hold its lock for reading, and a restart for writing.
type process struct {
	sync.RWMutex
	*Rewriter
}

// A storm is several agents on several processes and one store, with all that can go wrong between them.
type storm struct {
	t         *testing.T
	dir       string
	processes [2]process
	// meddling lets one fault at a time have the store.
	meddling sync.Mutex

	shortened, wholeByFault, repeated atomic.Int64
}

func TestNothingThatWasSentEverChanges(t *testing.T) {
	const agents, steps = 6, 40
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s := &storm{t: t, dir: filepath.Join(t.TempDir(), "everest")}
			for i := range s.processes {
				s.start(&s.processes[i])
				defer s.stop(&s.processes[i])
			}
			must(t, s.processes[0].Store().Check())
			var working sync.WaitGroup
			for n := range agents {
				a := &stormAgent{storm: s, protocol: protocols[n%len(protocols)], name: fmt.Sprint("agent", n)}
				a.random = rand.New(rand.NewPCG(seed, uint64(n)))
				working.Go(func() { a.work(steps) })
			}
			working.Wait()
			t.Logf("%d results shortened, %d sent while writes failed, %d sent again", s.shortened.Load(), s.wholeByFault.Load(), s.repeated.Load())
			if s.shortened.Load() == 0 || s.wholeByFault.Load() == 0 || s.repeated.Load() == 0 {
				t.Error("the storm missed a case")
			}
		})
	}
}

func (s *storm) start(p *process) {
	log := slog.New(slog.DiscardHandler)
	p.Rewriter = New(Options{Store: store.New(s.dir, log), Log: log, EngineTimeout: time.Minute})
}

func (s *storm) stop(p *process) {
	p.Close(0)
	_ = p.Store().Close()
}

// restart does something while some processes are down.
func (s *storm) restart(meanwhile func(), processes ...*process) {
	for _, p := range processes {
		p.Lock()
		defer p.Unlock()
		s.stop(p)
		defer s.start(p)
	}
	meanwhile()
}

func (s *storm) database() string { return filepath.Join(s.dir, "everest.db") }

// during has a fault last for as long as some work.
func (s *storm) during(begin, end string, work func()) {
	s.meddling.Lock()
	defer s.meddling.Unlock()
	m := meddle(s.t, s.database())
	defer m.Close()
	m.do(s.t, begin)
	defer m.do(s.t, end)
	work()
}

// removeOriginals may meet an agent's request, but no repair, which rightly fails if its trial write is taken away.
func (s *storm) removeOriginals() {
	s.meddling.Lock()
	defer s.meddling.Unlock()
	_ = os.RemoveAll(filepath.Join(s.dir, "ctx")) // an agent may be writing there
}

// corrupt spoils a table that holds no decision, and has the first process that comes back repair it.
func (s *storm) corrupt(table string) {
	s.meddling.Lock()
	defer s.meddling.Unlock()
	s.restart(func() { spoilTable(s.t, s.database(), table) }, &s.processes[0], &s.processes[1])
	p := &s.processes[0]
	p.RLock()
	defer p.RUnlock()
	if err := p.Store().Check(); err != nil {
		s.t.Error(err)
	}
}

// A stormAgent has a conversation and its forks.
type stormAgent struct {
	*storm
	protocol
	name    string
	random  *rand.Rand
	threads [][]exchange
	calls   int
}

func (a *stormAgent) work(steps int) {
	a.threads = [][]exchange{nil}
	for step := 0; step < steps && !a.t.Failed(); step++ {
		thread, p := a.random.IntN(len(a.threads)), &a.processes[a.random.IntN(len(a.processes))]
		history := a.threads[thread]
		switch a.random.IntN(20) {
		case 0, 1: // a fork, from any point
			a.threads = append(a.threads, slices.Clone(history[:a.random.IntN(len(history)+1)]))
		case 2:
			a.threads = append(a.threads, compacted(history[len(history)/2:]))
		case 3:
			a.restart(func() {}, p)
		case 4:
			p.RLock()
			crowdOut(p.Rewriter)
			p.RUnlock()
		case 5:
			a.during(refuseDecisions, `DROP TRIGGER full`, func() { a.turn(thread, p) })
			a.wholeByFault.Add(1)
		case 6:
			a.during(`BEGIN IMMEDIATE`, `ROLLBACK`, func() { time.Sleep(20 * time.Millisecond) })
		case 7:
			a.removeOriginals()
		case 8:
			if a.random.IntN(3) == 0 {
				a.corrupt([]string{"ledger", "runs", "decisions_by_sent_key"}[a.random.IntN(3)])
			}
		default:
			a.turn(thread, p)
		}
	}
	for thread := range a.threads {
		a.turn(thread, &a.processes[0])
	}
}

// compacted gives the start of a new thread. Its results may have pointed at what is gone, so they are free to change once.
func compacted(kept []exchange) []exchange {
	kept = slices.Clone(kept)
	for i := range kept {
		kept[i].sent = nil
	}
	return kept
}

// turn adds a result to a thread and sends it, sometimes twice, as after a lost connection.
func (a *stormAgent) turn(thread int, p *process) {
	a.threads[thread] = append(a.threads[thread], a.nextExchange(a.threads[thread]))
	p.RLock()
	defer p.RUnlock()
	for range 1 + a.random.IntN(2) {
		a.send(thread, p.Rewriter)
	}
}

func (a *stormAgent) nextExchange(history []exchange) exchange {
	a.calls++
	e := exchange{id: fmt.Sprint(a.name, "_", a.calls)}
	file := fmt.Sprint("file", a.random.IntN(2))
	switch a.random.IntN(5) {
	case 0:
		e.command, e.output = "ls", "shop.go\n"
	case 1, 2: // a later read points at an earlier one
		e.command, e.output = fmt.Sprintf("head -%d %s.go", 240+a.calls, file), testkit.Source(file, 60)
	default:
		e.command, e.output = "pytest "+e.id, strings.ReplaceAll(testkit.TestLog(100), "dates", e.id)
	}
	// Some servers use one id for every call. Only the first thread does here, since two that fail to store one result cannot be told apart.
	if last := len(history) - 1; last >= 0 && len(a.threads) == 1 && a.random.IntN(3) == 0 {
		return exchange{id: history[last].id, command: "# compress: raw\n" + history[last].command, output: history[last].output}
	}
	return e
}

func (a *stormAgent) send(thread int, r *Rewriter) {
	history := a.threads[thread]
	var items []object
	for _, e := range history {
		items = append(items, a.encode(e)...)
	}
	// Half of the threads have no id, and so share their conversation with those of other agents.
	id := []string{"", fmt.Sprint(a.name, "/", thread)}[thread%2]
	body := testkit.JSON(object{"model": "m", "tools": []object{{"name": "bash"}}, a.list: items})
	outcome := r.Rewrite(a.t.Context(), a.api, wire.Head{Header: http.Header{"Session-Id": {id}}}, []byte(body))
	results := gjson.GetBytes(outcome.Body, a.results).Array()
	if len(results) != len(history) {
		a.t.Errorf("%T: %d results of %d", a.api, len(results), len(history))
		return
	}
	for i, result := range results {
		switch e := &history[i]; {
		case e.sent == nil:
			e.sent = new(result.Str)
			if !strings.Contains(result.Str, e.output) {
				a.shortened.Add(1)
			}
		case *e.sent == result.Str:
			a.repeated.Add(1)
		default:
			a.t.Errorf("%T, %s, thread %d: result %d (%s) changed from\n%.300s\nto\n%.300s", a.api, a.name, thread, i, e.command, *e.sent, result.Str)
		}
	}
}
