package master

import (
	"testing"

	"brine/internal/value"
)

func TestALoginNeedsARightPasswordAndThisMachine(t *testing.T) {
	b := newBench(t, "sharedsecret: right\nexternal_auth: {sharedsecret: {'*': ['.*', '@runner']}}\npublisher_acl_blacklist: {users: [barred]}")
	b.minion("web1")
	send := func(local bool, load string) value.Value {
		reply, _ := b.dispatchClear(t.Context(), &peer{local: local}, dict(t, load))
		return reply
	}
	refusal := func(reply value.Value) string {
		fields, _ := reply.(*value.Dict)
		return fields.Dict("error").Str("name")
	}
	const login, job = "eauth: sharedsecret, username: u, password: ", "cmd: publish, tgt: '*', fun: test.ping, user: root, kwargs: "
	expect(t, "a wrong password", send(true, "{cmd: mk_token, "+login+"wrong}"), "''")
	expect(t, "an unknown token", send(true, "{cmd: get_token, token: abc}"), "{}")
	made, _ := send(true, "{cmd: mk_token, "+login+"right}").(*value.Dict)
	token := "token: '" + made.Str("token") + "'"
	for _, load := range []string{"cmd: mk_token, " + login + "right", "cmd: get_token, " + token, "cmd: runner, fun: manage.up, " + token, job + "{" + token + "}"} {
		expect(t, "from another machine", refusal(send(false, "{"+load+"}")), "AuthenticationError")
	}
	for _, credentials := range []string{"token: abc", "token: [x]", login + "wrong", "eauth: auto, username: u"} {
		expect(t, credentials, refusal(send(true, "{"+job+"{"+credentials+"}}")), "AuthenticationError")
	}
	expect(t, "a barred user", refusal(send(true, "{"+job+"{eauth: sharedsecret, username: barred, password: right}}")), "AuthorizationError")
	expect(t, "jobs and runs", len(b.drain("salt/[jrw]*")), "0")

	send(true, "{"+job+"{"+token+"}}")
	expect(t, "the job's user, whatever it claims", b.next("salt/job/*/new").Data.Str("user"), "u")
}
