package modules

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"brine/agent/system/aliases"
	"brine/agent/system/hosts"
	"brine/agent/system/ini"
	"brine/internal/function"
	"brine/internal/function/arg"
	"brine/internal/value"
)

// onTable returns a way to declare functions that load a file, use it, and save what they changed.
func onTable[F interface{ Save() error }](load func(*function.Call) (F, error)) func(string, string, func(context.Context, F, *function.Call) (value.Value, error), ...function.Param) function.Function {
	return func(name, doc string, use func(context.Context, F, *function.Call) (value.Value, error), params ...function.Param) function.Function {
		return declared(name, doc, func(ctx context.Context, c *function.Call) (value.Value, error) {
			file, err := load(c)
			if err != nil {
				return nil, err
			}
			answer, err := use(ctx, file, c)
			if err != nil {
				return nil, err
			}
			return answer, file.Save()
		}, params...)
	}
}

func (m *Modules) hostsFunctions() []function.Function {
	ip, alias := arg.Text("ip"), arg.Text("alias")
	on := onTable(func(*function.Call) (hosts.File, error) {
		return hosts.Load(m.host.Opts(), m.host.Grains(), m.host.Pillar())
	})
	return []function.Function{
		on("hosts.list_hosts", "Returns each address's names and comment.", func(_ context.Context, f hosts.File, _ *function.Call) (value.Value, error) {
			all := value.NewDict()
			for _, e := range f.Entries() {
				if all.Set(e.IP, value.NewDict().Set("aliases", value.FromStrings(e.Names))); e.Comment != "" {
					all.Dict(e.IP).SetStr("comment", e.Comment)
				}
			}
			return all, nil
		}),
		on("hosts.get_ip", "Returns a name's first address.", func(_ context.Context, f hosts.File, c *function.Call) (value.Value, error) {
			others := func(e hosts.Entry) bool { return !slices.Contains(e.Names, c.Text("host")) }
			return value.Str(append(slices.DeleteFunc(f.Entries(), others), hosts.Entry{})[0].IP), nil
		}, arg.Text("host")),
		on("hosts.get_alias", "Returns an address's names.", func(_ context.Context, f hosts.File, c *function.Call) (value.Value, error) {
			return value.FromStrings(f.Find(c.Text("ip")).Names), nil
		}, ip),
		on("hosts.has_pair", "Reports whether an address has a name, or each of a list.", func(_ context.Context, f hosts.File, c *function.Call) (value.Value, error) {
			return value.Bool(f.Has(c.Text("ip"), strings.Join(arg.Texts(c.Value("alias")), " "))), nil
		}, ip, arg.Any("alias")),
		on("hosts.add_host", "Gives an address one more name.", func(_ context.Context, f hosts.File, c *function.Call) (value.Value, error) {
			return yes, f.Add(c.Text("ip"), c.Text("alias"))
		}, ip, alias),
		on("hosts.set_host", "Replaces an address's names.", func(_ context.Context, f hosts.File, c *function.Call) (value.Value, error) {
			return yes, f.Set(hosts.Entry{IP: c.Text("ip"), Names: strings.Fields(c.Text("alias")), Comment: c.Text("comment")})
		}, ip, alias, arg.MaybeText("comment")),
		on("hosts.rm_host", "Takes a name from an address.", func(_ context.Context, f hosts.File, c *function.Call) (value.Value, error) {
			f.Delete(c.Text("ip"), c.Text("alias"))
			return yes, nil
		}, ip, alias),
		on("hosts.set_comment", "Replaces an address's comment.", func(_ context.Context, f hosts.File, c *function.Call) (value.Value, error) {
			return value.Bool(f.Find(c.Text("ip")).IP != ""), f.SetComment(c.Text("ip"), c.Text("comment"))
		}, ip, arg.Text("comment")),
	}
}

func (m *Modules) aliasesFunctions() []function.Function {
	alias, target := arg.Text("alias"), arg.Any("target")
	targetOf := func(c *function.Call) string { return strings.Join(arg.Texts(c.Value("target")), ", ") }
	on := onTable(func(*function.Call) (aliases.File, error) {
		return aliases.Load(m.host.Opts(), m.host.Grains(), m.host.Pillar())
	})
	return []function.Function{
		on("aliases.list_aliases", "Returns each mail alias's target.", func(_ context.Context, f aliases.File, _ *function.Call) (value.Value, error) {
			all := value.NewDict()
			for _, a := range f.All() {
				all.SetStr(a.Name, a.Target)
			}
			return all, nil
		}),
		on("aliases.get_target", "Returns a mail alias's target.", func(_ context.Context, f aliases.File, c *function.Call) (value.Value, error) {
			return value.Str(f.Target(c.Text("alias"))), nil
		}, alias),
		on("aliases.has_target", "Reports whether a mail alias has this target.", func(_ context.Context, f aliases.File, c *function.Call) (value.Value, error) {
			return value.Bool(c.Bool("target") && f.Target(c.Text("alias")) == targetOf(c)), nil
		}, alias, target),
		on("aliases.set_target", "Sets a mail alias.", func(ctx context.Context, f aliases.File, c *function.Call) (value.Value, error) {
			if !c.Bool("target") {
				return nil, errors.New("target can not be an empty string")
			}
			return yes, f.Set(ctx, c.Text("alias"), targetOf(c))
		}, alias, target),
		on("aliases.rm_alias", "Removes a mail alias.", func(ctx context.Context, f aliases.File, c *function.Call) (value.Value, error) {
			return yes, f.Set(ctx, c.Text("alias"), "")
		}, alias),
	}
}

func iniFunctions() []function.Function {
	section, option := arg.Any("section"), arg.Text("option")
	params := func(own ...function.Param) []function.Param {
		return slices.Concat(function.Params(arg.Text("file_name")), own, ini.Params())
	}
	on := onTable(func(c *function.Call) (*ini.File, error) { return ini.Load(c.Text("file_name"), c) })
	return []function.Function{
		on("ini.get_ini", "Returns a file's options and sections.", func(_ context.Context, f *ini.File, _ *function.Call) (value.Value, error) { return f.All(), nil }, params()...),
		on("ini.get_section", "Returns a section's options.", func(_ context.Context, f *ini.File, c *function.Call) (value.Value, error) {
			return cmp.Or(f.All().Dict(arg.Word(c.Value("section"))), value.NewDict()), nil
		}, params(section)...),
		on("ini.get_option", "Returns an option, or None.", func(_ context.Context, f *ini.File, c *function.Call) (value.Value, error) {
			return f.Get(arg.Word(c.Value("section")), c.Text("option")), nil
		}, params(section, option)...),
		on("ini.set_option", "Sets options, and returns what changed.", func(_ context.Context, f *ini.File, c *function.Call) (value.Value, error) {
			return f.Update(c.Dict("sections"))
		}, append(params(function.Optional("sections", function.Dict, nil)), arg.Off("no_spaces"))...),
		on("ini.remove_option", "Removes an option, and returns what it was.", func(_ context.Context, f *ini.File, c *function.Call) (value.Value, error) {
			return f.RemoveOption(arg.Word(c.Value("section")), c.Text("option")), nil
		}, params(section, option)...),
		on("ini.remove_section", "Removes a section, and returns what it held.", func(_ context.Context, f *ini.File, c *function.Call) (value.Value, error) {
			if old := f.RemoveSection(arg.Word(c.Value("section"))); old != nil {
				return old, nil
			}
			return nil, nil
		}, params(section)...),
	}
}
