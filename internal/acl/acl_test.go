package acl

import (
	"strings"
	"testing"

	"brine/internal/function"
	"brine/internal/testfleet"
	"brine/internal/value"
	"brine/internal/yaml"
)

func load(t *testing.T, text string) value.Value {
	t.Helper()
	loaded, err := yaml.Load([]byte(text))
	testfleet.Must(t, err)
	return loaded
}

func resolve(compound string) ([]string, error) {
	return map[string][]string{"web*": {"web2", "web1"}, "db*": {"db1"}}[compound], nil
}

func TestJobs(t *testing.T) {
	const shaped = `[{'*': [{cmd.run: {args: ['uptime$', null], kwargs: {runas: 'nobody$'}}}]}]`
	for _, c := range []struct {
		list, minions, fun, arg string
		want                    bool
	}{
		{`[]`, "web1", "test.ping", `[]`, false},
		{`[test.*]`, "web1 db1", "test.ping", `[]`, true},
		{`[ping]`, "web1", "test.ping", `[]`, false},
		{`['@runner', {'@wheel': ['.*']}]`, "web1", "test.ping", `[]`, false},
		{`[{web*: [pkg.*]}]`, "web1 web2", "pkg.install", `[]`, true},
		{`[{web*: pkg.*}]`, "web1", "cmd.run", `[]`, false},
		{`[{web*: [pkg.*]}, {db*: [pkg.*]}]`, "web1 db1", "pkg.install", `[]`, false},
		{`[test.*]`, "web1", "[test.ping, test.echo]", `[[], [a]]`, true},
		{`[test.*]`, "web1", "[test.ping, cmd.run]", `[[], [id]]`, false},
		{`[test.*]`, "web1", "[test.ping, test.echo]", `[[]]`, false},
		{`[test.*]`, "web1", "[]", `[]`, false},
		{shaped, "web1", "cmd.run", `[uptime, /, {__kwarg__: true, runas: nobody}]`, true},
		{shaped, "web1", "cmd.run", `[uptime, /, runas=nobody]`, true},
		{shaped, "web1", "cmd.run", `[uptime, {__kwarg__: true, runas: nobody}]`, false},
		{shaped, "web1", "cmd.run", `[uptime, /]`, false},
		{shaped, "web1", "cmd.run", `['uptime; id', /, runas=nobody]`, false},
		{shaped, "web1", "cmd.run", `[uptime, /, {__kwarg__: true, runas: nobody}, runas=root]`, false},
	} {
		list, problems := ParseList(load(t, c.list))
		arg, _ := value.AsItems(load(t, c.arg))
		got, err := list.AllowsJob(Job{Fun: load(t, c.fun), Arg: arg, Minions: strings.Fields(c.minions)}, resolve)
		if got != c.want || err != nil || problems != nil {
			t.Errorf("%+v: got %v, %v, %v", c, got, err, problems)
		}
	}
}

func TestFindJobIsAllThatIsAdded(t *testing.T) {
	for fun, want := range map[string]bool{"saltutil.find_job": true, "saltutil.find_jobs": false, "saltutil.kill_job": false} {
		if got, _ := List(nil).WithFindJob().AllowsJob(Job{Fun: value.Str(fun)}, resolve); got != want {
			t.Errorf("%s: got %v", fun, got)
		}
	}
}

func TestCalls(t *testing.T) {
	for _, c := range []struct {
		list, call string
		want       bool
	}{
		{`['.*', {'*': ['.*']}]`, "runner manage.up", false},
		{`['@runner']`, "runner manage.up", true},
		{`['@runners']`, "runner manage.up", true},
		{`['@runner']`, "wheel key.accept", false},
		{`['@runner']`, "runner manage", false},
		{`['@jobs']`, "runner jobs.active", true},
		{`['@jobs']`, "runner manage.up", false},
		{`[{'@jobs': [lookup.*]}]`, "runner jobs.lookup_jid", true},
		{`[{'@jobs': [lookup.*]}]`, "runner jobs.active", false},
		{`[{'@wheel': [{key.accept: {kwargs: {match: web.*}}}]}]`, "wheel key.accept match=web1", true},
		{`[{'@wheel': [{key.accept: {kwargs: {match: web.*}}}]}]`, "wheel key.accept match=db1", false},
	} {
		list, _ := ParseList(load(t, c.list))
		words := strings.Fields(c.call)
		if got := list.AllowsCall(words[0], words[1], function.ParseArgs(words[2:])); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestWhatCannotBeReadGrantsNothing(t *testing.T) {
	for _, written := range []string{
		`['*']`, `[5]`, `[{web*: ['.*'], db*: ['.*']}]`, `[{'*': [{cmd.run: {arg: [id]}}]}]`,
		`[{'*': [{cmd.run: {args: ['(']}}]}]`, `[{'*': [{cmd.run: {kwargs: [a]}}]}]`, `[{'*': [[cmd.run]]}]`,
	} {
		list, problems := ParseList(load(t, written))
		allowed, _ := list.AllowsJob(Job{Fun: value.Str("cmd.run"), Arg: []value.Value{value.Str("id")}, Minions: []string{"web1"}}, resolve)
		if allowed || len(problems) != 1 {
			t.Errorf("%s: allowed is %v, with problems %v", written, allowed, problems)
		}
	}
}

func TestTables(t *testing.T) {
	table, _ := ParseTable(load(t, `{fred: [a], 'ops_.*': [b], 'admin%': [c], '*': [d]}`).(*value.Dict))
	testfleet.Expect(t, "a publisher", table.ForPublisher("ops_1").Value(), "['b', 'd']")
	testfleet.Expect(t, "a named login", table.ForLogin("fred", []string{"admin"}, false).Value(), "['a', 'c']")
	testfleet.Expect(t, "a permissive login", table.ForLogin("fred", nil, true).Value(), "['a', 'd']")
	testfleet.Expect(t, "another login", table.ForLogin("fre.", []string{"admin"}, false).Value(), "['c', 'd']")
	testfleet.Expect(t, "a peer", table.ForPeer("freda").Value(), "['a']")
}

func TestBlacklist(t *testing.T) {
	b, err := ParseBlacklist(load(t, `{users: [root, '^(?!sudo_).*x$'], modules: cmd.*}`).(*value.Dict))
	testfleet.Must(t, err)
	for call, want := range map[string]bool{"root test.ping": true, "max test.ping": true, "sudo_max test.ping": false, "fred [test.ping,cmd.run]": true} {
		if user, fun, _ := strings.Cut(call, " "); b.Forbids(user, load(t, fun)) != want {
			t.Errorf("%s: want %v", call, want)
		}
	}
	if _, err := ParseBlacklist(load(t, `{user: [root]}`).(*value.Dict)); err == nil {
		t.Error("a misspelt key was passed over")
	}
}
