package state_test

import (
	"errors"
	"os"
	"strings"
	"testing"

	"brine/agent/state/turn"
	"brine/agent/statetest"
	"brine/internal/value"
)

func TestTheFunctionsAroundStateRuns(t *testing.T) {
	m := statetest.New(t, "saltenv: base", "lock_saltenv: true")
	m.Write("salt/main.sls", "a: test.nop")
	m.Write("salt/loop.sls", "a: {module.run: [name: state.sls, mods: loop]}")
	m.Write("salt/_states/widget.py", "")
	m.Write("salt/s.sh", "#!/bin/sh\nexit $1\n")
	for _, c := range []struct{ call, want string }{
		{"sys.list_state_functions module", "['module.run', 'module.wait', 'module.watch']"},
		{"sys.list_state_modules cm*", "['cmd']"},
		{"sys.state_doc cmd.run", "Not supported: root, password, use_vt"},
		{"sys.argspec test.echo", "{'test.echo': {'args': ['text'], 'defaults': None, 'varargs': None, 'kwargs': None}}"},
		{"saltutil.sync_modules", "[]"},
		{"saltutil.sync_all", "no salt_fallback to take _states/widget.py"},
		{"cmd.script_retcode salt://s.sh 7", "7"},
		{"state.apply main saltenv=dev", "lock_saltenv is enabled"},
		{"state.apply loop", "more than 8 levels deep"},
		{"state.disable main,cmd.run", "main state disabled"},
		{"state.apply main", `The state file "main" is currently disabled`},
		{"state.single cmd.run true", `The state function "cmd.run" is currently disabled`},
		{"state.enable main", "main state enabled"},
		{"state.list_disabled", "['cmd.run']"},
		{"state.apply main", "Success!"},
	} {
		words := strings.Fields(c.call)
		if got := value.Text(m.Call(words[0], words[1:]...).Return); !strings.Contains(got, c.want) {
			t.Errorf("%s: %s, want %s", c.call, got, c.want)
		}
	}
}

func TestADeadRunBlocksNobodyAndAQueueHasItsLimit(t *testing.T) {
	dir := t.TempDir()
	if err := errors.Join(os.Mkdir(dir+"/brine.state_runs", 0o700), os.WriteFile(dir+"/brine.state_runs/0", []byte(`{"jid": "dead"}`), 0o600)); err != nil {
		t.Fatal(err)
	}
	release, err := turn.Take(t.Context(), dir, turn.Holder{JID: "first"}, turn.Rule{})
	if err != nil {
		t.Fatal(err)
	}
	defer release()
	_, err = turn.Take(t.Context(), dir, turn.Holder{JID: "second"}, turn.Rule{Queue: 1})
	if busy, _ := errors.AsType[turn.Busy](err); len(busy) != 1 || busy[0].JID != "first" {
		t.Errorf("got %#v", err)
	}
}
