package software

import (
	"context"
	"fmt"

	"brine/agent/state/step"
	"brine/agent/system/regional"
	"brine/internal/function"
	"brine/internal/value"
)

func regionalStates() []step.Function {
	return []step.Function{
		{Name: "timezone.system", Doc: "Ensures the system's time zone, and with utc that the hardware clock keeps UTC.", Apply: timezoneSystem,
			Params: named(function.Optional("utc", function.Bool, yes))},
		{Name: "locale.system", Doc: "Ensures the system's locale.", Apply: localeSystem, Params: named()},
		{Name: "locale.present", Doc: "Ensures that a locale has been generated.", Apply: localePresent, Params: named()},
	}
}

func timezoneSystem(ctx context.Context, s *step.Step) (step.Result, error) {
	name := s.Name()
	zone, _ := regional.Zone() // one that cannot be told is set anew
	clock, err := regional.HardwareClock()
	if err != nil {
		return step.Result{}, err
	}
	setClock := s.Bool("utc") && clock != "UTC"
	if zone == name && !setClock {
		return step.Unchanged("Timezone " + name + " already set" + pick(s.Bool("utc"), ", UTC already set to "+name, "")), nil
	}
	var comments []string
	changes := value.NewDict()
	if zone != name {
		comments = append(comments, pick(s.Test, "Timezone "+name+" needs to be set", "Set timezone "+name))
	}
	if setClock {
		comments = append(comments, pick(s.Test, "UTC needs to be set to True", "Set UTC to True"))
	}
	if s.Test {
		return step.Planned(commas(comments), nil), nil
	}
	if zone != name {
		if err := regional.SetZone(ctx, s.Grains.Str("os_family"), name); err != nil {
			return step.Result{}, fmt.Errorf("Failed to set timezone: %w", err)
		}
		changes.SetStr("timezone", name)
	}
	if setClock {
		if err := regional.SetHardwareClock(ctx, false); err != nil {
			return failed("Failed to set UTC to True: "+err.Error(), changes), nil
		}
		changes.Set("utc", yes)
	}
	return step.Changed(commas(comments), changes), nil
}

func localeSystem(ctx context.Context, s *step.Step) (step.Result, error) {
	name, family := s.Name(), s.Grains.Str("os_family")
	switch current, err := regional.Locale(family); {
	case err != nil:
		return step.Result{}, err
	case current == name:
		return step.Unchanged("System locale " + name + " already set"), nil
	case s.Test:
		return step.Planned("System locale "+name+" needs to be set", nil), nil
	}
	if err := regional.SetLocale(ctx, family, name); err != nil {
		return step.Result{}, fmt.Errorf("Failed to set system locale: %w", err)
	}
	return step.Changed("Set system locale "+name, value.NewDict().SetStr("locale", name)), nil
}

func localePresent(ctx context.Context, s *step.Step) (step.Result, error) {
	name := s.Name()
	switch present, err := regional.HasLocale(ctx, name); {
	case err != nil:
		return step.Result{}, err
	case present:
		return step.Unchanged("Locale " + name + " is already present"), nil
	case s.Test:
		return step.Planned("Locale "+name+" needs to be generated", nil), nil
	}
	if generated, err := regional.GenerateLocale(ctx, name); err != nil || !generated {
		return failed("Failed to generate locale "+name, nil), err
	}
	return step.Changed("Generated locale "+name, value.NewDict().SetStr("locale", name)), nil
}
