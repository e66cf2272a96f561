package sim

import (
	"time"

	"brine/agent/failover"
	"brine/internal/event"
)

// As brine:heartbeat_timeout, and as the limit on a dial.
const silenceLimit = 5 * time.Second

// path is the network between one minion and one master. Its numbers count the faults now at work.
type path struct {
	*world
	master                 *master
	outboundLost, backLost int
	slow                   int
	unresolved, moved      int // the name has no address, or an old one where nobody answers
	keyPending             int
	conn                   *conn // the latest
}

func (p *path) latency() time.Duration {
	if p.slow > 0 {
		return p.between(100*time.Millisecond, 2*time.Second)
	}
	return p.between(time.Millisecond, 30*time.Millisecond)
}

// conn is one attempt and then its link. Once it has lost a message it is past
// saving, as TCP would be, and ends when the heartbeat notices.
type conn struct {
	*path
	process            *process
	attempt            int
	subscribed, ended  bool
	doomed, requesting bool
}

func (c *conn) tell(kind failover.InputKind, reason event.Reason) {
	c.process.step(failover.Input{Kind: kind, Master: c.master.index, Attempt: c.attempt, Reason: reason})
}

func (c *conn) failAfter(delay time.Duration, reason event.Reason) {
	c.process.after(delay, func() {
		// An attempt that was hung up may still report, if it lost that race.
		if !c.ended || c.oneIn(4) {
			c.ended = true
			c.tell(failover.Failed, reason)
		}
	})
}

func (c *conn) doom() {
	if !c.doomed {
		c.doomed = true
		c.failAfter(c.between(silenceLimit-time.Second, silenceLimit), event.ReasonPublishSilent)
	}
}

// toMaster arrives even if the minion has hung up or died since.
func (c *conn) toMaster(arrive func()) {
	c.after(c.latency(), func() {
		switch {
		case c.outboundLost > 0 || c.moved > 0:
			c.doom()
		case c.master.down > 0:
			c.failAfter(c.latency(), event.ReasonClosed)
		default:
			arrive()
		}
	})
}

func (c *conn) toMinion(arrive func()) {
	c.process.after(c.latency(), func() {
		if c.backLost > 0 || c.moved > 0 {
			c.doom()
		} else if !c.ended {
			arrive()
		}
	})
}

func (c *conn) roundTrip(then func()) { c.toMaster(func() { c.toMinion(then) }) }

func (c *conn) connect() {
	if c.unresolved > 0 {
		c.failAfter(c.latency(), event.ReasonResolve)
		return
	}
	c.roundTrip(func() {
		c.tell(failover.Reached, "")
		c.roundTrip(func() {
			if c.keyPending > 0 {
				c.failAfter(0, event.ReasonKeyPending)
				return
			}
			c.subscribed = true
			c.tell(failover.Connected, "")
		})
	})
}

// heartbeat ends an idle link whose path has begun to lose everything, unless the loss is brief.
func (p *path) heartbeat() {
	c := p.conn
	p.after(time.Second, func() {
		if c != nil && p.outboundLost+p.backLost+p.moved > 0 {
			c.doom()
		}
	})
}

func (p *path) cut() {
	if p.conn != nil {
		p.conn.failAfter(p.latency(), event.ReasonClosed)
	}
}
