package master

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"brine/internal/accept"
	"brine/internal/client"
	"brine/internal/event"
	"brine/internal/pki"
	"brine/internal/testfleet"
	"brine/internal/value"
	"brine/internal/wire"
	"brine/internal/wire/zmtp"
)

// The tests here follow the numbered rules in docs/security.md.

var expect, expectError, must = testfleet.Expect, testfleet.ExpectError, testfleet.Must

const authenticationError = "{'error': {'name': 'AuthenticationError', 'message': 'Authentication error occurred.'}}"

func TestRule1OnlyListedCommandsAndOnlyLocalPublishing(t *testing.T) {
	b := newBench(t, "")
	v := b.minion("web1")
	for _, command := range []string{"_prep_auth_info", "_send_pub", "_return", "_pillar", "_serve_file", "_minion_event"} {
		load := dict(t, "{id: web1, tag: x, data: {}, jid: '1', return: 1}").SetStr("cmd", command).SetStr("key", b.secret)
		expect(t, "clear "+command, v.exchange(wire.ClearRequest(load)), "{}")
	}
	publish := func(command, key string) *value.Dict {
		return dict(t, "{tgt: '*', fun: test.ping, arg: []}").SetStr("cmd", command).SetStr("key", key)
	}
	for _, command := range []string{"publish", "runner", "wheel"} {
		for _, key := range []string{"", "wrong", b.secret + " ", b.secret[:10]} {
			expect(t, command+" with a wrong key", v.exchange(wire.ClearRequest(publish(command, key))), authenticationError)
		}
		reply, _ := b.dispatchClear(t.Context(), &peer{local: false}, publish(command, b.secret))
		expect(t, command+" from another machine", reply, authenticationError)
		sealed, _ := v.try(publish(command, b.secret))
		expect(t, "sealed "+command, sealed, "{}")
	}
	expect(t, "jobs and runs", len(b.drain("salt/[jrw]*")), "0")

	at := func(ip string) net.Addr { return &net.TCPAddr{IP: net.ParseIP(ip)} }
	expect(t, "who is local", []bool{
		accept.IsLocal(at("127.0.0.1"), at("127.0.0.9")), accept.IsLocal(at("::1"), at("::1")), accept.IsLocal(at("192.0.2.1"), at("192.0.2.1")), accept.IsLocal(at("192.0.2.2"), at("192.0.2.1")),
	}, "[true true true false]")
}

func TestRule2OldVersionsAreRefusedOnEveryRequest(t *testing.T) {
	v := newBench(t, "").minion("web1")
	signIn, _ := wire.NewSignIn(v.identity, wire.Trust{}).Request()
	sealed, _ := v.seal(dict(t, "cmd: _file_envs"))
	for _, request := range []*value.Dict{signIn, sealed} {
		for _, version := range []value.Value{value.Int(2), value.Int(0), nil, value.Str("3")} {
			expect(t, "version "+value.Repr(version), v.exchange(request.Copy().Set("version", version)), "'bad load'")
		}
		if v.exchange(request) == wire.BadLoad {
			t.Error("version 3 was refused")
		}
	}
}

func TestRule3BadIDsTouchNoPath(t *testing.T) {
	b := newBench(t, "auto_accept: true")
	v := b.visitor("", "minion")
	for _, id := range []string{"", ".", "..", "../escaped", "a/b", `a\b`, ".hidden", "a\x00b", "a\nb", "\x1b[2J", "\xff", strings.Repeat("x", 256)} {
		v.identity.ID = id
		expectError(t, fmt.Sprintf("id %q", id), v.signIn(wire.Trust{}), wire.Rejected)
	}
	files, _ := filepath.Glob(filepath.Join(b.dir, "pki", "*", "*"))
	_, err := os.Stat(filepath.Join(b.dir, "pki", "escaped"))
	expect(t, "key files", files, "[]")
	expectError(t, "a file outside the folders", err, fs.ErrNotExist)
	v.identity.ID = strings.Repeat("x", 255)
	must(t, v.signIn(wire.Trust{}))
}

