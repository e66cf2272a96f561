package views

import (
	"fmt"
	"testing"
	"time"

	"brine/backend/source"
	"brine/internal/value"
)

// BenchmarkJobsAndKeys draws 10,000 minions with keys on 3 masters, and jobs that a tenth of them never answer.
func BenchmarkJobsAndKeys(b *testing.B) {
	f, keys, prints, ids := newLargeFleet(), source.Keys{}, source.Fingerprints{}, value.NewList()
	for n := range largeSize {
		keys[largeID(n)], prints[largeID(n)] = source.KeyAccepted, []source.Fingerprint{{State: source.KeyAccepted, Sum: fmt.Sprintf("%095d", n)}}
		ids.Append(value.Str(largeID(n)))
	}
	var jid string
	for i := range 9 {
		from := "abc"[i%3:][:1]
		jid = fmt.Sprint("job", i)
		f.observe(from, keys)
		f.observe(from, prints)
		f.fire(from, "salt/job/"+jid+"/new", value.NewDict().SetStr("fun", "test.ping").Set("minions", ids))
		for n := range largeSize * 9 / 10 {
			f.fire(from, "salt/job/"+jid+"/ret/"+largeID(n), value.NewDict().SetStr("id", largeID(n)).Set("return", value.Bool(true)))
		}
	}
	f.now = f.now.Add(time.Minute)
	snapshot := f.Snapshot(f.now)
	b.Run("IdleSnapshot", func(b *testing.B) {
		for b.Loop() {
			f.Snapshot(f.now)
		}
	})
	for name, state := range map[string]State{
		"Jobs": {View: Jobs}, "Job": {View: Jobs, JobsView: JobsState{Open: jid}}, "LastRuns": {View: Jobs, JobsView: JobsState{LastRuns: true}},
		"Keys": {View: Keys}, "FilteredKeys": {View: Keys, Places: [ViewCount]Place{Keys: {Filter: "99"}}},
	} {
		state.Width, state.Height, state.Palette, state.Zone = 200, 50, Colors256, time.UTC
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				Render(snapshot, &state)
			}
		})
	}
}
