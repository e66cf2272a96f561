package execute

import (
	"context"
	"fmt"
	"io/fs"
	"strconv"
	"strings"
	"time"

	"brine/agent/state/compile"
	"brine/agent/state/step"
	"brine/internal/function"
	"brine/internal/process"
	"brine/internal/value"
)

// call is one state whose requisites let it run.
type call struct {
	chunk            *compile.Chunk
	test, watchFired bool
	changed          []string
}

// Nothing in this file touches the Runner's own fields, so parallel states can share it.

// apply runs a state, and then its Watch if a watched state changed and it did not.
func (o *Options) apply(ctx context.Context, c call) *outcome {
	result := o.retry(ctx, c)
	if f := o.Functions[c.chunk.Function()]; !c.watchFired || result.changed() || result.held || f == nil || f.Watch == nil {
		return result
	}
	own := c.chunk
	c.chunk = compile.NewChunk(asWatch(own.Low.Copy()))
	result = o.retry(ctx, c)
	result.chunk, result.watched = own, true
	return result
}

// retryRule is the retry argument.
type retryRule struct {
	until                     bool
	attempts, interval, splay int64
}

func retryRuleOf(given value.Value) retryRule {
	rule := retryRule{until: true, attempts: 2, interval: 30}
	if given == value.Bool(false) {
		rule.attempts = 0
	}
	settings, _ := given.(*value.Dict)
	if until, ok := settings.Get("until").(value.Bool); ok {
		rule.until = bool(until)
	}
	for name, field := range map[string]*int64{"attempts": &rule.attempts, "interval": &rule.interval, "splay": &rule.splay} {
		if n, ok := settings.Get(name).(value.Int); ok {
			*field = min(max(int64(n), 0), 1<<30)
		}
	}
	return rule
}

func (o *Options) retry(ctx context.Context, c call) *outcome {
	result := o.attempt(ctx, c)
	given, asked := c.chunk.Low.Lookup("retry")
	if !asked {
		return result
	}
	rule := retryRuleOf(given)
	if c.test {
		result.Comment += fmt.Sprintf("  The state would be retried every %d seconds (with a splay of up to %d seconds) a maximum of %d times or until a result of %s is returned",
			rule.interval, rule.splay, rule.attempts, value.Text(value.Bool(rule.until)))
		return result
	}
	var history strings.Builder
	started := result.started
	for n := int64(1); n < rule.attempts && result.result() != value.Bool(rule.until); n++ {
		select {
		case <-ctx.Done():
			return result
		case <-time.After(time.Duration(rule.interval+int64(o.Random(int(rule.splay)+1))) * time.Second):
		}
		fmt.Fprintf(&history, "Attempt %d: Returned a result of \"%s\", with the following comment: \"%s\"\n", n, value.Text(result.result()), result.Comment)
		result = o.attempt(ctx, c)
	}
	result.Comment, result.started, result.duration = history.String()+result.Comment, started, o.Now().Sub(started)
	return result
}

// attempt calls a state's function once, with its conditions and its check_cmd.
func (o *Options) attempt(ctx context.Context, c call) (result *outcome) {
	result = &outcome{chunk: c.chunk, started: o.Now()}
	defer func() {
		if cause := recover(); cause != nil {
			result.Result = step.Result{Comment: fmt.Sprintf("An exception occurred in this state: %s panicked: %v", c.chunk.Function(), cause)}
		}
		result.duration = o.Now().Sub(result.started)
	}()
	if err := o.fill(ctx, c, result); err != nil {
		result.Outcome, result.Comment = step.Failed, err.Error()
	}
	return result
}

func (o *Options) fill(ctx context.Context, c call, result *outcome) (err error) {
	low := c.chunk.Low
	f, apply := o.function(c.chunk)
	if faults := Faults(c.chunk, f); len(faults) > 0 || apply == nil {
		return faultError(c.chunk, faults)
	}
	if low.Bool("runas") {
		ctx = process.WithUser(ctx, value.Text(low.Get("runas")))
	}
	if result.Comment, result.held, err = o.conditions(ctx, low); err != nil {
		return err
	}
	if result.held {
		result.Outcome = step.Succeeded
	} else if result.Result, err = o.invoke(ctx, c, f, apply); err != nil {
		return err
	}
	if low.Has("check_cmd") && !declares(f, "check_cmd") {
		return o.checkCommands(ctx, low, &result.Result)
	}
	return nil
}

