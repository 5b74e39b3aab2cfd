package rewrite

import (
	"testing"

	"everestagi.com/everest/internal/request/prune"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/testkit"
)

func TestAnExcludedCommandStaysWholeThroughItsPolls(t *testing.T) {
	c := newChat(t, func(o *Options) { o.Exclude.Commands = []string{"pytest *"} })
	log := testkit.TestLog(300)
	wantWhole(t, c.run("pytest -v tests", log), log)
	wantShort(t, c.run("make check", testkit.TestLog(310)))
	c.answer(testkit.Exec("", "pytest slow"), "Process running with session ID 77\nOutput:\n")
	wantWhole(t, c.answer(testkit.Call("", "write_stdin", object{"session_id": 77}), testkit.TestLog(320)), testkit.TestLog(320))
}

func TestAnExcludedProjectStaysWhole(t *testing.T) {
	exclude := func(o *Options) { o.Exclude.Projects = []string{"/src/shop"} }
	log := testkit.TestLog(300)
	launched := newChat(t, exclude, func(o *Options) { o.Backlog.Run = &store.Run{Project: "/src/shop/api"} })
	wantWhole(t, launched.run("pytest", log), log)

	named := newChat(t, exclude)
	named.header.Set("X-Codex-Turn-Metadata", `{"workspaces":{"/src/shop":{}}}`)
	wantWhole(t, named.run("pytest", log), log)
	named.header.Del("X-Codex-Turn-Metadata")
	wantWhole(t, named.run("make check", log), log)
	named.thread = "another"
	wantShort(t, named.run("make test", testkit.TestLog(310)))
}

func TestAnExcludedCommandIsNotPruned(t *testing.T) {
	c := newLongChat(t, stale{})
	c.restart(c.options, func(o *Options) { o.Exclude.Commands = []string{"cat file0"} })
	c.work(10)
	c.idle.Add(2)
	c.answer(testkit.Exec("", "true"), "ok")
	if sent := c.send(); prune.IsStub(sent[0]) || !prune.IsStub(sent[1]) {
		t.Errorf("%.100q", sent)
	}
}

func TestAnExcludedAgentStaysWhole(t *testing.T) {
	c := newChat(t, func(o *Options) { o.Exclude.Agents = []string{"codex"} })
	c.header.Set("Originator", "codex_exec")
	log := testkit.TestLog(300)
	wantWhole(t, c.run("pytest", log), log)
	c.restart(func(o *Options) { o.Exclude.Agents = []string{"claude"} })
	wantShort(t, c.run("make check", testkit.TestLog(310)))
}
