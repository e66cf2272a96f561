package modules

import (
	"context"
	"slices"
	"strings"

	"brine/agent/system/services"
	"brine/internal/function"
	"brine/internal/target"
	"brine/internal/value"
)

type serviceRun func(context.Context, *function.Call, services.Unit) (value.Value, error)

func serviceFunction(name, doc string, run serviceRun, params ...function.Param) function.Function {
	return function.Function{
		Name: "service." + name, Doc: doc, Params: append(softwareTexts("name"), params...),
		Run: func(ctx context.Context, c *function.Call) (value.Value, error) {
			unit, err := services.Named(c.Text("name"))
			if err == nil && c.Declares("unmask") {
				err = unit.Unmask(ctx, c.Bool("unmask"), c.Bool("unmask_runtime"))
			}
			if err != nil {
				return nil, err
			}
			return run(ctx, c, unit)
		},
	}
}

func serviceFunctions() []function.Function {
	noBlock, runtime, root := function.Optional("no_block", function.Bool, nil), function.Optional("runtime", function.Bool, no), function.Lacking("root", nil)
	unmasking := function.Params(noBlock, function.Optional("unmask", function.Bool, no), function.Optional("unmask_runtime", function.Bool, no))
	kwargs := function.Keywords("kwargs")
	control := func(action string) serviceRun {
		return func(ctx context.Context, c *function.Call, u services.Unit) (value.Value, error) {
			return yes, u.Control(ctx, action, c.Value("no_block"))
		}
	}
	asks := func(question func(services.Unit, context.Context) (bool, error), wanted bool) serviceRun {
		return func(ctx context.Context, _ *function.Call, u services.Unit) (value.Value, error) {
			answer, err := question(u, ctx)
			return value.Bool(answer == wanted), err
		}
	}
	exists := func(u services.Unit, ctx context.Context) (bool, error) { return u.Exists(ctx, false) }
	enable := func(on bool) serviceRun {
		return func(ctx context.Context, _ *function.Call, u services.Unit) (value.Value, error) {
			return yes, u.SetEnabled(ctx, on)
		}
	}
	mask := func(on bool) serviceRun {
		return func(ctx context.Context, c *function.Call, u services.Unit) (value.Value, error) {
			return yes, u.SetMasked(ctx, on, c.Bool("runtime"))
		}
	}
	return append(serviceLists(),
		serviceFunction("start", "Starts a service.", control("start"), unmasking...),
		serviceFunction("stop", "Stops a service.", control("stop"), noBlock),
		serviceFunction("restart", "Restarts a service.", control("restart"), unmasking...),
		serviceFunction("reload", "Has a service read its configuration again.", control("reload"), unmasking...),
		serviceFunction("force_reload", "Reloads a service, or restarts one that cannot reload.", control("force-reload"), unmasking...),
		serviceFunction("enable", "Makes a service start at boot.", enable(true), slices.Concat(unmasking, function.Params(root, kwargs))...),
		serviceFunction("disable", "Keeps a service from starting at boot.", enable(false), noBlock, root, kwargs),
		serviceFunction("enabled", "Reports whether a service starts at boot.", asks(services.Unit.Enabled, true), root, kwargs),
		serviceFunction("disabled", "Reports whether a service does not start at boot.", asks(services.Unit.Enabled, false), root),
		serviceFunction("available", "Reports whether a service exists.", asks(exists, true)),
		serviceFunction("missing", "Reports whether a service does not exist.", asks(exists, false)),
		serviceFunction("mask", "Keeps anything from starting a service.", mask(true), runtime, root),
		serviceFunction("unmask", "Lets a service be started again.", mask(false), runtime, root),
		serviceFunction("masked", "Reports whether a service is masked.", func(_ context.Context, c *function.Call, u services.Unit) (value.Value, error) {
			return value.Bool(u.Masked(c.Bool("runtime"))), nil
		}, runtime, root),
		serviceFunction("status", "Reports whether a service runs, or for a name with wildcards each one. As in Salt, systemd needs no sig.", serviceStatus,
			function.Optional("sig", function.Text, nil)),
		serviceFunction("show", "Returns systemd's properties of a service.", serviceShow, root),
	)
}

func serviceLists() []function.Function {
	root := function.Params(function.Lacking("root", nil))
	functions := []function.Function{
		{Name: "service.get_all", Doc: "Lists all services.", Params: root,
			Run: func(context.Context, *function.Call) (value.Value, error) { return softwareList(services.All()) }},
		{Name: "service.get_running", Doc: "Lists the services that run.",
			Run: func(ctx context.Context, _ *function.Call) (value.Value, error) {
				return softwareList(services.Running(ctx))
			}},
		{Name: "service.systemctl_reload", Doc: "Makes systemd read all unit files again.",
			Run: func(ctx context.Context, _ *function.Call) (value.Value, error) { return yes, services.Reload(ctx) }},
		{Name: "service.offline", Doc: "Reports whether systemd is installed but does not run the machine.",
			Run: func(context.Context, *function.Call) (value.Value, error) { return value.Bool(services.Offline()), nil }},
	}
	for _, state := range []string{"enabled", "disabled", "static"} {
		functions = append(functions, function.Function{Name: "service.get_" + state, Doc: "Lists the services that are " + state + ".", Params: root,
			Run: func(ctx context.Context, _ *function.Call) (value.Value, error) {
				return softwareList(services.AtBoot(ctx, state))
			}})
	}
	return functions
}

func serviceStatus(ctx context.Context, _ *function.Call, u services.Unit) (value.Value, error) {
	running := func(u services.Unit) (value.Value, error) {
		if services.Offline() {
			return no, nil
		}
		status, err := u.Status(ctx, false)
		return value.Bool(status.Running), err
	}
	if !strings.ContainsAny(u.Name, "*?[") {
		return running(u)
	}
	all, err := services.All()
	states := value.NewDict()
	for _, name := range all {
		if match, invalid := services.Named(name); invalid == nil && target.Glob(u.Name, name) {
			state, err := running(match)
			if err != nil {
				return nil, err
			}
			states.Set(name, state)
		}
	}
	return states, err
}

func serviceShow(ctx context.Context, _ *function.Call, u services.Unit) (value.Value, error) {
	properties, err := u.Properties(ctx)
	shown := properties.Copy()
	for key, property := range properties.All() {
		name, text := value.Text(key), value.Text(property)
		if name == "Before" || name == "After" || name == "Wants" {
			shown.Set(name, value.FromStrings(strings.Fields(text)))
		} else if strings.HasPrefix(text, "{") {
			fields := value.NewDict()
			for field := range strings.SplitSeq(strings.Trim(text, "{}"), " ; ") {
				key, item, _ := strings.Cut(strings.TrimSpace(field), "=")
				fields.SetStr(key, item)
			}
			shown.Set(name, fields)
		}
	}
	return shown, err
}
