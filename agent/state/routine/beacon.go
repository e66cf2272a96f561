package routine

import (
	"context"
	"fmt"
	"slices"

	"brine/agent/beacon"
	"brine/agent/state/step"
	"brine/internal/function"
	"brine/internal/value"
)

func beaconStates() []step.Function {
	saving, plain := nameAnd(function.Optional("save", function.Bool, value.Bool(false)), function.Keywords("kwargs")), nameAnd(function.Keywords("kwargs"))
	ifListed := func(fun, done, otherwise string) func(context.Context, *step.Step) (step.Result, error) {
		return onBeacon(func(ctx context.Context, s *step.Step, config value.Value) (step.Result, error) {
			if config == nil {
				return step.Unchanged(fmt.Sprintf(otherwise, s.Name())), nil
			}
			return change(ctx, s, fun, done, nil)
		})
	}
	return []step.Function{
		{Name: "beacon.present", Doc: "Ensures that a beacon runs with these settings.", Params: saving, Apply: onBeacon(beaconPresent), Lacks: lackedBeacon},
		{Name: "beacon.absent", Doc: "Ensures that a beacon is not configured.", Params: saving, Apply: ifListed("beacons.delete", "Removed %s from beacons", "%s not configured in beacons")},
		{Name: "beacon.enabled", Doc: "Ensures that a beacon is on.", Params: plain, Apply: ifListed("beacons.enable_beacon", "Enabled %s from beacons", "%s not a configured beacon")},
		{Name: "beacon.disabled", Doc: "Ensures that a beacon is off.", Params: plain, Apply: ifListed("beacons.disable_beacon", "Disabled beacon %s.", "Job %s is not configured.")},
	}
}

func wantedBeacon(s *step.Step) *value.List {
	config := value.NewList()
	for key, v := range options(s).All() {
		config.Append(value.NewDict().SetKey(key, v))
	}
	return config
}

func lackedBeacon(_ context.Context, s *step.Step) []string {
	if kind := beacon.Kind(s.Name(), wantedBeacon(s)); !slices.Contains(beacon.Kinds(), kind) {
		return []string{"the beacon " + kind}
	}
	return nil
}

// onBeacon gives apply the beacon's configuration, or nil, and afterwards saves the beacons if the state asks.
func onBeacon(apply func(context.Context, *step.Step, value.Value) (step.Result, error)) func(context.Context, *step.Step) (step.Result, error) {
	return func(ctx context.Context, s *step.Step) (step.Result, error) {
		beacons, err := call(ctx, s, "beacons.list", value.NewDict().Set("return_yaml", value.Bool(false)))
		if err != nil {
			return step.Result{}, err
		}
		result, err := apply(ctx, s, beacons.Get(s.Name()))
		switch {
		case err != nil || result.Outcome == step.Failed || !s.Declares("save") || !s.Bool("save"):
		case s.Test:
			result.Comment += fmt.Sprintf("\nBeacon %s would be saved", s.Name())
		default:
			_, err = call(ctx, s, "beacons.save", nil)
			result.Comment += fmt.Sprintf("\nBeacon %s saved", s.Name())
		}
		return result, err
	}
}

func beaconPresent(ctx context.Context, s *step.Step, config value.Value) (step.Result, error) {
	wanted := wantedBeacon(s)
	kwargs := value.NewDict().Set("beacon_data", wanted)
	switch {
	case config == nil:
		return change(ctx, s, "beacons.add", "Adding %s to beacons", kwargs)
	case value.Equal(beacon.Options(config), beacon.Options(wanted)):
		return step.Unchanged(fmt.Sprintf("Job %s in correct state", s.Name())), nil
	}
	return change(ctx, s, "beacons.modify", "Modifying %s in beacons", kwargs)
}