func TestRule4EveryRequestIsBoundToOneMinion(t *testing.T) {
	b := newBench(t, "")
	b.write("pillar/top.sls", "base:\n  'id:db1': [{match: grain}, secret]\n")
	b.write("pillar/secret.sls", "password: hunter2\n")
	web, db := b.minion("web1"), b.minion("db1")
	event := dict(t, "{cmd: _minion_event, tag: forged, data: {}}")

	own, _ := web.seal(event)
	expect(t, "another's outer id", web.exchange(own.SetStr("id", "db1")), "'bad load'")

	forger := *web
	forger.session.Identity.ID = "db1"
	inner, _ := forger.seal(event)
	expect(t, "another's inner id", web.exchange(inner.SetStr("id", "web1")), "'bad load'")

	forger = *web
	forger.session.Key = web.session.Shared
	_, err := forger.try(event)
	expectError(t, "the shared key", err, wire.ErrWrongKey)

	forger = *web
	forger.session.Identity = wire.NewIdentity("web1", testfleet.Key(t, "other"), wire.Algorithms{})
	_, err = forger.try(event)
	expectError(t, "a tok of another key", err, wire.ErrWrongKey)

	expect(t, "forged events", len(b.drain("forged")), "0")
	expect(t, "pillar under a forged grains.id", web.pillar("grains: {id: db1}"), "{}")
	expect(t, "pillar of its owner", db.pillar("grains: {}"), "{'password': 'hunter2'}")
}

func TestRule5StoredKeysAreNeverReplaced(t *testing.T) {
	b := newBench(t, "brine: {max_pending_keys: 2}")
	first := b.minion("web1").identity.Keys.Public
	expectError(t, "a new key", b.visitor("new", "minion").signIn(wire.Trust{}), wire.Pending)
	for _, id := range []string{"web1", "new"} {
		expectError(t, "a second key for "+id, b.visitor(id, "other").signIn(wire.Trust{}), wire.Denied)
	}
	for path, want := range map[string]pki.PublicKey{"minions/web1": first, "minions_pre/new": first, "minions_denied/web1": testfleet.Key(t, "other").Public} {
		if stored, err := pki.ReadPublicKey(filepath.Join(b.dir, "pki", path)); !stored.Equal(want) {
			t.Errorf("%s holds the wrong key (%v)", path, err)
		}
	}

	v := b.visitor("garbage", "minion")
	for _, text := range []string{"", "not a key", first.PEM + "\ntrailing", "leading\n" + first.PEM, first.PEM + strings.Repeat(" ", 9000)} {
		v.identity.Keys.Public.PEM = text
		expectError(t, "a bad key", v.signIn(wire.Trust{}), wire.Rejected)
	}
	expectError(t, "the last pending key", b.visitor("second", "minion").signIn(wire.Trust{}), wire.Pending)
	expectError(t, "one too many", b.visitor("third", "minion").signIn(wire.Trust{}), wire.Full)
	expect(t, "pending", b.listed(pki.Pending), "[new second]")
}

func TestRule5StrangersCannotUseUpTheSignInRate(t *testing.T) {
	b := newBench(t, "brine: {max_sign_in_rate: 1}")
	for range 200 { // strangers who wait their turn
		b.doorway.strangers.Reserve()
	}
	testfleet.ExpectText(t, "a stranger", fmt.Sprint(b.visitor("new", "other").signIn(wire.Trust{})), "bad load")
	expect(t, "pending", b.listed(pki.Pending), "[]")
	b.minion("web1")
}

func TestRule6RemovingAKeyRotatesAndEndsTheSession(t *testing.T) {
	for name, remove := range map[string]func(path string) error{
		"deleted": os.Remove,
		"rejected": func(path string) error {
			return os.Rename(path, strings.Replace(path, "minions", "minions_rejected", 1))
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, "")
			gone, stays := b.minion("gone"), b.minion("stays")
			eavesdropping, _ := gone.subscribe("")
			listening, topic := stays.subscribe("")
			must(t, remove(filepath.Join(b.dir, "pki/minions/gone")))
			jid := b.ping("*").JID

			_, err := gone.session.OpenPublication(lastFrame(t, eavesdropping))
			expectError(t, "the very next job", err, wire.ErrWrongKey)
			_, err = gone.try(dict(t, "cmd: _file_envs"))
			expectError(t, "a request", err, wire.ErrWrongKey)
			b.next("key")

			// A brine minion that stays is handed the new key, and needs no sign-in.
			notice, err := stays.session.OpenNotice(lastFrame(t, listening), topic)
			must(t, err)
			stays.session.Shared = notice.Shared
			expect(t, "the job", stays.nextJob(listening).Str("jid"), jid)

			b.write("pki/minions/gone", gone.identity.Keys.Public.PEM)
			_, err = gone.try(dict(t, "cmd: _file_envs"))
			expectError(t, "the old session once the key is back", err, wire.ErrWrongKey)
		})
	}
}

