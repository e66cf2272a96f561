package outbox

import (
	"strconv"
	"strings"
	"testing"

	"brine/internal/value"
)

func TestAJobIDRunsOnce(t *testing.T) {
	r := newRig(t, Config{})
	expect(t, "first", r.begin("1", "a", ""), true)
	expect(t, "from another master while it runs", r.begin("1", "b", ""), false)
	r.end("1", "ok")
	r.end("1", "again")
	expect(t, "returns", r.connect("a")+r.connect("b"), "1=ok")
	for range 3 {
		expect(t, "later", r.begin("1", "a", ""), false)
		expect(t, "returns after a restart", r.restart().connect("a"), "")
	}
}

func TestARunningJobIsInterruptedByARestart(t *testing.T) {
	r := newRig(t, Config{})
	fields := value.NewDict().SetStr("fun", "cmd.run").Set("arg", value.NewList(value.Str("sleep 9"))).SetStr("user", "ops")
	r.Begin(Job{ID: "1", Master: "a", Fields: fields}, r.now)
	expect(t, "runs again", r.restart().restart().begin("1", "a", ""), false)
	r.SetRole("a", Active)
	expect(t, "returns", value.Repr(value.Tuple{r.take("a")[0]}), "({'cmd': '_return', 'jid': '1', 'fun': 'cmd.run', 'fun_args': ['sleep 9'], 'user': 'ops', 'return': '"+
		Interrupted+"', 'retcode': 1, 'success': False, 'brine_origin': 'e2-1'},)")
}

func TestAJobNestedToTheLimitIsStillRecorded(t *testing.T) {
	r, fields := newRig(t, Config{}), value.NewDict()
	for range value.MaxDepth {
		fields = value.NewDict().Set("metadata", fields)
	}
	r.Begin(Job{ID: "1", Master: "a", Fields: fields}, r.now)
	expect(t, "returns", r.restart().connect("a"), "1=interrupted")
}

func TestAOnceKeyGivesEveryJobTheFirstResult(t *testing.T) {
	r := newRig(t, Config{})
	expect(t, "the first", r.begin("1", "a", "key"), true)
	expect(t, "a follower", r.begin("2", "b", "key"), false)
	expect(t, "another key", r.begin("3", "a", "other"), true)
	expect(t, "before the result", r.connect("b"), "")
	r.end("1", "first")
	expect(t, "a", r.connect("a"), "1=first")
	expect(t, "b", r.drain("b"), "2=first")
	r.restart().restart()
	expect(t, "after restarts", r.begin("4", "b", "key"), false)
	expect(t, "an interrupted key", r.begin("5", "b", "other"), false)
	expect(t, "b", r.connect("b"), "4=first 5=interrupted")
}

func TestFollowersShareAnInterruption(t *testing.T) {
	r := newRig(t, Config{})
	r.begin("1", "a", "key")
	r.begin("2", "a", "key")
	expect(t, "returns", r.restart().connect("a"), "1=interrupted 2=interrupted")
}

func TestACrashAfterAKeysResultKeepsIt(t *testing.T) {
	disk := &noDisk{}
	disk.open(t).job("1", "a", "key", "first")
	disk.records = disk.records[:len(disk.records)-1]
	expect(t, "returns", disk.open(t).connect("a"), "1=first")
}

func TestAKeyOutlastsItsResult(t *testing.T) {
	r := newRig(t, Config{})
	r.job("1", "a", "old", strings.Repeat("o", rememberedBytes/2))
	r.job("2", "a", "new", strings.Repeat("n", rememberedBytes/2))
	r.job("3", "a", "huge", strings.Repeat("h", rememberedBytes))
	r.connect("a")
	r.restart().restart()
	for _, key := range []string{"old", "new", "huge"} {
		expect(t, key, r.begin(key, "a", key), false)
	}
	expect(t, "returns", r.connect("a"), "old=a job with  new=nnnnnnnnnnn huge=a job with ")
}

func TestTheOldestIDsAndKeysAreForgotten(t *testing.T) {
	disk := &noDisk{}
	r := disk.open(t)
	for i := range max(rememberedJobs, rememberedKeys) + 1 {
		r.job(strconv.Itoa(i), "a", "key"+strconv.Itoa(i), "ok")
		r.connect("a")
	}
	r = disk.open(t)
	expect(t, "the oldest id kept", r.begin("1", "a", ""), false)
	expect(t, "the id before it", r.begin("0", "a", ""), true)
	expect(t, "the oldest key kept", r.begin("x", "a", "key1"), false)
	expect(t, "the key before it", r.begin("y", "a", "key0"), true)
}
