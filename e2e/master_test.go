package e2e

import (
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"brine/internal/client"
	"brine/internal/config"
	"brine/internal/event"
	"brine/internal/target"
	"brine/internal/testfleet"
	"brine/internal/value"
	"brine/internal/wire"
)

// master is a master daemon, and all that its bus has carried over all its runs.
type master struct {
	*daemon
	address string
	client  *client.Client

	mu   sync.Mutex
	seen []event.Event
}

// newMaster configures a master without starting it. All have the same key and, by default, auto_accept.
func (f *fleet) newMaster(name, settings string) *master {
	address := newAddress()
	base := fmt.Sprintf("interface: %s\npublish_port: %s\nret_port: %s\nauto_accept: true\nworker_threads: 3\npillar_roots: {base: [%[4]s/pillar]}\nfile_roots: {base: [%[4]s/states]}\n",
		address, publishPort, requestPort, f.dir)
	return &master{daemon: f.newDaemon("master", name, f.masterBin, base, settings), address: address}
}

// master starts a master.
func (f *fleet) master(name, settings string) *master {
	f.t.Helper()
	return f.newMaster(name, settings).start()
}

// start launches the master, also after a kill, and returns once its events are being collected.
func (m *master) start() *master {
	m.t.Helper()
	settings, err := config.LoadMaster(m.dir)
	testfleet.Must(m.t, err)
	m.client = client.New(settings)
	// The workers of a stock master die a little after it.
	m.eventually("the last run's bus to close", func() bool {
		leftover, err := m.client.Subscribe(m.t.Context())
		if err == nil {
			_ = leftover.Close()
		}
		return err != nil
	})
	m.launch()
	var subscription *event.Subscription
	m.eventually(m.name+" to listen", func() bool {
		if !m.running() {
			m.t.Fatalf("%s exited", m.name)
		}
		conn, err := net.Dial("tcp", net.JoinHostPort(m.address, requestPort))
		if err == nil {
			_ = conn.Close()
			subscription, err = m.client.Subscribe(m.t.Context())
		}
		return err == nil
	})
	go func() {
		defer subscription.Close()
		for e, err := subscription.Next(); err == nil; e, err = subscription.Next() {
			m.mu.Lock()
			m.seen = append(m.seen, e)
			m.mu.Unlock()
		}
	}()
	return m
}

// events returns those so far whose tag matches a glob.
func (m *master) events(glob string) []event.Event {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(m.seen), func(e event.Event) bool { return !target.Glob(glob, e.Tag) })
}

// await returns the first event whose tag matches, once there is one.
func (m *master) await(glob string) event.Event {
	m.t.Helper()
	m.eventually(glob+" on "+m.name, func() bool { return len(m.events(glob)) > 0 })
	return m.events(glob)[0]
}

// publish sends a job to one minion and returns its id.
func (m *master) publish(minion, fun string, args ...string) string {
	m.t.Helper()
	published, err := m.client.Publish(m.t.Context(), client.Job{Target: value.Str(minion), Fun: value.Str(fun), Arg: value.FromStrings(args).Items})
	testfleet.Must(m.t, err)
	return published.JID
}

// ask runs a function on a minion that is connected, and returns its result.
func (m *master) ask(minion, fun string, args ...string) value.Value {
	m.t.Helper()
	return m.await(event.ReturnTag(m.publish(minion, fun, args...), minion)).Data.Get("return")
}

// reach waits until a minion answers a ping that was published here after this call began.
func (m *master) reach(minion string) {
	m.t.Helper()
	var jids []string
	var last time.Time
	pause := 300 * time.Millisecond
	if m.minionBin != brineBin {
		pause = 3 * time.Second // a stock minion forks for each ping, and on a busy machine falls behind for good
	}
	m.eventually(minion+" to answer "+m.name, func() bool {
		if time.Since(last) > pause {
			jid := wire.JobID(time.Now())
			_, _ = m.client.Publish(m.t.Context(), client.Job{Target: value.Str(minion), Fun: value.Str("test.ping"), JID: jid}) // its key may not be accepted yet
			jids, last = append(jids, jid), time.Now()
		}
		return slices.ContainsFunc(jids, func(jid string) bool { return len(m.events(event.ReturnTag(jid, minion))) > 0 })
	})
}

// report waits for a link report of a brine minion, the latest, that wanted accepts.
func (m *master) report(minion, what string, wanted func(event.LinkReport) bool) (report event.LinkReport) {
	m.t.Helper()
	m.eventually(fmt.Sprintf("%s to report %s to %s", minion, what, m.name), func() bool {
		reports := m.events(event.LinkTagPrefix + minion)
		if len(reports) == 0 {
			return false
		}
		report, _ = event.ParseLinkReport(reports[len(reports)-1])
		return wanted(report)
	})
	return report
}
