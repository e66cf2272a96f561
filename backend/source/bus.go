package source

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"brine/internal/event"
)

const (
	redialWait = 200 * time.Millisecond
	// Waits for another machine double from the first to the second.
	firstDistantWait, longestDistantWait = 500 * time.Millisecond, 15 * time.Second
	// A refused login is tried again seldom, so that it does not get the account locked.
	refusedWait = 5 * time.Minute

	// credsTag is a stock minion's event that holds its master's shared key.
	credsTag = "salt/auth/creds" //nolint:gosec // a tag
)

// stream is one connection to a live source. Next fails once the context of the dial ends.
type stream interface {
	Next() (event.Event, error)
	Close() error
}

// unsettled is a stream that may have more to give of how things stood when it was opened.
type unsettled interface{ unsettled() bool }

// dialer connects. It and its stream pass all but events to tell, from the caller's goroutine.
type dialer func(ctx context.Context, options Options, tell func(Fact)) (stream, error)

func dialSocket(path string) dialer {
	return func(ctx context.Context, _ Options, _ func(Fact)) (stream, error) {
		bus, err := event.Subscribe(ctx, path)
		if err != nil {
			return nil, err
		}
		return bus, nil
	}
}

// downError is why a source cannot be read, in words that need no more added.
type downError struct {
	reason string
	denied bool
}

func (d *downError) Error() string { return d.reason }

// watcher follows one live source.
type watcher struct {
	*master
	name, where string
	options     Options
	queue       *queue
	disk        *disk // nil unless keys and pillar are wanted
	settled     sync.Once
	member      atomic.Pointer[string] // its id in a cluster, as the far side of ssh has described it

	first chan firstTry
	late  chan struct{} // closed if Start has stopped waiting for that
	begun chan struct{} // closed once its outcome is in the queue

	down      bool
	replaying bool          // the stream has not settled yet
	ahead     time.Duration // the source's clock, of ours
	measured  bool
	newest    time.Time       // every stored event up to this _stamp has been dealt with
	overlap   map[stamped]int // taken from the history, and perhaps still to come on the bus
	pillars   map[cacheKey]toldPillars
}

type firstTry struct {
	stored     past
	subscribed bool
}

func newWatcher(s Source, options Options, q *queue) *watcher {
	return &watcher{
		master: s.master, name: s.name, where: s.where, options: options, queue: q, newest: options.Now(),
		first: make(chan firstTry), late: make(chan struct{}), begun: make(chan struct{}), pillars: map[cacheKey]toldPillars{},
	}
}

func (w *watcher) observe(fact Fact) Observation {
	return Observation{Source: w.name, Time: w.options.Now(), Fact: fact}
}

// awaitFirstTry gives up, once patience ends, only on a source on another machine.
func (w *watcher) awaitFirstTry(patience context.Context) (_ firstTry, inTime bool) {
	giveUp := patience.Done()
	if !w.distant {
		giveUp = nil
	}
	select {
	case first := <-w.first:
		<-w.begun
		return first, true
	case <-giveUp:
		close(w.late)
		return firstTry{}, false
	}
}

// run subscribes before it reads the past, so that the two meet.
func (w *watcher) run(ctx context.Context, workers *sync.WaitGroup) {
	bus, err := w.connect(ctx)
	stored := past(noPast)
	if err == nil || !w.asksRemote() || errors.Is(err, errRemoteDown) {
		stored = w.storedPast(ctx)
	}
	select {
	case w.first <- firstTry{stored, err == nil}:
	case <-w.late:
		for o := range stored {
			w.queue.put(ctx, o)
		}
	}
	if w.options.KeysAndData && w.keys != "" {
		w.disk = newDisk(w)
	}
	if err == nil {
		w.queue.put(ctx, w.observe(Connected{}))
	} else {
		w.lose(ctx, err)
	}
	close(w.begun)
	if w.disk != nil {
		workers.Go(func() { w.disk.run(ctx) })
	} else if w.options.KeysAndData {
		w.tellWatchedPillars(ctx)
	}
	w.follow(ctx, bus, err)
}

