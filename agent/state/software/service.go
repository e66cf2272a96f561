package software

import (
	"context"
	"fmt"
	"slices"

	"brine/agent/state/step"
	"brine/agent/system/services"
	"brine/agent/system/tool"
	"brine/internal/function"
	"brine/internal/value"
)

const offlineComment = "Running in OFFLINE mode. Nothing to do"

// service is a step with the unit that it names.
type service struct {
	*step.Step
	unit services.Unit
}

func onService(apply func(service, context.Context) (step.Result, error)) func(context.Context, *step.Step) (step.Result, error) {
	return func(ctx context.Context, s *step.Step) (step.Result, error) {
		unit, err := services.Named(s.Name())
		if err != nil {
			return step.Result{}, err
		}
		return apply(service{s, unit}, ctx)
	}
}

func serviceStates() []step.Function {
	unmasking := function.Params(off("unmask"), off("unmask_runtime"), function.Optional("no_block", function.Bool, nil), passedOver())
	toggling := named(slices.Concat(function.Params(anything("enable"), text("sig"),
		function.Optional("init_delay", function.Number, nil), off("reload"), off("full_restart"), off("force")), unmasking)...)
	// either binds a state to one of its two directions.
	either := func(apply func(service, context.Context, bool) (step.Result, error), on bool) func(context.Context, *step.Step) (step.Result, error) {
		return onService(func(s service, ctx context.Context) (step.Result, error) { return apply(s, ctx, on) })
	}
	states := []step.Function{
		{Name: "service.running", Doc: "Ensures that a service runs. A watched change restarts it, or with reload reloads it.",
			Params: toggling, Apply: either(service.toggle, true), Watch: either(service.watch, true)},
		{Name: "service.dead", Doc: "Ensures that a service does not run.", Params: toggling, Apply: either(service.toggle, false), Watch: either(service.watch, false)},
		{Name: "service.enabled", Doc: "Ensures that a service starts at boot.", Params: named(unmasking...), Apply: either(service.atBoot, true)},
		{Name: "service.disabled", Doc: "Ensures that a service does not start at boot.", Params: named(unmasking...), Apply: either(service.atBoot, false)},
		{Name: "service.masked", Doc: "Ensures that nothing can start a service.", Params: named(off("runtime")), Apply: either(service.masking, true)},
		{Name: "service.unmasked", Doc: "Ensures that a service is not masked.", Params: named(off("runtime")), Apply: either(service.masking, false)},
	}
	for i := range states {
		states[i].Lacks = lacking(func(s *step.Step) string { return services.Lacks(s.Grains) })
	}
	return states
}

// pick chooses the word for a direction.
func pick(on bool, ifOn, ifOff string) string {
	if on {
		return ifOn
	}
	return ifOff
}

func (s service) say(format string, words ...any) string {
	return fmt.Sprintf(format, append([]any{s.Name()}, words...)...)
}

// missing is the result for a unit that is not there, which a state may need or merely want stopped.
func (s service) missing(needed bool, wouldHaveBeen string) step.Result {
	switch comment := s.say("The named service %s is not available"); {
	case s.Test && wouldHaveBeen != "":
		return step.Planned(s.say("Service %s not present; if created in this state run, it would have been %s", wouldHaveBeen), nil)
	case needed:
		return failed(comment, nil)
	default:
		return step.Unchanged(comment)
	}
}

func (s service) toggle(ctx context.Context, run bool) (step.Result, error) {
	if s.Keywords.Has("enabled") {
		return failed(s.say(`Service %s uses non-existent option "enabled".  Perhaps "enable" option was intended?`), nil), nil
	}
	if services.Offline() {
		return step.Unchanged(offlineComment), nil
	}
	status, err := s.unit.Status(ctx, s.Test)
	if err != nil {
		return step.Result{}, err
	} else if !status.Available {
		return s.missing(run, pick(run, "started", "stopped")), nil
	}
	var unmasked step.Result
	if run && s.Bool("unmask") {
		if unmasked, err = s.setMask(ctx, false, s.Bool("unmask_runtime")); err != nil {
			return step.Result{}, err
		}
		unmasked.Comment = "\n" + unmasked.Comment
	}
	switch {
	case status.Running == run:
		return s.keepToggled(ctx, step.Unchanged(s.say("The service %s is already %s", pick(run, "running", "dead"))+unmasked.Comment))
	case s.Test:
		return step.Planned(s.say("Service %s is set to %s", pick(run, "start", "be killed"))+unmasked.Comment, nil), nil
	}
	result, err := s.switchTo(ctx, run)
	result.Comment += unmasked.Comment
	return result, err
}

// keepToggled sees to the enable argument of a service that is already running, or dead, as wanted.
func (s service) keepToggled(ctx context.Context, result step.Result) (step.Result, error) {
	if s.Value("enable") == nil {
		return result, nil
	}
	enable := tool.IsTrue(s.Value("enable"))
	if enabled, err := s.unit.Enabled(ctx); err != nil || enabled == enable {
		return result, err
	}
	return s.setEnabled(ctx, result, enable, "in the desired state")
}

