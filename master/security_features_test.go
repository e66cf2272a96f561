package master

import (
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"brine/internal/function"
	"brine/internal/pki"
	"brine/internal/testfleet"
	"brine/internal/value"
	"brine/internal/wire"
)

// The rules of security_test.go, for logins, the API, the wheel, peers, the mine, uploads and autosigning.

const withLogins = `
sharedsecret: right
external_auth:
  sharedsecret:
    admin: ['.*', '@runner', '@wheel']
    ops: [test.ping, {'web*': [test.echo]}]
    nobody: []
netapi_enable_clients: [local_async, runner, wheel]
rest_cherrypy: {host: 127.0.0.1, port: 0, disable_ssl: true}
`

// post sends a YAML body to the API, and returns the status and the answer.
func (b *bench) post(path, token, body string) (status int, answer string) {
	b.t.Helper()
	request, err := http.NewRequestWithContext(b.t.Context(), http.MethodPost, "http://"+b.api.Address()+path, strings.NewReader(body))
	must(b.t, err)
	request.Header.Set("Content-Type", "application/x-yaml")
	request.Header.Set("X-Auth-Token", token)
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	must(b.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must(b.t, err)
	return response.StatusCode, string(text)
}

// runAs sends one command to the API with a user's password.
func (b *bench) runAs(user, fields string) (status int, answer string) {
	b.t.Helper()
	return b.post("/run", "", "{eauth: sharedsecret, password: right, username: "+user+", "+fields+"}")
}

func (b *bench) wheel(fun string, words ...string) string {
	return value.Repr(b.runReaction(b.t.Context(), "wheel", fun, function.ParseArgs(words), "root").Get("return"))
}

func TestRule1TheAPIDoesNothingBeyondAUsersList(t *testing.T) {
	b := newBench(t, withLogins)
	b.minion("web1")
	b.minion("db1")
	b.drain("*")
	for _, path := range []string{"/", "/run", "/minions", "/hook/x", "/keys", "/logout"} {
		for _, token := range []string{"", "wrong", b.secret} {
			status, _ := b.post(path, token, "{client: local_async, tgt: '*', fun: test.ping, mid: x, user: root, key: '"+b.secret+"'}")
			expect(t, path+" without a login", status, "401")
		}
	}
	for _, user := range []string{"ops", "nobody", "unlisted"} {
		for _, fields := range []string{
			"client: local_async, tgt: web1, fun: cmd.run, arg: [id]", "client: local_async, tgt: '*', fun: test.echo, arg: [x]",
			"client: local_async, tgt: [web1, db1], tgt_type: list, fun: test.echo, arg: [x]", "client: local_async, tgt: web1, fun: [test.ping, cmd.run], arg: [[], [id]]",
			"client: runner, fun: salt.cmd, arg: [test.ping]", "client: runner, fun: test.ping", "client: wheel, fun: key.delete, match: '*'",
		} {
			status, _ := b.runAs(user, fields+", user: root, key: '"+b.secret+"'")
			expect(t, user+": "+fields, status, "401")
		}
	}
	expect(t, "jobs, runs and hooks", len(b.drain("salt/[jrwn]*")), "0")
}

func TestRule1AUserReachesOnlyTheMinionsThatWereChecked(t *testing.T) {
	b := newBench(t, withLogins)
	b.minion("web1")
	b.minion("db1")
	// A minion on Windows matches a glob without regard to case.
	for _, fields := range []string{"tgt: '[wD][eB]*'", "tgt: 'web1 or DB1', tgt_type: compound", "tgt: 'web1,DB1', tgt_type: list"} {
		b.runAs("ops", "client: local_async, fun: test.echo, arg: [x], "+fields)
		job := b.next("salt/job/*/new").Data
		expect(t, fields, job.Str("tgt_type")+value.Repr(job.Get("tgt")), "list['web1']")
	}
}

func TestRule1TheBlacklistBindsPeers(t *testing.T) {
	b := newBench(t, "peer: {'.*': ['.*']}\npeer_run: {'.*': ['.*']}\npublisher_acl_blacklist: {modules: ['cmd.*'], users: ['minion:db1']}")
	v := b.minion("web1")
	for _, fun := range []string{"cmd.run", "'test.ping,cmd.run'"} {
		expect(t, fun, v.request("{cmd: minion_pub, tgt: '*', arg: [], fun: "+fun+"}"), "{}")
	}
	expect(t, "a listed peer's runner", b.minion("db1").request("{cmd: minion_runner, fun: test.arg}"), "{}")
	expect(t, "jobs and runs", len(b.drain("salt/[jr]*")), "0")
}

// YAML ends a line at U+2028, so a name that held one could add actions to a reaction that names it.
func TestRule3NoNameAddsALineToAReaction(t *testing.T) {
	b := newBench(t, strings.Replace(withLogins, "disable_ssl", "webhook_disable_auth: true, disable_ssl", 1)+"reactor: [{'*': [DIR/react.sls]}]")
	v := b.minion("web1")
	b.write("react.sls", "{% if 'new' in tag ~ data.id %}\nnote:\n  runner.test.arg:\n    - about: {{ data.id if tag == 'salt/auth' else tag }}\n{% endif %}")
	for _, mark := range []string{"\u2028", "\u2029", "\u0085", "\u202e"} {
		name := "new" + mark + "more: runner.test.raw_arg"
		expectError(t, fmt.Sprintf("the id %q", name), b.visitor(name, "minion").signIn(wire.Trust{}), wire.Rejected)
		taken, err := v.try(dict(t, "{cmd: _minion_event, data: {}}").SetStr("tag", name))
		expect(t, fmt.Sprintf("the tag %q", name), fmt.Sprint(taken, err), "false <nil>")
		hook, _ := b.post("/hook/"+url.PathEscape(name), "", "{}")
		login, _ := b.post("/login", "", fmt.Sprintf("{eauth: sharedsecret, password: right, username: %+q}", name))
		expect(t, fmt.Sprintf("the hook and the user %q", name), fmt.Sprint(hook, login), "400 401")
	}
	expectError(t, "a plain id", b.visitor("new", "minion").signIn(wire.Trust{}), wire.Pending)
	first := b.next("salt/run/*/new").Data
	expect(t, "the first reaction", first.Str("fun")+value.Repr(first.Get("fun_args")), "runner.test.arg[{'about': 'new'}]")
}

func TestRule3TheWheelTakesNoIDForAPathOrAGlob(t *testing.T) {
	b := newBench(t, "")
	for _, id := range []string{"../escaped", "a/b", ".hidden", "../master.pub"} {
		testfleet.ExpectText(t, id, b.wheel("key.gen_accept", id, "force=True"), "minion id")
		b.wheel("key.delete_dict", "{minions: ['"+id+"'], local: [master.pem, master.pub]}")
	}
	for _, match := range []string{"master.pem", "../master.pem", "*"} {
		expect(t, "printing "+match, b.wheel("key.print", "match='"+match+"'"), "{}")
	}
	_, err := os.Stat(filepath.Join(b.dir, "pki/master.pub"))
	must(t, err)

	for _, id := range []string{"*", "a,b", "a", "b", "?"} {
		expectError(t, id, b.visitor(id, "minion").signIn(wire.Trust{}), wire.Pending)
	}
	b.wheel("key.accept_dict", "{minions_pre: ['*']}")
	b.wheel("key.reject_dict", "{minions_pre: 'a,b'}")
	b.wheel("key.delete_dict", "{minions_pre: ['?']}")
	expect(t, "accepted, rejected, pending", fmt.Sprint(b.listed(pki.Accepted), b.listed(pki.Rejected), b.listed(pki.Pending)), "[*] [a,b] [a b]")
}

func TestRule4AMinionChangesOnlyItsOwnMineFilesAndKey(t *testing.T) {
	b := newBench(t, "file_recv: true\npeer: {db1: ['.*']}\npeer_run: {db1: ['.*']}")
	web, db := b.minion("web1"), b.minion("db1")
	db.request("{cmd: _mine, data: {ip: 1}}")
	forger := *web
	forger.session.Identity.ID = "db1"
	for _, load := range []string{
		"cmd: _mine, data: {ip: 2}", "cmd: _mine_flush", "cmd: _file_recv, path: [x], loc: 0, data: x", "cmd: revoke_auth",
		"cmd: minion_pub, fun: test.ping, tgt: '*'", "cmd: minion_runner, fun: manage.present",
	} {
		envelope, _ := forger.seal(dict(t, "{"+load+"}"))
		expect(t, load, web.exchange(envelope.SetStr("id", "web1")), "'bad load'")
	}
	expect(t, "the mine", db.request("{cmd: _mine_get, tgt: '*', fun: ip}"), "{'db1': 1}")
	expect(t, "jobs and runs", len(b.drain("salt/[jr]*")), "0")
}

func TestRule5AutosigningReplacesNoKey(t *testing.T) {
	b := newBench(t, "autosign_file: DIR/autosign\nautosign_grains_dir: DIR/grains")
	b.minion("web1")
	b.write("autosign", "web*\n")
	b.write("pki/minions_autosign/web1", "")
	expectError(t, "another key", b.visitor("web1", "other").signIn(wire.Trust{}), wire.Denied)
	must(t, b.visitor("web1", "minion").signIn(wire.Trust{}))
}

// PostgreSQL takes no NUL in text, so one such pending key would cut a master off from its cluster.
func TestRule5AKeyHoldsNoTextOfAStrangersChoice(t *testing.T) {
	b := newBench(t, "")
	v := b.visitor("new", "minion")
	clean := v.identity.Keys.Public.PEM
	for _, label := range []string{"\x00", "\x1b[2J", "PUBLIC KEY\x00", "CERTIFICATE"} {
		v.identity.Keys.Public.PEM = strings.ReplaceAll(clean, "PUBLIC KEY", label)
		expectError(t, fmt.Sprintf("the label %q", label), v.signIn(wire.Trust{}), wire.Rejected)
	}
	expect(t, "pending", b.listed(pki.Pending), "[]")
}

func TestRule6TheWheelEndsASession(t *testing.T) {
	b := newBench(t, "")
	for id, change := range map[string][]string{"deleted": {"key.delete"}, "rejected": {"key.reject", "include_accepted=True"}, "replaced": {"key.gen_accept", "force=True"}} {
		b.minion("stays")
		v := b.minion(id)
		jobs, _ := v.subscribe("")
		b.wheel(change[0], append([]string{id}, change[1:]...)...)
		b.ping("*")
		_, err := v.session.OpenPublication(lastFrame(t, jobs))
		expectError(t, id+": the next job", err, wire.ErrWrongKey)
		_, err = v.try(dict(t, "{cmd: _mine_get, tgt: '*', fun: ip}"))
		expectError(t, id+": a request", err, wire.ErrWrongKey)
	}
}

func TestRule7NoJobPassesForARepeatOfAnother(t *testing.T) {
	b := newBench(t, withLogins)
	v := b.minion("web1")
	roots := b.ping("*").JID
	jobs, _ := v.subscribe("")
	for _, try := range [][3]string{
		{roots, "fun: test.ping", "400"}, {"1", "fun: test.echo, arg: [a]", "200"}, {"1", "fun: test.echo, arg: [b]", "400"},
		{"1", "fun: test.ping", "400"}, {"1", "fun: test.echo, arg: [a]", "200"},
		// Returns under these ids are not kept, and those of nocache are every minion's.
		{"nocache", "fun: test.ping", "400"}, {summonsPrefix + "1", "fun: test.ping", "400"},
	} {
		status, _ := b.runAs("ops", "client: local_async, tgt: web1, jid: '"+try[0]+"', "+try[1])
		expect(t, try[0]+" "+try[1], status, try[2])
	}
	for _, fun := range []string{"test.ping", "test.echo"} {
		_, _ = b.dispatchClear(t.Context(), &peer{local: true},
			dict(t, "{cmd: publish, tgt: web1, brine_request: r, fun: "+fun+", kwargs: {eauth: sharedsecret, username: ops, password: right}}"))
	}
	b.ping("*")
	var sent []string
	for range 4 {
		job := v.nextJob(jobs)
		sent = append(sent, job.Str("fun")+value.Repr(job.Get("arg")))
	}
	expect(t, "what went out", sent, "[test.echo['a'] test.echo['a'] test.ping[] test.ping[]]")
}

func TestRule8TheAPIsFilesAreConfined(t *testing.T) {
	b := newBench(t, "rest_cherrypy: {host: 127.0.0.1, port: 0, disable_ssl: true, static: DIR/static}")
	b.write("static/page", "fine")
	must(t, os.Symlink("../pki/master.pem", filepath.Join(b.dir, "static/link")))
	for path, want := range map[string]string{"page": "200", "link": "404", "../pki/master.pem": "404", "%2e%2e%2fpki%2fmaster.pem": "404", "/" + b.dir + "/pki/master.pem": "404"} {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+b.api.Address()+"/static/"+path, nil)
		request.Close = true
		response, err := http.DefaultClient.Do(request)
		must(t, err)
		must(t, response.Body.Close())
		expect(t, path, response.StatusCode, want)
	}
}

