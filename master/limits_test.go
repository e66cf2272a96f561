package master

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"brine/internal/config"
	"brine/internal/event"
	"brine/internal/files"
	"brine/internal/testfleet"
	"brine/internal/value"
	"brine/internal/wire"
	"brine/master/api"
	"brine/master/eauth"
	"brine/master/reactor"
	"brine/master/runners"
)

func TestARequestPastALimitIsRefused(t *testing.T) {
	b := newBench(t, "file_recv: true")
	v := b.minion("web1")
	long := func(bytes int) string { return strings.Repeat("x", bytes) }
	fired := func() *value.Dict { return dict(t, "{cmd: _minion_event, tag: app, data: {}}") }
	for what, c := range map[string]struct {
		most int
		load func(size int) *value.Dict
	}{
		"a tag":     {maxTagBytes, func(n int) *value.Dict { return fired().SetStr("tag", long(n)) }},
		"an origin": {maxOriginBytes, func(n int) *value.Dict { return fired().SetStr(event.OriginKey, long(n)) }},
		"a name in the mine": {maxMineNameBytes, func(n int) *value.Dict {
			return dict(t, "{cmd: _mine}").Set("data", value.NewDict().Set(long(n), nil))
		}},
		"an upload's folders": {maxUploadDepth, func(n int) *value.Dict {
			return dict(t, "{cmd: _file_recv, loc: 0, data: x}").Set("path", value.FromStrings(slices.Repeat([]string{"d"}, n)))
		}},
	} {
		within, err := v.try(c.load(c.most))
		past, _ := v.try(c.load(c.most + 1))
		if err != nil || within == value.Bool(false) || past != value.Bool(false) {
			t.Errorf("%s: got %v within the limit, and %v past it", what, within, past)
		}
	}
	reply, _ := v.try(fired().Set("events", value.NewList(slices.Repeat([]value.Value{fired()}, maxEventsInRequest+1)...)))
	expect(t, "too many events", reply, "False")
}

func TestAMineThatIsTooLargeIsRefused(t *testing.T) {
	testfleet.Large(t)
	reply, _ := newBench(t, "").minion("web1").try(dict(t, "{cmd: _mine}").Set("data", value.NewDict().Set("large", value.Bytes(make([]byte, maxMineBytes)))))
	expect(t, "the reply", reply, "False")
}

func TestASubscriberWithTooManyTopicsIsDisconnected(t *testing.T) {
	conn, _ := newBench(t, "").minion("web1").subscribe("")
	for i := range maxTopics + 1 {
		_ = conn.Send(wire.Subscription(fmt.Sprint(i))) // the last may find it closed
	}
	for err := error(nil); err == nil; {
		if _, err = conn.Receive(); os.IsTimeout(err) {
			t.Error("it is still connected")
		}
	}
}

func TestTheUsersOfPublisherACLAreBounded(t *testing.T) {
	dir := t.TempDir()
	settings := "publisher_acl:\n"
	for i := range maxGuests + 1 {
		settings += fmt.Sprintf("  user%d: []\n", i)
	}
	testfleet.Write(t, filepath.Join(dir, "master"), settings)
	crowded, err := config.LoadMaster(dir)
	must(t, err)
	_, err = (&Master{config: crowded}).guestAccounts(t.Context())
	testfleet.ExpectText(t, "the error", fmt.Sprint(err), "names 1001 users, and may name 1000")
}

func TestEventsThatTheReactorHasNoRoomForAreReported(t *testing.T) {
	b, reports := newBench(t, reactToDeploy), make(chan string, 1)
	b.write("react.sls", "")
	r := reactor.New(reactor.Env{
		Config: b.config, Log: slog.New(slog.DiscardHandler), Files: files.New(b.config.Sources, slog.New(slog.DiscardHandler), time.Now),
		Fire: func(_ string, data *value.Dict) { reports <- value.Repr(data) },
	})
	for range 10_002 {
		r.Offer(event.Event{Tag: "deploy/app", Data: value.NewDict()}, false)
	}
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { r.Run(ctx) })
	testfleet.ExpectText(t, "the report", <-reports, "2 events got no reaction, because 10000 were waiting")
	stop()
	go func() { running.Wait(); close(reports) }()
	for range reports { // until the reactor has ended
	}
}

func TestAUsersCallIsRefusedWhileTooManyAreUnderWay(t *testing.T) {
	b := newBench(t, "external_auth: {auto: {ops: ['@runner']}}")
	b.usersCalls.Store(maxUsersCalls)
	_, _, err := b.callAs(eauth.Login{Backend: "auto", User: "ops"}, runners.Runner, "test.arg", nil)
	expectError(t, "the call", err, api.ErrBusy)
}
