package master

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"brine/internal/atomicfile"
	"brine/internal/client"
	"brine/internal/event"
	"brine/internal/history"
	"brine/internal/keys"
	"brine/internal/pki"
	"brine/internal/testfleet"
	"brine/internal/value"
	"brine/internal/wire"
	"brine/internal/wire/zmtp"
)

func TestSignInWithEitherHashAndASignedKey(t *testing.T) {
	b := newBench(t, "auto_accept: true\nmaster_sign_pubkey: true")
	signer, err := pki.ReadPublicKey(filepath.Join(b.dir, "pki/master_sign.pub"))
	must(t, err)
	own, other := testfleet.Key(t, "master").Public, testfleet.Key(t, "other").Public
	for _, algorithms := range []wire.Algorithms{{Encryption: wire.OAEPSHA1, Signing: wire.PKCS1SHA1}, {Encryption: wire.OAEPSHA224, Signing: wire.PKCS1SHA224}} {
		v := b.visitor("web1", "minion")
		v.identity.Algorithms = algorithms
		expectError(t, "no signing key", v.signIn(wire.Trust{}), wire.ErrBadSignature)
		expectError(t, "another signing key", v.signIn(wire.Trust{Signer: other.RSA}), wire.ErrBadSignature)
		expectError(t, "another fingerprint", v.signIn(wire.Trust{Signer: signer.RSA, Fingerprint: pki.Fingerprint(other.PEM, "")}), wire.ErrFingerprint)
		for _, pinned := range []pki.PublicKey{{}, own, other} {
			must(t, v.signIn(wire.Trust{Pinned: pinned, Signer: signer.RSA, Fingerprint: pki.Fingerprint(own.PEM, "")}))
			expect(t, "pillar", v.pillar("grains: {}"), "{}")
		}
	}
	v := b.visitor("web1", "minion")
	v.identity.Algorithms.Signing = "MD5"
	testfleet.ExpectText(t, "an unknown algorithm", fmt.Sprint(v.signIn(wire.Trust{})), "bad sig algo")
}

func TestAChangedMasterKeyIsNotTrusted(t *testing.T) {
	b := newBench(t, "")
	pinned := wire.Trust{Pinned: testfleet.Key(t, "other").Public}
	expectError(t, "accepted", b.minion("web1").signIn(pinned), wire.ErrMasterChanged)
	expectError(t, "pending", b.visitor("new", "minion").signIn(pinned), wire.ErrMasterChanged)
}

func TestTheDaemonAndACallShareASession(t *testing.T) {
	b := newBench(t, "")
	if daemon, call := b.minion("web1"), b.minion("web1"); !daemon.session.Key.Equal(call.session.Key) || daemon.session.Key.Equal(b.minion("web2").session.Key) {
		t.Error("a session key must be the same for one id, and differ between ids")
	}
}

func TestRotationOnRequest(t *testing.T) {
	b := newBench(t, "")
	v := b.minion("web1")
	before := v.session
	must(t, keys.RequestRotation(b.config.CacheDir, b.config.ID, b.config.User))
	b.next("key")
	must(t, v.signIn(wire.Trust{}))
	expect(t, "same shared key, same session", []bool{v.session.Shared.Equal(before.Shared), v.session.Key.Equal(before.Key)}, "[false true]")
}

func TestAStockSubscriberIsWokenAfterARestart(t *testing.T) {
	b := newBench(t, "")
	old := b.minion("web1").session
	b.Stop()
	b.start()
	conn, err := zmtp.Open(b.dial(b.PublishAddress()), zmtp.Options{Role: zmtp.Subscribe})
	must(t, err)
	must(t, conn.Send(wire.Subscription("")))
	frame := lastFrame(t, conn)
	_, err = old.OpenPublication(frame)
	expectError(t, "under the old key", err, wire.ErrWrongKey)
	job, err := b.minion("web1").session.OpenPublication(frame)
	must(t, err)
	expect(t, "its target", job.Get("tgt"), "[]")
}