func TestRule9AMinionCannotPoseAsTheAPIOrTheCluster(t *testing.T) {
	b := newBench(t, "")
	v := b.minion("web1")
	for _, tag := range []string{"salt/netapi/hook", "salt/netapi/hook/deploy", "salt/batch/1/done", "brine/cluster/status"} {
		expect(t, tag, v.request("{cmd: _minion_event, post: {ref: main}, data: {}, tag: "+tag+"}"), "False")
	}
	v.request("{cmd: _minion_event, tag: mine, data: {}, brine_cluster: {member: other}}")
	expect(t, "a claim to come from another member", b.next("mine").Data.Has("brine_cluster"), "false")
}

func TestRule10AHookFiresOnlyBelowItsOwnTag(t *testing.T) {
	b := newBench(t, strings.Replace(withLogins, "disable_ssl", "webhook_disable_auth: true, disable_ssl", 1))
	b.next("test/listening")
	for _, path := range []string{"/hook/../../job/1/new", "/hook/a%0A%0Ab", "/hook/%1B%5B2J", "/hook/%ff"} {
		b.post(path, "", "{id: web1, act: accept}")
	}
	var fired []string
	for _, e := range b.drain("salt/*") {
		fired = append(fired, e.Tag+" "+e.Data.Str("id"))
	}
	expect(t, "tags and senders", fired, "[salt/netapi/hook/../../job/1/new ]")
}