func TestRule7Replays(t *testing.T) {
	b := newBench(t, "request_server_ttl: 600")
	v := b.minion("web1")
	envelope, nonce := v.seal(dict(t, "{cmd: _minion_event, tag: once, data: {}}"))
	reply := v.exchange(envelope)
	if _, err := v.session.OpenReply(reply, wire.NewNonce()); err == nil {
		t.Error("a reply fits another request")
	}
	_, err := v.session.OpenReply(reply, nonce)
	must(t, err)
	expect(t, "the replay", v.exchange(envelope), "'bad load'")
	old, _, _ := v.session.SealRequest(dict(t, "{cmd: _minion_event, tag: once, data: {}}"), time.Now().Add(-time.Hour))
	expect(t, "an old request", v.exchange(old), "'bad load'")
	expect(t, "events", len(b.drain("once")), "1")

	retried, nonce := v.seal(dict(t, "{cmd: _pillar, grains: {}}"))
	for range 2 {
		_, err := v.session.OpenPillar(v.exchange(retried), nonce)
		must(t, err)
	}

	jobs, _ := v.subscribe("")
	jid := b.ping("*").JID
	b.ping("*")
	if first, second := v.nextJob(jobs).Int("serial"), v.nextJob(jobs).Int("serial"); first < 1 || second <= first {
		t.Errorf("serials %d and %d do not rise", first, second)
	}
	for _, result := range []string{"first", "second"} {
		v.request(fmt.Sprintf("{cmd: _return, jid: '%s', return: %s}", jid, result))
	}
	stored, err := b.client.Runner(t.Context(), "jobs.lookup_jid", []value.Value{value.Str(jid)})
	must(t, err)
	expect(t, "the stored return", stored.Return, "{'web1': 'first'}")
}

func TestRule8PathsAreConfined(t *testing.T) {
	b := newBench(t, "")
	b.write("states/ok.sls", "fine")
	b.write("outside/top.sls", "base: {'*': [leak]}")
	b.write("outside/leak.sls", "secret: leaked")
	v := b.minion("web1")
	testfleet.ExpectText(t, "a served file", v.request("{cmd: _serve_file, saltenv: base, path: ok.sls, loc: 0}"), "fine")
	for _, load := range []string{
		"path: ../outside/leak.sls, saltenv: base, loc: 0", "path: " + b.dir + "/outside/leak.sls, saltenv: base, loc: 0",
		"path: leak.sls, saltenv: ../outside, loc: 0", "path: 'leak.sls?saltenv=../outside', saltenv: base, loc: 0", "path: ok.sls, saltenv: base, loc: -1",
	} {
		expect(t, load, v.request("{cmd: _serve_file, "+load+"}"), "{'data': '', 'dest': ''}")
	}
	for _, env := range []string{"pillarenv", "saltenv"} {
		expect(t, env, v.pillar("{grains: {}, "+env+": ../outside}").Has("secret"), "false")
	}
	expect(t, "an upload", v.request("{cmd: _file_recv, path: ['..', x], loc: 0, data: x}"), "False")
	_, err := b.client.Publish(t.Context(), client.Job{Target: value.Str("*"), Fun: value.Str("test.ping"), JID: "../x"})
	testfleet.ExpectText(t, "a job id", fmt.Sprint(err), "is not a job id")
}

