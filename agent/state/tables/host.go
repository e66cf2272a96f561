package tables

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"brine/agent/state/step"
	"brine/agent/system/hosts"
	"brine/internal/function"
	"brine/internal/function/arg"
	"brine/internal/value"
)

func hostStates() []step.Function {
	name, ip := arg.Text("name"), arg.Any("ip")
	return []step.Function{
		{Name: "host.present", Doc: "Ensures that the hosts file gives a name these addresses.", Params: function.Params(name, ip, arg.TextOr("comment", ""), arg.Off("clean")), Apply: onHosts(hostPresent)},
		{Name: "host.absent", Doc: "Ensures that the hosts file does not give a name these addresses.", Params: function.Params(name, ip), Apply: onHosts(hostAbsent)},
		{Name: "host.only", Doc: "Ensures that an address has these names and no others.", Params: function.Params(name, arg.Any("hostnames")), Apply: onHosts(hostOnly)},
	}
}

// hostsEdit is a state's work on the file in memory.
type hostsEdit struct {
	*step.Step
	file               hosts.File
	comments, warnings []string
	changes            *value.Dict
}

func onHosts(edit func(*hostsEdit) error) func(context.Context, *step.Step) (step.Result, error) {
	return func(_ context.Context, s *step.Step) (step.Result, error) {
		file, err := hosts.Load(s.Opts, s.Grains, s.Pillar)
		e := &hostsEdit{Step: s, file: file, changes: value.NewDict()}
		if err == nil {
			err = edit(e)
		}
		if err != nil {
			return step.Result{}, err
		}
		result := step.Changed(strings.Join(e.comments, "\n"), e.changes)
		if e.warnings != nil {
			result.Extra = value.NewDict().Set("warnings", value.FromStrings(e.warnings))
		}
		if s.Test && file.Changed() {
			result.Outcome = step.WouldChange
			return result, nil
		}
		return result.Unless(file.Save())
	}
}

// say adds to the comment, in the words of a dry run or of a real one.
func (e *hostsEdit) say(planned, done string, args ...any) {
	if e.Test {
		done = planned
	}
	e.comments = append(e.comments, fmt.Sprintf(done, args...))
}

func (e *hostsEdit) record(kind, ip, what string) {
	if !e.changes.Has(kind) {
		e.changes.Set(kind, value.NewDict())
	}
	e.changes.Dict(kind).Set(ip, value.NewList(value.Str(what)))
}

func hostPresent(e *hostsEdit) error {
	name, ips, comment := e.Name(), arg.Texts(e.Value("ip")), strings.TrimSpace(e.Text("comment"))
	commented := func(ip string) bool { return comment == "" || e.file.Find(ip).Comment == comment }
	for _, ip := range ips {
		if e.file.Has(ip, name) && commented(ip) {
			e.comments = append(e.comments, fmt.Sprintf("Host %s (%s) already present", name, ip))
		}
	}
	for _, ip := range ips {
		if !e.file.Has(ip, name) {
			if err := e.file.Add(ip, name); err != nil {
				return err
			}
			e.say("Host %s (%s) would be added", "Added host %s (%s)", name, ip)
			e.record("added", ip, name)
		}
		if !commented(ip) {
			if err := e.file.SetComment(ip, comment); err != nil {
				return err
			}
			e.say("Comment for %s (%s) would be added", "Set comment for host %s (%s)", ip, comment)
			e.record("comment_added", ip, comment)
		}
	}
	for _, other := range e.file.Entries() {
		switch {
		case slices.Contains(ips, other.IP) || !slices.Contains(other.Names, name):
		case e.Bool("clean"):
			e.file.Delete(other.IP, name)
			e.say("Host %s (%s) would be removed", "Removed host %s (%s)", name, other.IP)
			e.record("removed", other.IP, name)
		default:
			e.warnings = append(e.warnings, fmt.Sprintf("Host %[1]s present for IP address %[2]s. To get rid of this warning, either run this state "+
				"with 'clean' set to True to remove %[1]s from %[2]s, or add %[2]s to the 'ip' argument.", name, other.IP))
		}
	}
	return nil
}

func hostAbsent(e *hostsEdit) error {
	for _, ip := range arg.Texts(e.Value("ip")) {
		if !e.file.Has(ip, e.Name()) {
			e.comments = append(e.comments, fmt.Sprintf("Host %s (%s) already absent", e.Name(), ip))
			continue
		}
		e.file.Delete(ip, e.Name())
		if e.say("Host %s (%s) needs to be removed", "Removed host %s (%s)", e.Name(), ip); !e.Test {
			e.changes.SetStr("host", e.Name())
		}
	}
	return nil
}

func hostOnly(e *hostsEdit) error {
	ip, names := e.Name(), strings.Fields(strings.Join(arg.Texts(e.Value("hostnames")), " "))
	before, after := strings.Join(e.file.Find(ip).Names, " "), strings.Join(names, " ")
	if before == after {
		e.comments = []string{fmt.Sprintf(`IP address %s already set to "%s"`, ip, after)}
		return nil
	}
	if e.say(`Would change %s from "%s" to "%s"`, `successfully changed %s from "%s" to "%s"`, ip, before, after); !e.Test {
		e.changes.Set(ip, value.NewDict().SetStr("old", before).SetStr("new", after))
	}
	return e.file.Set(hosts.Entry{IP: ip, Names: names})
}