func TestFilteringKeepsJobsFromOtherMinions(t *testing.T) {
	b := newBench(t, "zmq_filtering: true")
	web, db := b.minion("web1"), b.minion("db1")
	webJobs, _ := web.subscribe(wire.BroadcastTopic, wire.MinionTopic("web1"))
	dbJobs, _ := db.subscribe(wire.BroadcastTopic, wire.MinionTopic("db1"))
	allJobs, _ := db.subscribe("")
	forWeb := b.ping("web*").JID
	broadcast, err := b.client.Publish(t.Context(), client.Job{Target: value.Str("web1 or db1"), TargetType: "compound", Fun: value.Str("test.ping")})
	must(t, err)
	expect(t, "web1", []string{web.nextJob(webJobs).Str("jid"), web.nextJob(webJobs).Str("jid")}, fmt.Sprint([]string{forWeb, broadcast.JID}))
	expect(t, "db1", db.nextJob(dbJobs).Str("jid"), broadcast.JID)
	expect(t, "a subscriber that does not filter", []string{db.nextJob(allJobs).Str("jid"), db.nextJob(allJobs).Str("jid")}, fmt.Sprint([]string{forWeb, broadcast.JID}))
}

func TestEveryKindOfTargetIsPredicted(t *testing.T) {
	b := newBench(t, "nodegroups: {front: 'G@role:web', all: 'N@front or db1'}")
	b.write("pillar/top.sls", "base: {db1: [db]}")
	b.write("pillar/db.sls", "site: {dc: ams}")
	b.minion("web1").pillar("grains: {role: web, ipv4: [192.0.2.1]}")
	b.minion("db1").pillar("grains: {role: db, ipv4: [198.51.100.1]}")
	b.minion("new")
	for _, c := range [][3]string{
		{"glob", "*1", "[db1 web1] []"}, {"pcre", "web[0-9]", "[web1] []"}, {"list", "new,absent", "[new] [absent]"},
		{"grain", "role:w*", "[web1] []"}, {"grain_pcre", "role:d.", "[db1] []"}, {"pillar", "site:dc:a*", "[db1] []"},
		{"pillar_pcre", "site:dc:a.s", "[db1] []"}, {"ipcidr", "192.0.2.0/24", "[web1] []"},
		{"compound", "*1 and not I@site:dc:ams", "[web1] []"}, {"nodegroup", "all", "[db1 web1] []"},
	} {
		published, err := b.client.Publish(t.Context(), client.Job{TargetType: c[0], Target: value.Str(c[1]), Fun: value.Str("test.ping")})
		must(t, err)
		expect(t, c[0], fmt.Sprint(published.Minions, published.Missing), c[2])
	}
	_, err := b.client.Publish(t.Context(), client.Job{Target: value.Str("nobody"), Fun: value.Str("test.ping")})
	expectError(t, "no match", err, client.ErrNoMinions)
}

func TestARetriedPublishIsOneJob(t *testing.T) {
	b := newBench(t, "")
	v := b.minion("web1")
	publish := func(request string) string {
		load := dict(t, "{cmd: publish, tgt: '*', fun: test.ping, jid: '20260102030405000000'}").SetStr("key", b.secret).SetStr(wire.RequestField, request)
		reply, _ := v.exchange(wire.ClearRequest(load)).(*value.Dict)
		return reply.Dict("load").Str("jid")
	}
	first, again, other := publish("a"), publish("a"), publish("b")
	if first != again || other == first || other != publish("b") {
		t.Errorf("job ids %s, %s and, for another request in the same microsecond, %s", first, again, other)
	}
	expect(t, "a job id that was asked for by name", publish(""), first)
	expect(t, "new jobs", len(b.drain("salt/job/*/new")), "2")
}

func TestARepeatedOriginIsShownAndNotFiredAlsoAfterARestart(t *testing.T) {
	b := newBench(t, "")
	const sent = "{cmd: _minion_event, tag: deploy, data: {n: 1}, brine_origin: e-1}"
	b.minion("web1").request(sent)
	b.Stop()
	b.start()
	expect(t, "the acknowledgement", b.minion("web1").request(sent), "None")
	b.minion("web2").request(sent)
	var seen []string
	for _, e := range b.drain("*") {
		if dropped, ok := event.UnwrapDuplicate(e); ok {
			seen = append(seen, "dropped from "+dropped.Data.Str("id"))
		} else if e.Tag == "deploy" {
			seen = append(seen, "fired from "+e.Data.Str("id"))
		}
	}
	expect(t, "events", seen, "[dropped from web1 fired from web2]")
}