func TestRule9MinionEventsAreFiltered(t *testing.T) {
	b := newBench(t, "")
	v := b.minion("web1")
	v.request("cmd: _file_envs")
	b.drain("*")
	send := func(tag string) {
		single := value.NewDict().SetStr("tag", tag).Set("data", value.NewDict().SetStr("id", "db1"))
		pretag, rest, _ := strings.Cut(tag, "/")
		for _, load := range []*value.Dict{
			single.Copy(),
			value.NewDict().Set("events", value.NewList(single)),
			value.NewDict().Set("events", value.NewList(single.Copy().SetStr("tag", rest))).SetStr("pretag", pretag),
		} {
			_, err := v.try(load.SetStr("cmd", "_minion_event"))
			must(t, err)
		}
	}
	for _, tag := range []string{
		"salt/job/1/new", "salt/job/1/publish", "salt/job/1/return", "salt/job/1/ret/web1", "salt/job/1/ret/db1", "salt/job/1/prog/db1/0",
		"salt/job/1/prog/web1/ret/db1", "salt/job/1/start/db1", "salt/job/1", "salt/key", "salt/auth", "key", "salt/run/1/ret", "salt/cloud/x/created",
		"salt/cluster/x", "salt/wheel/1/new", "salt/wheel/1/ret", "salt/presence/present", "minion/refresh/web1", "resource/refresh/db1",
		"salt/minion/db1/start", "salt/beacon/db1/load", "brine/link/db1", "brine/duplicate", "brine/presence/web1", "brine/reactor/error",
		"20260102030405000000", "a/b\n\nc",
	} {
		send(tag)
		expect(t, tag, len(b.drain(tag)), "0")
	}
	for _, tag := range []string{"salt/minion/web1/start", "salt/job/1/prog/web1/0", "salt/job/1/start/web1", "salt/beacon/web1/load", "brine/link/web1", "my/event"} {
		send(tag)
		events := b.drain(tag)
		expect(t, tag, len(events), "3")
		for _, e := range events {
			expect(t, "the sender of "+tag, e.Data.Str("id"), "web1")
			expect(t, "tok on the bus", e.Data.Has("tok"), "false")
		}
	}
}

func TestRule10TheBusProvesNothing(t *testing.T) {
	b := newBench(t, "")
	v := b.visitor("new", "minion")
	expectError(t, "before", v.signIn(wire.Trust{}), wire.Pending)
	jobs, _ := b.minion("web1").subscribe("")
	must(t, b.client.Fire(t.Context(),
		event.Event{Tag: "salt/key", Data: dict(t, "{id: new, act: accept, result: true}")},
		event.Event{Tag: "salt/job/1/publish", Data: dict(t, "{jid: '1', tgt: '*', fun: cmd.run, arg: [id]}")},
		event.Event{Tag: "test/last"}))
	b.next("test/last")
	expectError(t, "after an event that claims acceptance", v.signIn(wire.Trust{}), wire.Pending)
	jid := b.ping("*").JID
	expect(t, "the first job published", b.minion("web1").nextJob(jobs).Str("jid"), jid)
}

func TestRule11PillarIsOnlyForItsOwner(t *testing.T) {
	b := newBench(t, "")
	b.write("pillar/top.sls", "base: {web1: [secret]}")
	b.write("pillar/secret.sls", "password: hunter2")
	v := b.minion("web1")
	envelope, nonce := v.seal(dict(t, "{cmd: _pillar, grains: {}}"))
	reply := v.exchange(envelope)
	thief := v.session
	thief.Identity.Keys = testfleet.Key(t, "other")
	_, err := thief.OpenPillar(reply, nonce)
	expectError(t, "with the session key alone", err, wire.ErrWrongKey)
	got, err := v.session.OpenPillar(reply, nonce)
	must(t, err)
	expect(t, "with the private key", got.Data, "{'password': 'hunter2'}")

	ran := filepath.Join(b.dir, "ran")
	testfleet.ExpectText(t, "ext", value.Repr(v.pillar("{grains: {}, ext: {cmd_yaml: touch "+ran+"}}")), "on-demand ext_pillar")
	_, err = os.Stat(ran)
	expectError(t, "the minion's command", err, fs.ErrNotExist)
}

func TestRule12ReturnsAreChecked(t *testing.T) {
	b := newBench(t, "")
	v := b.minion("web1")
	for _, jid := range []string{"''", "../../x", "1/ret/db1", "[1]", "'a b'", strings.Repeat("9", 65) + "x"} {
		expect(t, "jid "+jid, v.request("{cmd: _return, return: 1, jid: "+jid+"}"), "False")
	}
	v.request("{cmd: _return, return: 1, jid: '20260102030405000000', resource_id: db1}")
	v.request("{cmd: _return, return: 2, jid: req, fun: test.echo, fun_args: [x]}")
	events := b.drain("salt/job/*")
	expect(t, "returns", len(events), "2")
	expect(t, "tag", events[0].Tag, "salt/job/20260102030405000000/ret/web1")
	expect(t, "resource_id", events[0].Data.Has("resource_id"), "false")
	if _, ok := wire.JobTime(events[1].Data.Str("jid")); !ok || value.Repr(events[1].Data.Get("arg")) != "['x']" {
		t.Errorf("a salt-call's return became %s", value.Repr(events[1].Data))
	}
}

