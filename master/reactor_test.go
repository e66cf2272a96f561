package master

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"brine/internal/event"
	"brine/internal/pki"
	"brine/internal/testfleet"
	"brine/internal/value"
	"brine/internal/wire"
)

const reactToDeploy = "reactor:\n  - 'deploy/*': [DIR/react.sls]\n"

func TestAReactionPublishesItsRenderedJob(t *testing.T) {
	b := newBench(t, reactToDeploy)
	b.write("react.sls", "\ufeffsecond:\r\n  cmd.test.echo:\r\n    - tgt: web1\r\n    - arg: [{{ tag }}]\r\n"+
		"first:\n  local.cmd.run:\n    - order: 1\n    - tgt: 'L@{{ data.id }}'\n    - tgt_type: compound\n    - args:\n      - cmd: echo {{ data['data']['version'] }}\n")
	v := b.minion("web1")
	var keys []string
	for _, origin := range []string{"e-1", "e-2"} {
		v.request("{cmd: _minion_event, tag: deploy/app, data: {version: 7}, brine_origin: " + origin + "}")
		for _, want := range []string{"[{'__kwarg__': True, 'cmd': 'echo 7'}]", "['deploy/app']"} {
			job := b.next("salt/job/*/new").Data
			expect(t, "arg", job.Get("arg"), want)
			expect(t, "the report's job", b.next("brine/reactor/fired").Data.Str("jid"), job.Str("jid"))
			keys = append(keys, job.Dict("metadata").Str(wire.OnceField))
		}
	}
	distinct := map[string]bool{"": true}
	for _, key := range keys {
		distinct[key] = true
	}
	expect(t, "once keys of two actions on two events with equal content", len(distinct)-1, "4")
}

func TestAProbableDuplicateIsShownButGetsNoReaction(t *testing.T) {
	b := newBench(t, reactToDeploy)
	b.write("react.sls", "echo: {local.test.echo: [{tgt: web1}, {arg: ['{{ data.data.__pub_jid }}']}]}")
	v := b.minion("web1")
	for _, jid := range []string{"a", "a", "b"} {
		v.request("{cmd: _minion_event, tag: deploy/app, data: {__pub_jid: " + jid + "}}")
	}
	var seen []string
	for fired := 0; fired < 2 || len(seen) < 6; {
		switch e := b.next("*"); e.Tag {
		case "brine/reactor/fired":
			fired++
			fallthrough
		case "deploy/app", "brine/reactor/held":
			seen = append(seen, e.Tag)
		}
	}
	slices.Sort(seen)
	expect(t, "events", seen, "[brine/reactor/fired brine/reactor/fired brine/reactor/held deploy/app deploy/app deploy/app]")
}

func TestRunnerAndWheelReactions(t *testing.T) {
	b := newBench(t, "reactor:\n  - salt/auth: [DIR/accept.sls]\n  - salt/key: ['salt://announce.sls']\n  - 'salt/wheel/*': [DIR/loop.sls]\n")
	b.write("accept.sls", "{% if data.act == 'pend' and data.id.startswith('web') %}\naccept:\n  wheel.key.accept:\n    - match: {{ data.id }}\n{% endif %}\n")
	b.write("states/announce.sls", "tell:\n  runner.event.send:\n    - args:\n      - tag: accepted/{{ data.id }}\n")
	for _, id := range []string{"db1", "web1"} {
		expectError(t, id, b.visitor(id, "minion").signIn(wire.Trust{}), wire.Pending)
	}
	b.next("accepted/web1")
	expect(t, "accepted", b.listed(pki.Accepted), "[web1]")
	for e, err := range b.store.Events(t.Context(), time.Time{}, 0) {
		if must(t, err); e.Tag == "brine/reactor/error" {
			t.Errorf("the reactor reacted to its own doing: %s", value.Repr(e.Data))
		}
	}
}

func TestAReactionThatFailsIsAnEvent(t *testing.T) {
	b := newBench(t, reactToDeploy)
	for i, c := range [][2]string{
		{"", "no such file"},
		{"a: 1\nb: {{ missing }}\n", "react.sls:2"},
		{"- not a map", "expected a map"},
		{"x: {local.test.ping: []}", "needs a tgt"},
		{"x: {local.test.ping: [{tgt: '*'}, {batch: 2}]}", "lacks the option 'batch'"},
		{"x: {local.test.ping: [{tgt: nobody}]}", "no minions matched"},
		{"x: {remote.test.ping: []}", "local, runner, wheel or caller"},
		{"x: runner.cloud.profile", "'cloud.profile' is not available"},
	} {
		if i > 0 {
			b.write("react.sls", c[0])
		}
		must(t, b.client.Fire(t.Context(), event.Event{Tag: fmt.Sprint("deploy/", i)}))
		failure := b.next("brine/reactor/error").Data
		testfleet.ExpectText(t, c[0], failure.Str("error"), c[1])
		testfleet.ExpectText(t, "the file", failure.Str("file"), "react.sls")
	}
}
