package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"

	"brine/agent/modules"
	"brine/agent/outbox"
	"brine/internal/config"
	"brine/internal/event"
	"brine/internal/files"
	"brine/internal/function"
	"brine/internal/pillar"
	"brine/internal/value"
	"brine/internal/wire"
)

// CallRequest is one function to run in this process, as salt-call does.
type CallRequest struct {
	Fun        string
	Arg        []value.Value // a job's argument list
	Local      bool          // use no master, as with file_client: local
	Metadata   *value.Dict
	Unreported bool // send the master no return
}

// Call runs a function and, unless it is local, reports its return to a master.
// The error is for a call that could not be made; wire.Pending is among its causes
// if that is because the key is not accepted yet.
func Call(ctx context.Context, configured *config.Minion, options Options, request CallRequest) (function.Result, error) {
	shared, err := newMinion(ctx, configured, options)
	if err != nil {
		return function.Result{}, err
	}
	c := &caller{minion: shared, ctx: ctx, callEpoch: newEpoch()}
	// An event can wait in the outbox, so it needs no master now.
	canWait := request.Fun == "event.send" || request.Fun == "event.fire_master"
	if request.Local || configured.FileClient == "local" {
		c.tree = files.New(configured.Sources, options.Log, time.Now)
		c.local = pillar.New(configured.Sources, pillar.Options{Log: options.Log, Files: c.tree})
	} else {
		if err := shared.prepareLinks(); err != nil {
			return function.Result{}, err
		}
		tries := configured.MasterTries
		if canWait {
			tries = 1
		}
		c.links = c.connect(ctx, tries)
		defer c.links.close()
	}
	if err := c.loadPillar(ctx, false); err != nil && !canWait {
		return function.Result{}, err
	}
	job := value.NewDict().SetStr("fun", request.Fun).SetStr("jid", wire.JobID(time.Now())).Set("pid", value.Int(os.Getpid())).SetStr("tgt", "salt-call")
	if request.Metadata != nil {
		job.Set("metadata", request.Metadata)
	}
	result := modules.New(c).Run(ctx, job, request.Fun, request.Arg)
	if c.local == nil && !request.Unreported && function.KindOf(result.Err) != function.Missing {
		c.report(ctx, outbox.Echo(job).Set("fun_args", value.NewList(request.Arg...)).Update(fieldsOf(ctx, result)))
	}
	return result, nil
}

// caller is the modules.Host of a single call. What concerns the daemon, it passes on to it.
type caller struct {
	*minion
	ctx    context.Context // for the Host methods that take none
	local  *pillar.Compiler
	tree   *files.Server
	links  *callLinks
	pillar *value.Dict
	// The outbox numbers what it adds under the minion's epoch, so the call's messages have their own.
	callEpoch string
	sequence  int64
}

func (c *caller) withOrigin(load *value.Dict) *value.Dict {
	c.sequence++
	return load.SetStr(event.OriginKey, outbox.Origin(c.callEpoch, c.sequence))
}

func (c *caller) report(ctx context.Context, fields *value.Dict) {
	l, err := c.links.first()
	if err != nil {
		return
	}
	if err := post(ctx, l, c.withOrigin(fields.SetStr("cmd", "_return").SetStr("jid", "req"))); err != nil {
		c.Log().Warn("the return did not reach the master's job cache", "error", err)
	}
}

func (c *caller) loadPillar(ctx context.Context, cleanCache bool) (err error) {
	c.pillar = nil // a refresh builds on nothing
	if c.pillar, err = c.compile(ctx, c.pillarRequest("", "", nil).Set(cleanCacheField, value.Bool(cleanCache))); err != nil {
		c.pillar = value.NewDict()
	} else if problem := renderErrorOf(c.pillar); problem != nil {
		c.Log().Error(problem.Error())
	}
	return err
}

func (c *caller) Pillar() *value.Dict { return c.pillar }

func (c *caller) CompilePillar(ctx context.Context, saltenv, pillarenv string, override *value.Dict) (*value.Dict, error) {
	return c.compile(ctx, c.pillarRequest(saltenv, pillarenv, override))
}

func (c *caller) compile(ctx context.Context, request *value.Dict) (*value.Dict, error) {
	if c.local != nil {
		return c.local.Compile(ctx, pillar.Request{
			ID: c.config.ID, Grains: c.Grains(), Saltenv: request.Str("saltenv"), Pillarenv: request.Str("pillarenv"), Override: request.Dict("pillar_override"),
			Held: c.pillar,
		}).Data, ctx.Err()
	}
	l, err := c.links.first()
	if err != nil {
		return nil, err
	}
	got, err := l.Pillar(ctx, request)
	return got.Data, err
}

func (c *caller) tellDaemon(ctx context.Context, operation string) error {
	if _, err := c.askDaemon(ctx, operation, nil); !errors.Is(err, errNoDaemon) {
		return err
	}
	return nil
}

func (c *caller) RefreshPillar(ctx context.Context) error {
	if err := c.loadPillar(ctx, true); err != nil {
		return err
	}
	return cmp.Or(c.tellDaemon(ctx, opRefreshPillar), renderErrorOf(c.pillar))
}

func (c *caller) ReloadGrains(ctx context.Context) error {
	if err := c.collectGrains(ctx); err != nil {
		return err
	}
	return c.tellDaemon(ctx, opReloadGrains)
}

// SendEvent sends to each master that the daemon would hold. If none takes the event, the outbox does.
func (c *caller) SendEvent(ctx context.Context, tag string, data value.Value) error {
	if c.local != nil {
		return modules.ErrNoMaster
	}
	load := c.withOrigin(eventRequest(tag, data))
	failure := c.links.postToAll(ctx, load, c.Log())
	if failure == nil || errors.Is(failure, errRefused) {
		return failure
	}
	_, err := c.askDaemon(ctx, opQueueEvent, load)
	if errors.Is(err, errNoDaemon) {
		var box *storedBox
		if box, err = c.openBox(ctx); err == nil {
			defer box.close()
			if err = box.PutEvent(load, time.Now()); box.Unsaved() {
				err = errors.New("it cannot be written")
			}
		}
	}
	if err != nil {
		return fmt.Errorf("%w, and the outbox could not keep the event: %w", failure, err)
	}
	c.Log().Warn("the event waits in the outbox, for the minion to deliver", "tag", tag, "error", failure)
	return nil
}

func (c *caller) MasterConnected(name string) bool {
	up, err := c.askDaemon(c.ctx, opLinksUp, nil)
	if err != nil {
		return c.links != nil && c.links.holds(name)
	}
	return slices.ContainsFunc(c.config.Masters, func(master config.MasterAddress) bool {
		return isNamed(master, name) && slices.Contains(value.Strings(up), master.Name)
	})
}

func (c *caller) PingMaster(ctx context.Context, name string) bool {
	return c.local == nil && c.minion.PingMaster(ctx, name)
}

func (c *caller) RunningJobs() (jobs []*value.Dict) {
	result, _ := c.askDaemon(c.ctx, opRunningJobs, nil) // with no daemon, no job is running
	items, _ := value.AsItems(result)
	for _, item := range items {
		if job, ok := item.(*value.Dict); ok {
			jobs = append(jobs, job)
		}
	}
	return jobs
}

func (c *caller) SignalJob(jid string, signal syscall.Signal) bool {
	result, _ := c.askDaemon(c.ctx, opSignalJob, value.NewDict().SetStr("jid", jid).Set("signal", value.Int(signal)))
	return value.Truthy(result)
}