func TestRule11APeerLearnsNoPillarOfAnother(t *testing.T) {
	b := newBench(t, "peer: {web1: [test.ping]}\npeer_run: {web1: [manage.present]}")
	b.write("pillar/top.sls", "base: {db1: [secret]}")
	b.write("pillar/secret.sls", "password: hunter2")
	web, db := b.minion("web1"), b.minion("db1")
	db.pillar("grains: {}")
	db.request("{cmd: _mine, data: {ip: 1}}")
	for _, guess := range []string{
		"tgt: 'password:h*', tgt_type: pillar", "tgt: 'password:h', tgt_type: pillar_pcre", "tgt: 'I@password:h*', tgt_type: compound", "tgt: 'J@password:h.*', tgt_type: compound",
	} {
		expect(t, guess, web.request("{cmd: minion_pub, fun: test.ping, "+guess+"}")+web.request("{cmd: _mine_get, fun: ip, "+guess+"}"), "{}{}")
	}
	for _, fun := range []string{"cache.pillar", "pillar.show_pillar"} {
		expect(t, fun, web.request("{cmd: minion_runner, arg: [db1], fun: "+fun+"}"), "{}")
	}
}

func TestRule13OddFieldsCrashNoNewerHandler(t *testing.T) {
	b := newBench(t, withLogins+"file_recv: true\npeer: {'.*': ['.*']}\npeer_run: {'.*': [manage.present]}")
	v := b.minion("web1")
	for _, odd := range []string{"~", "1", "-1", "[1]", "[[]]", "{a: 1}", "x", "''"} {
		fields := strings.ReplaceAll("fun: X, arg: X, kwarg: X, tgt: X, tgt_type: X, jid: X, data: X, path: X, loc: X, no_parse: X, match: X, metadata: X", "X", odd)
		for _, command := range []string{"_mine", "_mine_get", "_mine_delete", "minion_pub", "pub_ret", "minion_runner", "_file_recv"} {
			envelope, _ := v.seal(dict(t, "{"+fields+"}").SetStr("cmd", command))
			if v.exchange(envelope) == wire.BadLoad {
				t.Errorf("%s with %s for every field crashed its handler", command, odd)
			}
		}
		for _, client := range []string{"local_async", "runner", "wheel", odd} {
			if status, answer := b.runAs("admin", "client: "+client+", "+fields); status >= http.StatusInternalServerError {
				t.Errorf("%s with %s for every field gave %s", client, odd, answer)
			}
		}
	}
}

// Logins open sock_dir to passers-by, so each file must keep them out by itself.
func TestRule14FeaturesLeaveNoFileOpenToOthers(t *testing.T) {
	b := newBench(t, withLogins+"file_recv: true")
	v := b.minion("web1")
	v.pillar("grains: {}")
	expect(t, "an upload", v.request("{cmd: _file_recv, path: [etc, shadow], loc: 0, data: x}"), "True")
	b.wheel("key.gen_keys", "keyname=made")
	b.wheel("key.delete", "web1")
	var open []string
	for _, folder := range []string{"cache", "run", "pki"} {
		must(t, filepath.WalkDir(filepath.Join(b.dir, folder), func(path string, entry fs.DirEntry, _ error) error {
			if info, err := entry.Info(); err == nil && info.Mode().Perm()&0o066 != 0 && !strings.HasSuffix(path, ".pub") {
				open = append(open, entry.Name())
			}
			return nil
		}))
	}
	expect(t, "what others may open", open, "[returns_login.ipc]")
}