type applier = func(context.Context, *step.Step) (step.Result, error)

func (o *Options) function(chunk *compile.Chunk) (*step.Function, applier) {
	if chunk.Low.Str("fun") == watchFunction {
		if f := o.Functions[chunk.Module()+"."+chunk.Low.Str("sfun")]; f != nil {
			return f, f.Watch
		}
	} else if f := o.Functions[chunk.Function()]; f != nil {
		return f, f.Apply
	}
	return nil, nil
}

func (o *Options) invoke(ctx context.Context, c call, f *step.Function, apply applier) (step.Result, error) {
	if o.Mock {
		return step.Unchanged("Not called, mocked"), nil
	}
	if allowed, err := o.meetsGlobalConditions(ctx, c.chunk); err != nil || !allowed {
		return step.Planned("Failed to meet global state conditions. State not called.", nil), err
	}
	arguments, err := o.fillSlots(ctx, Arguments(c.chunk, f))
	if err != nil {
		return step.Result{}, err
	}
	bound, err := f.Declaration().Bind(nil, arguments)
	if err != nil {
		return step.Result{}, err
	}
	if mask, set, _ := umaskOf(c.chunk.Low); set {
		ctx = process.WithUmask(ctx, mask)
	}
	result, err := apply(ctx, &step.Step{Call: bound, Run: o.Run, Test: c.test, Low: c.chunk.Low, Watched: c.changed})
	if name := arguments.Get("name"); !result.Extra.Has("name") && name != nil && !value.Equal(name, c.chunk.Low.Get("name")) {
		result.Extra = result.Extra.Copy().Set("name", name)
	}
	return result, err
}

func umaskOf(low *value.Dict) (mask fs.FileMode, set bool, err error) {
	given, set := low.Lookup("umask")
	if !set {
		return 0, false, nil
	}
	bits, err := strconv.ParseUint(strings.TrimPrefix(value.Text(given), "0o"), 8, 12)
	return fs.FileMode(bits) & fs.ModePerm, true, err
}

// Faults lists the mistakes that fail a state before anything is tried, as in Salt. f may be nil.
func Faults(chunk *compile.Chunk, f *step.Function) (faults []string) {
	low := chunk.Low
	if _, isText := low.Get("name").(value.Str); !isText && low.Bool("name") {
		where := ""
		if low.Has("__sls__") {
			where = "in SLS '" + low.Str("__sls__") + "' "
		}
		faults = append(faults, fmt.Sprintf("ID '%s' %sis not formed as a string, but is a %s", chunk.Name(), where, value.TypeName(low.Get("name"))))
	}
	if _, _, err := umaskOf(low); err != nil {
		faults = append(faults, "Invalid umask: "+value.Text(low.Get("umask")))
	}
	if f == nil || len(faults) > 0 {
		return faults
	}
	for _, p := range f.Params {
		if p.IsRequired() && !low.Has(p.Name()) {
			faults = append(faults, fmt.Sprintf("Missing parameter %s for state %s", p.Name(), chunk.Function()))
		}
	}
	return faults
}

func faultError(chunk *compile.Chunk, faults []string) error {
	if len(faults) == 0 {
		faults = []string{NotFound(chunk), "Reason: '" + chunk.Function() + "' is not available."}
	}
	return function.Errorf(function.Invalid, "%s\n", strings.Join(faults, "\n"))
}

// NotFound is Salt's complaint about a state function that it does not have.
func NotFound(chunk *compile.Chunk) string {
	if !chunk.Low.Has("__sls__") {
		return "Specified state '" + chunk.Function() + "' was not found"
	}
	return "State '" + chunk.Function() + "' was not found in SLS '" + chunk.Low.Str("__sls__") + "'"
}
