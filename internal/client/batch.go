package client

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"brine/internal/value"
)

// BatchSize is how many minions may run a job at once: a number, or a share of those that are up.
type BatchSize struct {
	amount  float64
	percent bool
}

// ParseBatchSize reads 10, 25% or %25.
func ParseBatchSize(text string) (BatchSize, error) {
	size := BatchSize{percent: strings.Contains(text, "%")}
	var err error
	size.amount, err = strconv.ParseFloat(strings.Trim(text, "% "), 64)
	if err != nil || !(size.amount >= 0 && size.amount <= math.MaxInt32) || !size.percent && size.amount != math.Trunc(size.amount) {
		return size, fmt.Errorf("a batch size is a number or a percentage, such as 10 or 25%%, not '%s'", text)
	}
	return size, nil
}

// Of returns the size for so many minions: rounded down, and at least one.
func (s BatchSize) Of(minions int) int {
	if s.percent {
		return max(1, int(s.amount/100*float64(minions)))
	}
	return max(1, int(s.amount))
}

// Batch says how a job goes through its minions.
type Batch struct {
	Size     BatchSize
	Wait     time.Duration // how long a place stays empty after a minion has finished
	FailHard bool          // end at the first return whose code is not 0
}

// BatchWatcher is told how a batch goes. Any field may be nil.
type BatchWatcher struct {
	Watcher                          // Published is called for each group
	Found    func(up, down []string) // after the first ping; down leaves out listed ids that have no key
	Starting func(minions []string)  // before each group is published
}

// BatchResult names the minions that gave no return. Each list is sorted.
type BatchResult struct {
	Down   []string // have no key or did not answer the first ping, and so got no job
	Silent []string // got the job, and then neither returned nor said that they were at work
	// Halted says that FailHard ended the batch. Those at work were not waited for, and the rest got no job.
	Halted             bool
	AtWork, NotStarted []string
}

// RunBatch pings the job's target, then runs the job on those that answered, in order of their
// ids, starting the next as soon as a place is free. Each group is a job with an id of its own.
func (c *Client) RunBatch(ctx context.Context, job Job, batch Batch, watcher BatchWatcher) (BatchResult, error) {
	up, down, missing, err := c.survey(ctx, job, "test.ping", func(Return) bool { return true })
	if err != nil {
		return BatchResult{}, err
	}
	if watcher.Found != nil {
		watcher.Found(up, down)
	}
	in, err := c.openInbox(ctx)
	if err != nil {
		return BatchResult{}, err
	}
	defer in.close()
	down = slices.Sorted(slices.Values(slices.Concat(down, missing)))
	run := &batchRun{Batch: batch, BatchResult: BatchResult{Down: down, NotStarted: up}, in: in, job: job, watcher: watcher, free: batch.Size.Of(len(up))}
	for err == nil && !run.Halted && len(run.NotStarted)+len(run.groups) > 0 {
		err = run.advance()
	}
	run.passOn()
	for _, group := range run.groups {
		run.AtWork = append(run.AtWork, group.silent()...)
	}
	slices.Sort(run.Silent)
	return run.BatchResult, err
}

// survey runs a function on a job's target, and returns the minions whose answer suits, those that gave none and those without a key.
func (c *Client) survey(ctx context.Context, job Job, fun string, suits func(Return) bool) (suited, silent, missing []string, err error) {
	question := Job{
		Target: job.Target, TargetType: job.TargetType, Delimiter: job.Delimiter, Fun: value.Str(fun),
		Timeout: job.Timeout, GatherTimeout: job.GatherTimeout,
	}
	silent, err = c.Run(ctx, question, Watcher{
		Published: func(p Published) { missing = p.Missing },
		Returned: func(r Return) {
			if suits(r) {
				suited = append(suited, r.Minion)
			}
		},
	})
	slices.Sort(suited)
	return suited, silent, missing, err
}

type batchRun struct {
	Batch
	BatchResult
	in      *inbox
	job     Job
	watcher BatchWatcher
	groups  []*gathering
	held    []Return // without Wait, passed on once the place that they freed is taken
	free    int
	resting []time.Time // when each place that Wait holds comes free, in order
}

func (b *batchRun) advance() error {
	for len(b.resting) > 0 && !b.resting[0].After(time.Now()) {
		b.resting, b.free = b.resting[1:], b.free+1
	}
	if n := min(b.free, len(b.NotStarted)); n > 0 {
		return b.start(b.NotStarted[:n:n])
	}
	b.passOn()
	var wake time.Time
	if len(b.resting) > 0 {
		wake = b.resting[0]
	}
	err := b.in.step(wake)
	b.groups = slices.DeleteFunc(b.groups, func(group *gathering) bool {
		if group.done() {
			b.lose(group.silent())
		}
		return group.done()
	})
	return err
}

func (b *batchRun) start(minions []string) error {
	if b.watcher.Starting != nil {
		b.watcher.Starting(minions)
	}
	job := b.job
	job.Target, job.TargetType, job.JID = value.FromStrings(minions), "list", ""
	group, err := b.in.start(job, Watcher{Published: b.watcher.Published, Returned: func(r Return) {
		if slices.Contains(minions, r.Minion) {
			b.take(r)
		}
	}})
	if err != nil && !errors.Is(err, ErrNoMinions) {
		return err
	}
	b.NotStarted, b.free = b.NotStarted[len(minions):], b.free-len(minions)
	// A key may have been removed since the ping.
	b.lose(slices.DeleteFunc(slices.Clone(minions), func(minion string) bool { return group != nil && group.awaited[minion] }))
	if group != nil {
		b.groups = append(b.groups, group)
	}
	return nil
}

func (b *batchRun) take(r Return) {
	b.vacate()
	b.Halted = b.Halted || b.FailHard && r.Retcode() != 0
	if b.held = append(b.held, r); b.Wait > 0 {
		b.passOn()
	}
}

func (b *batchRun) passOn() {
	for _, r := range b.held {
		if b.watcher.Returned != nil {
			b.watcher.Returned(r)
		}
	}
	b.held = nil
}

func (b *batchRun) lose(minions []string) {
	for _, minion := range minions {
		b.Silent = append(b.Silent, minion)
		b.vacate()
	}
}

func (b *batchRun) vacate() { b.resting = append(b.resting, time.Now().Add(b.Wait)) }

// Subset returns the job aimed at up to n of its minions, drawn from those that answer and have its functions.
// shuffle is rand.Shuffle. The error is ErrNoMinions if there are none.
func (c *Client) Subset(ctx context.Context, job Job, n int, shuffle func(n int, swap func(i, j int))) (Job, error) {
	needed := value.Strings(job.Fun)
	if name, single := value.AsString(job.Fun); single {
		needed = []string{name}
	}
	able, _, _, err := c.survey(ctx, job, "sys.list_functions", func(r Return) bool {
		offered := value.Strings(r.Data.Get("return"))
		return !slices.ContainsFunc(needed, func(name string) bool { return !slices.Contains(offered, name) })
	})
	if err == nil && (len(able) == 0 || n < 1) {
		err = ErrNoMinions
	}
	if err != nil {
		return job, err
	}
	shuffle(len(able), func(i, j int) { able[i], able[j] = able[j], able[i] })
	job.Target, job.TargetType = value.FromStrings(able[:min(n, len(able))]), "list"
	return job, nil
}
