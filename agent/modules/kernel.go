package modules

import (
	"context"
	"slices"
	"strings"

	"brine/agent/system/kernel"
	"brine/internal/function"
	"brine/internal/function/arg"
	"brine/internal/value"
)

func sysctlFunctions() []function.Function {
	name, setting := arg.Text("name"), arg.Text("value")
	return []function.Function{
		declared("sysctl.get", "Returns a kernel setting.", func(_ context.Context, c *function.Call) (value.Value, error) {
			text, err := kernel.Get(c.Text("name"))
			return value.FromRaw(text), err
		}, name),
		declared("sysctl.show", "Returns every kernel setting, or those in a file.", sysctlShow, arg.Maybe("config_file")),
		declared("sysctl.assign", "Changes a kernel setting until the next boot.", func(_ context.Context, c *function.Call) (value.Value, error) {
			return value.NewDict().Set(c.Text("name"), c.Value("value")), kernel.Assign(c.Text("name"), c.Text("value"))
		}, name, setting),
		declared("sysctl.persist", "Changes a kernel setting, now and in a file.", func(_ context.Context, c *function.Call) (value.Value, error) {
			changed, err := kernel.Persist(c.Text("name"), c.Text("value"), c.Text("config"))
			if changed {
				return value.Str("Updated"), err
			}
			return value.Str("Already set"), err
		}, name, setting, arg.MaybeText("config")),
		declared("sysctl.default_config", "Returns the file that settings are kept in.", func(context.Context, *function.Call) (value.Value, error) {
			return value.Str(kernel.DefaultConfig()), nil
		}),
	}
}

func sysctlShow(_ context.Context, c *function.Call) (value.Value, error) {
	settings := value.NewDict()
	if !c.Bool("config_file") {
		for _, name := range kernel.Names() {
			if text, err := kernel.Get(name); err == nil {
				settings.Set(name, value.FromRaw(text))
			}
		}
		return settings, nil
	}
	config, err := kernel.LoadConfig(value.Text(c.Value("config_file")))
	if err != nil {
		return nil, err
	}
	for _, line := range config.Lines {
		if name, text := kernel.ParseSetting(line); name != "" {
			settings.Set(name, value.FromRaw(text))
		}
	}
	return settings, nil
}

func (m *Modules) kmodFunctions() []function.Function {
	type lister func(context.Context, kernel.Modules, *function.Call) ([]string, error)
	mod, persist := arg.Text("mod"), arg.Off("persist")
	listing := func(name, doc string, list lister, params ...function.Param) function.Function {
		return declared(name, doc, func(ctx context.Context, c *function.Call) (value.Value, error) {
			names, err := list(ctx, kernel.ModulesOf(m.host.Grains()), c)
			return value.FromStrings(names), err
		}, params...)
	}
	among := func(name, doc string, list lister) function.Function {
		return declared(name, doc, func(ctx context.Context, c *function.Call) (value.Value, error) {
			names, err := list(ctx, kernel.ModulesOf(m.host.Grains()), c)
			return value.Bool(slices.Contains(names, kernel.Canonical(c.Text("mod")))), err
		}, mod)
	}
	available := func(_ context.Context, k kernel.Modules, _ *function.Call) ([]string, error) {
		return k.Available(), nil
	}
	loaded := func(ctx context.Context, k kernel.Modules, c *function.Call) ([]string, error) {
		if c.Declares("only_persist") && c.Bool("only_persist") {
			return k.Persistent()
		}
		return k.Loaded(ctx)
	}
	return []function.Function{
		listing("kmod.available", "Names the modules that the kernel has.", available), among("kmod.check_available", "Reports whether the kernel has a module.", available),
		listing("kmod.mod_list", "Names the modules that are loaded, or those loaded at boot.", loaded, arg.Off("only_persist")),
		among("kmod.is_loaded", "Reports whether a module is loaded.", loaded),
		listing("kmod.load", "Loads a module, and names those that changed.", func(ctx context.Context, k kernel.Modules, c *function.Call) ([]string, error) {
			return k.Load(ctx, c.Text("mod"), c.Bool("persist"))
		}, mod, persist),
		listing("kmod.remove", "Unloads a module, and names those that changed.", func(ctx context.Context, k kernel.Modules, c *function.Call) ([]string, error) {
			return k.Remove(ctx, c.Text("mod"), c.Bool("persist"), c.Bool("comment"))
		}, mod, persist, arg.On("comment")),
		declared("kmod.lsmod", "Lists the loaded modules, with their sizes and users.", func(ctx context.Context, _ *function.Call) (value.Value, error) {
			rows, err := kernel.Modules{}.Table(ctx)
			list := value.NewList()
			for _, row := range rows {
				list.Append(wordsAs("module size depcount", row[:3]).Set("deps", value.FromStrings(arg.Commas(value.Str(strings.Join(row[3:], ","))))))
			}
			return list, err
		}),
	}
}
