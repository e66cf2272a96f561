package source

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"strings"
	"sync"
	"syscall"
	"time"

	"brine/internal/event"
)

const redialWait = 200 * time.Millisecond

// watcher follows one live master.
type watcher struct {
	*master
	name    string
	options Options
	queue   *queue
	disk    *disk // nil unless keys and pillar are wanted

	down    bool
	newest  time.Time       // every stored event up to this _stamp has been dealt with
	overlap map[stamped]int // taken from the history, and perhaps still to come on the bus
}

func (w *watcher) observe(fact Fact) Observation {
	return Observation{Source: w.name, Time: w.options.Now(), Fact: fact}
}

// start makes the first try before it returns, so that the past it gives meets the live events.
func (w *watcher) start(ctx context.Context, workers *sync.WaitGroup) (_ past, subscribed bool) {
	w.newest = w.options.Now()
	bus, err := event.Subscribe(ctx, w.socket)
	stored := w.storedPast(ctx)
	if w.options.KeysAndData && w.keys != "" {
		w.disk = newDisk(w)
	}
	if err == nil {
		w.queue.put(ctx, w.observe(Connected{}))
	} else {
		w.lose(ctx, err)
	}
	if w.disk != nil {
		workers.Go(func() { w.disk.run(ctx) })
	}
	workers.Go(func() { w.follow(ctx, bus) })
	return stored, err == nil
}

// follow reads the bus, and dials again whenever there is none.
func (w *watcher) follow(ctx context.Context, bus *event.Subscription) {
	for {
		if bus != nil {
			err := w.read(ctx, bus)
			_ = bus.Close()
			w.lose(ctx, err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(redialWait):
		}
		if bus, _ = event.Subscribe(ctx, w.socket); bus != nil {
			w.catchUp(ctx)
			w.down = false
			w.queue.put(ctx, w.observe(Connected{Again: true}))
			w.disk.rescan()
		}
	}
}

func (w *watcher) read(ctx context.Context, bus *event.Subscription) error {
	for {
		e, err := bus.Next()
		switch {
		case errors.Is(err, event.ErrMalformed):
			w.queue.put(ctx, w.observe(Gap{Reason: "skipped a " + err.Error(), Missed: 1}))
		case err != nil:
			return err
		case !w.fromHistory(e):
			w.emit(ctx, w.options.Now(), e)
		}
	}
}

func (w *watcher) emit(ctx context.Context, at time.Time, e event.Event) {
	if w.history != "" {
		if stamp, ok := e.Time(); ok && stamp.After(w.newest) && !stamp.After(w.options.Now()) {
			w.newest = stamp
		}
	}
	w.queue.put(ctx, Observation{Source: w.name, Time: at, Fact: NewEvent(e)})
	if id, refreshed := strings.CutPrefix(e.Tag, RefreshPrefix); refreshed {
		w.disk.refresh(id)
	}
}

func (w *watcher) lose(ctx context.Context, err error) {
	if w.down || ctx.Err() != nil {
		return
	}
	w.down = true
	gap := Gap{Down: true, Reason: err.Error()}
	switch {
	case errors.Is(err, fs.ErrPermission):
		gap.Reason, gap.Denied = "permission denied on "+w.socket+"; run as the master's user or as root", true
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ECONNREFUSED):
		gap.Reason = "the master is not running: nothing answers at " + w.socket
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, syscall.ECONNRESET):
		gap.Reason = "the master closed its event bus"
	}
	w.queue.put(ctx, w.observe(gap))
}