func (w *watcher) connect(ctx context.Context) (stream, error) {
	w.replaying = true
	return w.dial(ctx, w.options, func(fact Fact) { w.tell(ctx, fact) })
}

func (w *watcher) tell(ctx context.Context, fact Fact) {
	switch told := fact.(type) {
	case Settled:
		w.replaying = false
		w.settle(ctx)
		return
	case Skew:
		if w.measured {
			w.newest = w.newest.Add(w.ahead - told.Ahead) // it must go on naming the same _stamp
		}
		w.ahead, w.measured = told.Ahead, true
	case Description:
		told.Where, told.Recorded = w.where, false
		w.member.Store(&told.Member)
		fact = told
	case Pillar:
		if told.Compiled = told.Compiled.Add(-w.ahead); !w.isNews(told) {
			return
		}
		w.remember(told)
		fact = told
	}
	w.queue.put(ctx, w.observe(fact))
}

func (w *watcher) settle(ctx context.Context) {
	if w.options.Settle {
		w.settled.Do(func() { w.queue.put(ctx, w.observe(Settled{})) })
	}
}

// follow reads the bus, and dials again whenever there is none.
func (w *watcher) follow(ctx context.Context, bus stream, err error) {
	for failures := 0; ; failures++ {
		if bus != nil {
			since := w.options.Now()
			err = w.read(ctx, bus)
			_ = bus.Close()
			if w.lose(ctx, err); w.options.Now().Sub(since) > longestDistantWait {
				failures = 0
			}
		}
		if w.disk == nil {
			w.settle(ctx)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(w.wait(failures, err)):
		}
		if bus, err = w.connect(ctx); err == nil {
			w.catchUp(ctx)
			w.down = false
			w.queue.put(ctx, w.observe(Connected{Again: true}))
			w.disk.rescan()
		}
	}
}

func (w *watcher) wait(failures int, err error) time.Duration {
	if !w.distant {
		return redialWait
	}
	if down, ok := errors.AsType[*downError](err); ok && down.denied {
		return refusedWait
	}
	return min(firstDistantWait<<min(failures, 8), longestDistantWait)
}

func (w *watcher) read(ctx context.Context, bus stream) error {
	for {
		if more, ok := bus.(unsettled); w.disk == nil && (!ok || !more.unsettled()) {
			w.settle(ctx)
		}
		e, err := bus.Next()
		switch {
		case errors.Is(err, event.ErrMalformed):
			w.queue.put(ctx, w.observe(Gap{Reason: "skipped a " + err.Error(), Missed: 1}))
		case err != nil:
			return err
		case !strings.HasPrefix(e.Tag, credsTag) && !w.fromHistory(e):
			w.emit(ctx, w.options.Now(), e)
		}
	}
}

func (w *watcher) emit(ctx context.Context, at time.Time, e event.Event) {
	if stamp, ok := w.stampTime(e); ok && stamp.After(w.newest) && !stamp.After(w.options.Now().Add(w.leeway())) {
		w.newest = stamp
	}
	w.queue.put(ctx, Observation{Source: w.name, Time: at, Fact: NewEvent(e)})
	if id, refreshed := strings.CutPrefix(e.Tag, RefreshPrefix); refreshed {
		w.disk.refresh(id)
	}
}

// leeway is how far off a time may be, as another machine's skew is known only roughly.
func (w *watcher) leeway() time.Duration {
	if w.distant {
		return time.Second
	}
	return 0
}

func (w *watcher) lose(ctx context.Context, err error) {
	if w.down || ctx.Err() != nil {
		return
	}
	w.down = true
	gap := Gap{Down: true, Reason: err.Error()}
	role := "master"
	if w.minion != "" {
		role = "minion"
	}
	switch down, explained := errors.AsType[*downError](err); {
	case explained:
		gap.Denied = down.denied
	case errors.Is(err, fs.ErrPermission):
		gap.Reason, gap.Denied = "permission denied on "+w.socket+"; run as the "+role+"'s user or as root", true
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ECONNREFUSED):
		gap.Reason = "the " + role + " is not running: nothing answers at " + w.socket
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, syscall.ECONNRESET):
		gap.Reason = "the " + role + " closed its event bus"
	}
	w.queue.put(ctx, w.observe(gap))
}
