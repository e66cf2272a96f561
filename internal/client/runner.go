package client

import (
	"context"
	"fmt"
	"time"

	"brine/internal/event"
	"brine/internal/function"
	"brine/internal/value"
	"brine/internal/wire"
)

// A runner may work as long as it likes; heartbeats notice a master that is gone.
const runnerTimeout = 365 * 24 * time.Hour

// WarningsField is where a runner's last event holds RunnerResult.Warnings.
const WarningsField = "brine_warnings"

// RunnerResult is what a runner gave.
type RunnerResult struct {
	JID     string
	Return  value.Value
	Success bool
	// Warnings are what a brine master's runner had to say besides.
	Warnings []string
}

// Runner runs a runner in the master. arg is a job's argument list.
func (c *Client) Runner(ctx context.Context, fun string, arg []value.Value) (RunnerResult, error) {
	subscription, err := c.Subscribe(ctx)
	if err != nil {
		return RunnerResult{}, err
	}
	defer subscription.Close()
	reply, _, err := c.send(ctx, runnerLoad(fun, arg).SetStr(wire.RequestField, wire.NewNonce()), runnerTimeout)
	if err != nil {
		return RunnerResult{}, err
	}
	// A brine master replies with the result. A stock one names the event that will carry it.
	if !reply.Has("return") {
		e, err := awaitRunner(subscription, fun, reply.Str("tag"))
		if err != nil {
			return RunnerResult{}, err
		}
		reply = e.Data
	}
	return RunnerResult{JID: reply.Str("jid"), Return: reply.Get("return"), Success: reply.Bool("success"), Warnings: value.Strings(reply.Get(WarningsField))}, nil
}

// StartRunner starts a runner in the master, and returns the tag that its events start with.
func (c *Client) StartRunner(ctx context.Context, fun string, arg []value.Value) (tag string, _ error) {
	reply, _, err := c.send(ctx, runnerLoad(fun, arg), requestTimeout)
	return reply.Str("tag"), err
}

func runnerLoad(fun string, arg []value.Value) *value.Dict {
	args, kwargs := function.SplitArgs(arg)
	return value.NewDict().SetStr("cmd", "runner").SetStr("fun", fun).Set("kwarg", value.NewDict().Set("arg", value.NewList(args...)).Set("kwarg", kwargs.Copy()))
}

// awaitRunner returns a stock runner's last event. For a runner that it lacks, a stock master fires nothing at all.
func awaitRunner(subscription *event.Subscription, fun, tag string) (event.Event, error) {
	const startWait = 20 * time.Second
	giveUp := time.AfterFunc(startWait, func() { _ = subscription.Close() })
	defer giveUp.Stop()
	ended := func(e event.Event) bool { return e.Tag == tag+"/ret" }
	e, err := await(subscription, func(e event.Event) bool { return e.Tag == tag+"/new" || ended(e) })
	if !giveUp.Stop() {
		return e, fmt.Errorf("the master has not started '%s' after %v; check that it has such a runner", fun, startWait)
	}
	if err != nil || ended(e) {
		return e, err
	}
	return await(subscription, ended)
}