func TestRule13BadInputCostsOnlyItsOwnConnection(t *testing.T) {
	b := newBench(t, "")
	greeting := append([]byte("\xff\x00\x00\x00\x00\x00\x00\x00\x00\x7f\x03\x00NULL"), make([]byte, 48)...)
	for _, address := range []string{b.RequestAddress(), b.PublishAddress()} {
		b.dial(address) // and says nothing
		for _, stream := range [][]byte{
			bytes.Repeat([]byte("GET / HTTP/1.1\r\n"), 8),
			binary.BigEndian.AppendUint64(append(bytes.Clone(greeting), 0x06), 1<<40),
			append(bytes.Clone(greeting), "\x04\x0a\x05READY\x0bSoc"...),
		} {
			conn := b.dial(address)
			_, _ = conn.Write(stream)
			must(t, conn.SetReadDeadline(time.Now().Add(testfleet.Patience)))
			if _, err := io.Copy(io.Discard, conn); os.IsTimeout(err) {
				t.Errorf("%q left its connection open", stream)
			}
		}
	}

	conn, err := zmtp.Open(b.dial(b.RequestAddress()), zmtp.Options{Role: zmtp.Request})
	must(t, err)
	manyElements := append([]byte{0xdd, 0, 0x10, 0, 0}, make([]byte, 1<<20)...)
	for _, frame := range [][]byte{
		nil, {0xc1}, {0x01}, {0x80}, {0xdd, 0xff, 0xff, 0xff, 0xff}, {0xc6, 0xff, 0xff, 0xff, 0xff}, bytes.Repeat([]byte{0x91}, 1<<20), manyElements,
	} {
		must(t, conn.Send(nil, frame))
		expect(t, fmt.Sprintf("the answer to %.8x", frame), string(lastFrame(t, conn)), "\xa8bad load")
	}

	must(t, conn.Send(make([]byte, 1<<20), nil))
	if _, err := conn.Receive(); err == nil {
		t.Error("a huge routing frame was echoed")
	}

	v := b.minion("web1")
	for _, command := range []string{"_return", "_minion_event", "_pillar", "_serve_file", "_file_hash", "_file_list", "_master_opts"} {
		for _, odd := range []string{"~", "1", "[1]", "{a: 1}", "x"} {
			load := dict(t, strings.ReplaceAll("{jid: X, return: X, tag: X, data: X, events: X, pretag: X, grains: X, path: X, loc: X, saltenv: X, pillarenv: X}", "X", odd))
			envelope, _ := v.seal(load.SetStr("cmd", command))
			if v.exchange(envelope) == wire.BadLoad {
				t.Errorf("%s with %s for every field crashed its handler", command, odd)
			}
		}
	}
}

func TestRule14SafeDefaultsAndPrivateFiles(t *testing.T) {
	b := newBench(t, "")
	expectError(t, "a new key", b.visitor("new", "other").signIn(wire.Trust{}), wire.Pending)
	v := b.minion("web1")
	for command, want := range map[string]string{"minion_pub": "{}", "minion_publish": "{}", "minion_runner": "{}", "_file_recv": "False"} {
		expect(t, command, v.request("{fun: test.ping, tgt: '*', arg: [], path: [x], cmd: "+command+"}"), want)
	}
	expect(t, "jobs and runs", len(b.drain("salt/[jr]*")), "0")

	b.Stop()
	must(t, os.RemoveAll(filepath.Join(b.dir, "pki")))
	b.start()
	b.visitor("new", "other").signIn(wire.Trust{}) //nolint:errcheck // it is pending, as above
	checked := 0
	for _, folder := range []string{"pki", "cache", "run"} {
		must(t, filepath.Walk(filepath.Join(b.dir, folder), func(path string, info fs.FileInfo, err error) error {
			if checked++; err == nil && info.Mode().Perm()&0o077 != 0 && !strings.HasSuffix(path, ".pub") {
				t.Errorf("%s has mode %v", path, info.Mode())
			}
			return err
		}))
	}
	if checked < 15 {
		t.Errorf("only %d files were checked", checked)
	}
}
