package master

import (
	"fmt"
	"testing"
	"time"

	"brine/internal/event"
	"brine/internal/testfleet"
	"brine/internal/value"
	"brine/internal/wire"
)

func TestAnAllowanceKeepsItsRateAndItsBound(t *testing.T) {
	var a allowance
	now := time.Unix(0, 0)
	spend := func(cost time.Duration) string {
		wait, booked := a.spend(cost, now)
		return fmt.Sprint(wait, " ", booked)
	}
	expect(t, "the largest message goes at once", spend(time.Hour), "0s true")
	expect(t, "and costs only the cap", spend(time.Second), "3s true")
	now = now.Add(time.Minute)
	for i := range 3 {
		expect(t, fmt.Sprint("burst ", i), spend(time.Second), "0s true")
	}
	for i := 1; i <= 15; i++ {
		expect(t, "beyond the burst", spend(time.Second), fmt.Sprintf("%ds true", i))
	}
	expect(t, "beyond the bound", spend(time.Second), "16s false")
	now = now.Add(time.Second)
	expect(t, "a refusal was not booked", spend(time.Second), "15s true")
}

func TestAFloodHoldsUpOnlyItsMinionAndIsReported(t *testing.T) {
	b := newBench(t, "")
	loud, quiet := b.minion("loud"), b.minion("quiet")
	owed := &b.keyring.lookup("loud").allowance
	owed.mu.Lock()
	owed.paidOff = time.Now().Add(time.Hour)
	owed.mu.Unlock()
	const flood = "{cmd: _minion_event, tag: flood, data: {}, brine_origin: e-1}"
	testfleet.ExpectText(t, "reply", loud.request(flood), wire.RetryField)
	expect(t, "another minion", quiet.request(flood), "None")
	report := b.next(event.OverloadTag).Data
	expect(t, "report", value.NewList(report.Get("kind"), report.Get("count"), report.Get("from")), "['minion_postponed', 1, ['loud']]")

	owed.mu.Lock()
	owed.paidOff = time.Time{}
	owed.mu.Unlock()
	b.drain("*")
	expect(t, "its retry", loud.request(flood), "None")
	expect(t, "stored once, and not as a duplicate", len(b.drain("flood")), "1")
}

func TestOverloadIsReportedOnceInAWhileWithItsCount(t *testing.T) {
	o, now := newOverloads(nil), time.Now()
	for i := range 8 {
		o.note(event.MinionSlowed, fmt.Sprint("web", i))
	}
	first := o.due(now)[0]
	expect(t, "first", value.NewList(first.Get("count"), first.Get("from")), "[8, ['web0', 'web1', 'web2', 'web3', 'web4']]")
	o.note(event.MinionSlowed, "web9")
	expect(t, "soon after", len(o.due(now.Add(time.Second))), "0")
	expect(t, "later", o.due(now.Add(overloadReportEvery))[0].Get("from"), "['web9']")
	expect(t, "once it has ended", len(o.due(now.Add(time.Hour))), "0")
}

func TestAListenerThatHasJustConnectedMissesNothing(t *testing.T) {
	b := newBench(t, "")
	for i := range 50 {
		listener, err := b.client.Subscribe(t.Context())
		testfleet.Must(t, err)
		b.bus.AwaitListeners()
		packed, _ := value.Pack(value.NewDict())
		b.bus.Publish(fmt.Sprint("test/", i), packed)
		b.events = listener
		b.fire("test/end", value.NewDict())
		expect(t, "first event", b.next("test/[0-9e]*").Tag, fmt.Sprint("test/", i))
		b.next("test/end")
		listener.Close()
	}
}