func (s service) control(ctx context.Context, action string) error {
	if action != "stop" {
		if err := s.unit.Unmask(ctx, s.Bool("unmask"), s.Bool("unmask_runtime")); err != nil {
			return err
		}
	}
	if err := s.unit.Control(ctx, action, s.Value("no_block")); err != nil {
		return err
	}
	return tool.Sleep(ctx, s.Seconds("init_delay"))
}

func (s service) switchTo(ctx context.Context, run bool) (step.Result, error) {
	if err := s.control(ctx, pick(run, "start", "stop")); err != nil {
		return step.Result{}, err
	}
	status, err := s.unit.Status(ctx, false)
	if err != nil {
		return step.Result{}, err
	}
	result := failed(s.say("Service %s failed to %s", pick(run, "start", "die")), nil)
	if status.Running == run {
		result = step.Changed(s.say(pick(run, "Started service %s", "Service %s was killed")), value.NewDict().Set(s.Name(), value.Bool(run)))
	}
	if s.Value("enable") != nil {
		result, err = s.setEnabled(ctx, result, tool.IsTrue(s.Value("enable")), pick(status.Running, "running", "dead"))
	}
	if run && s.Bool("init_delay") {
		result.Comment += "\nDelayed return for " + value.Text(s.Value("init_delay")) + " seconds"
	}
	return result, err
}

// setEnabled adds to a result what enabling or disabling did. state says how the service is otherwise.
func (s service) setEnabled(ctx context.Context, result step.Result, enable bool, state string) (step.Result, error) {
	word := pick(enable, "enabled", "disabled")
	switch enabled, err := s.unit.Enabled(ctx); {
	case err != nil:
		return result, err
	case enabled == enable:
		result.Comment = s.say("Service %s is already %s, and is %s", word, state)
		return result, nil
	case s.Test:
		return step.Planned(s.say("Service %s set to be %s", word), nil), nil
	}
	err := s.unit.Unmask(ctx, enable && s.Bool("unmask"), enable && s.Bool("unmask_runtime"))
	if err == nil {
		err = s.unit.SetEnabled(ctx, enable)
	}
	if err != nil {
		aside := map[string]string{"running": "but the service is running", "dead": "and the service is dead", "in the desired state": "but the service was already running"}
		return failed(s.say("Failed when setting service %s to %s at boot, %s. Additional information follows:\n\n%v",
			pick(enable, "start", "not start"), aside[state], err), result.Changes), nil
	}
	// A static unit stays as it is.
	enabled, err := s.unit.Enabled(ctx)
	if enabled == enable {
		result.Changes = value.NewDict().Set(s.Name(), yes)
	}
	result.Comment = s.say("Service %s has been %s, and is %s", word, state)
	return result, err
}

func (s service) atBoot(ctx context.Context, enable bool) (step.Result, error) {
	available, err := s.unit.Exists(ctx, s.Test)
	if err != nil {
		return step.Result{}, err
	} else if !available {
		return s.missing(enable, pick(enable, "enabled", "")), nil
	}
	return s.setEnabled(ctx, step.Unchanged(""), enable, "in the desired state")
}

func (s service) masking(ctx context.Context, mask bool) (step.Result, error) {
	return s.setMask(ctx, mask, s.Bool("runtime"))
}

func (s service) setMask(ctx context.Context, mask, runtime bool) (step.Result, error) {
	scope := pick(runtime, "runtime ", "")
	word := scope + pick(mask, "masked", "unmasked")
	changes := value.NewDict().Set(scope+"masked", value.NewDict().Set("old", value.Bool(!mask)).Set("new", value.Bool(mask)))
	switch {
	case s.unit.Masked(runtime) == mask:
		return step.Unchanged(s.say("Service %s %s already %s", pick(mask, "is", "was"), word)), nil
	case s.Test:
		return step.Planned(s.say("Service %s would be %s", word), changes), nil
	}
	if err := s.unit.SetMasked(ctx, mask, runtime); err != nil {
		return step.Result{}, err
	}
	return step.Changed(s.say("Service %s was %s", word), changes), nil
}

// watch answers a watched change. To systemd, a full restart is a restart.
func (s service) watch(ctx context.Context, run bool) (step.Result, error) {
	if services.Offline() {
		return step.Unchanged(offlineComment), nil
	}
	status, err := s.unit.Status(ctx, s.Test)
	if err != nil {
		return step.Result{}, err
	}
	action, done := "restart", "restarted"
	switch {
	case !run && !status.Running:
		return step.Unchanged("Service is already stopped"), nil
	case !run:
		action, done = "stop", "stopped"
	case !status.Running:
		action, done = "start", "started"
	case s.Bool("reload") && s.Bool("force"):
		action, done = "force-reload", "forcefully reloaded"
	case s.Bool("reload"):
		action, done = "reload", "reloaded"
	}
	if s.Test {
		return step.Planned("Service is set to be "+done, nil), nil
	}
	if err := s.control(ctx, action); err != nil {
		return step.Result{}, err
	}
	return step.Changed("Service "+done, value.NewDict().Set(s.Name(), yes)), nil
}