func TestNothingIsAcknowledgedThatIsNotOnDisk(t *testing.T) {
	b := newBench(t, "")
	v := b.minion("web1")
	db, err := history.Connect(history.Path(b.config.CacheDir), url.Values{})
	must(t, err)
	defer db.Close()
	_, err = db.Exec("CREATE TRIGGER full BEFORE INSERT ON events WHEN new.tag = 'deploy' BEGIN SELECT RAISE(FAIL, 'disk is full'); END")
	must(t, err)
	const sent = "{cmd: _minion_event, tag: deploy, data: {}, brine_origin: e-1}"
	testfleet.ExpectText(t, "to a brine minion", v.request(sent), wire.RetryField)
	_, err = v.try(dict(t, "{cmd: _minion_event, tag: deploy, data: {}}"))
	expectError(t, "to a stock minion", err, wire.ErrWrongKey)
	_, err = db.Exec("DROP TRIGGER full")
	must(t, err)
	expect(t, "the retry", v.request(sent), "None")
	expect(t, "events", len(b.drain("deploy")), "1")
}

func TestALargeReturnIsTrimmedOnTheBusAndKeptWhole(t *testing.T) {
	b := newBench(t, "max_event_size: 10000")
	large := strings.Repeat("x", 20000)
	b.minion("web1").request("{cmd: _return, jid: '1', return: {small: kept, large: " + large + "}}")
	expect(t, "on the bus", b.next("salt/job/1/ret/web1").Data.Get("return"), "{'small': 'kept', 'large': 'VALUE_TRIMMED'}")
	stored, err := b.client.Runner(t.Context(), "jobs.lookup_jid", []value.Value{value.Str("1")})
	must(t, err)
	testfleet.ExpectText(t, "stored", value.Repr(stored.Return), large)
}

func TestPresenceFollowsTheSignedInMinion(t *testing.T) {
	b := newBench(t, "presence_events: true\nloop_interval: 0.1\nmax_minions: 2")
	one, two := b.minion("web1"), b.minion("web2") // from one address
	one.request("cmd: _file_envs")
	two.request("cmd: _file_envs")
	for value.Repr(b.next("salt/presence/present").Data.Get("present")) != "['web1', 'web2']" {
		continue
	}
	expectError(t, "over max_minions", b.visitor("web3", "minion").signIn(wire.Trust{}), wire.Full)
	one.requests.Close()
	expect(t, "connected", b.next("brine/presence/web1").Data.Get("connected"), "False")
	expect(t, "lost", b.next("salt/presence/change").Data.Get("lost"), "['web1']")
}

func TestOnlyAffectedMinionsHearOfAPillarChange(t *testing.T) {
	b := newBench(t, "")
	b.write("pillar/top.sls", "base: {web1: [web], db1: [db]}")
	b.write("pillar/web.sls", "port: 80")
	b.write("pillar/db.sls", "port: 5432")
	web, db := b.minion("web1"), b.minion("db1")
	web.pillar("{grains: {}, brine_hold: true}")
	db.pillar("{grains: {}, brine_hold: true}")
	webNotices, topic := web.subscribe("")
	dbNotices, _ := db.subscribe("")

	must(t, atomicfile.Write(filepath.Join(b.dir, "pillar/web.sls"), []byte("port: 443"), 0o600))
	// Compiling for pillar.items must not pass for the minion holding the result.
	expect(t, "the next compile", web.pillar("grains: {}"), "{'port': 443}")
	notice, err := web.session.OpenNotice(lastFrame(t, webNotices), topic)
	must(t, err)
	expect(t, "changed", notice.PillarChanged, "true")
	jid := b.ping("*").JID
	expect(t, "the first that db1 hears", db.nextJob(dbNotices).Str("jid"), jid)

	var ports []int64
	for generation, err := range b.store.Generations(t.Context(), "web1", 0) {
		must(t, err)
		ports = append(ports, generation.Data.Int("port"))
	}
	expect(t, "generations", ports, "[80 443]")
}

func TestAStalledSubscriberCostsOnlyItself(t *testing.T) {
	b := newBench(t, "pub_hwm: 4")
	v := b.minion("web1")
	stalled, _ := v.subscribe("")
	healthy, _ := v.subscribe("")
	const jobs = 40 // more than the kernel buffers
	for range jobs {
		must(t, b.publisher.publish(value.NewDict().Set("arg", value.Bytes(make([]byte, 1<<19))), nil))
		lastFrame(t, healthy)
	}
	received := 0
	for _, err := stalled.Receive(); err == nil; _, err = stalled.Receive() {
		received++
	}
	if received >= jobs {
		t.Error("the stalled subscriber was never dropped")
	}
}

func TestASecondMasterLeavesTheFirstAlone(t *testing.T) {
	b := newBench(t, "")
	b.minion("web1")
	_, err := Start(t.Context(), b.config, Options{Log: slog.New(slog.DiscardHandler)})
	testfleet.ExpectText(t, "the second", fmt.Sprint(err), "another process is serving")
	b.next("salt/job/" + b.ping("*").JID + "/new")
}

func TestAStockClientFindsItsJobOnDisk(t *testing.T) {
	b := newBench(t, "")
	b.minion("web1").exchange(wire.ClearRequest(dict(t, "{cmd: publish, tgt: '*', fun: test.ping, jid: '1'}").SetStr("key", b.secret)))
	file := filepath.Join(b.config.CacheDir, "jobs/6b/86b273ff34fce19d6b804eff5a3f5747ada4eaa22f1d49c01e52ddb7875b4b/.minions.p")
	packed, err := os.ReadFile(file)
	must(t, err)
	expect(t, "minions", string(packed), "\x91\xa4web1")
	must(t, pruneJobCache(b.config.CacheDir, time.Now().Add(time.Hour)))
	_, err = os.Stat(file)
	expectError(t, "after its time", err, os.ErrNotExist)
}

func TestAStockMastersCacheIsTakenOverAndRemovedMinionsAreForgotten(t *testing.T) {
	b := newBench(t, "")
	b.Stop()
	for name, text := range map[string]string{
		"minions/old/data.p": "{grains: {role: web}, pillar: {dc: ams}}", "grains/new.p": "role: web", "pillar/new.p": "dc: ams", "grains/unaccepted.p": "role: web",
	} {
		packed, _ := value.Pack(dict(t, text))
		b.write("cache/"+name, string(packed))
	}
	b.write("pki/minions/old", "key")
	b.write("pki/minions/new", "key")
	b.start()
	published, err := b.client.Publish(t.Context(), client.Job{TargetType: "compound", Target: value.Str("G@role:web and I@dc:ams"), Fun: value.Str("test.ping")})
	must(t, err)
	expect(t, "minions", published.Minions, "[new old]")

	must(t, os.Remove(filepath.Join(b.dir, "pki/minions/old")))
	b.forgetRemovedMinions()
	known, err := b.store.MinionTimes(t.Context())
	must(t, err)
	expect(t, "known", slices.Collect(maps.Keys(known)), "[new]")
}

func TestAQuietStockMinionIsAskedWhetherItIsThere(t *testing.T) {
	b := newBench(t, "")
	conn, err := zmtp.Open(b.dial(b.PublishAddress()), zmtp.Options{Role: zmtp.Subscribe})
	must(t, err)
	must(t, conn.Send(wire.Subscription("")))
	lastFrame(t, conn)
	v := b.minion("web1")
	job := v.nextJob(conn)
	expect(t, "its target", job.Get("tgt"), "['web1']")
	v.request("{cmd: _return, return: true, jid: " + job.Str("jid") + "}")
	expect(t, "connected", b.next("brine/presence/web1").Data.Get("connected"), "True")
	expect(t, "returns on the bus", len(b.drain("salt/job/*")), "0")
}

// In virtual time, three times as many minions as can get in before they hang up all try at once, and keep trying.
func TestASignInStormDrains(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const perSecond, minions, patience, replyTakes = 20, 300, 5 * time.Second, 500 * time.Millisecond
		door, began := newTurnstile(perSecond), time.Now()
		var fleet sync.WaitGroup
		for i := range minions {
			fleet.Go(func() {
				time.Sleep(time.Duration(i) * 10 * time.Millisecond)
				for answered := false; !answered && time.Since(began) < time.Hour; {
					ctx, hangUp := context.WithCancel(t.Context())
					timer := time.AfterFunc(patience, hangUp)
					if door.pass(ctx, fmt.Sprint(i), make(cores, 1)) == nil {
						time.Sleep(replyTakes)
					}
					answered = timer.Stop()
					hangUp()
				}
			})
		}
		fleet.Wait()
		if took := time.Since(began); took < 14*time.Second || took > 20*time.Second {
			t.Errorf("took %v, where the rate allows 15 s", took)
		}
	})
}
