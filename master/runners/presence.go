package runners

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"brine/internal/client"
	"brine/internal/function"
	"brine/internal/pki"
	"brine/internal/value"
	"brine/internal/version"
)

func (r *Runners) presence() []function.Function {
	params := function.Params(function.Optional("subset", function.Any, nil), flag("show_ip"))
	present := function.Function{Name: "manage.present", Doc: "Lists the minions that are connected now, without asking them.", Params: params, Run: r.listPresent}
	absent := function.Function{Name: "manage.not_present", Doc: "Lists the accepted minions that are not connected now.", Params: params, Run: r.listAbsent}
	all := []function.Function{
		present, absent, present.Alias("manage.list_state"), absent.Alias("manage.list_not_state"),
		{Name: "manage.versions", Doc: "Sorts minions by how their Salt version compares with the one that this master speaks.", Run: r.versions},
	}
	for _, name := range []string{"alived", "allowed", "joined", "reaped"} {
		all = append(all, present.Alias("manage."+name), absent.Alias("manage.not_"+name))
	}
	return all
}

func (r *Runners) present() map[string]string {
	if r.Present == nil {
		return nil
	}
	return r.Present()
}

// warnIfPartial says so if minions may be connected to a master of which nothing is known.
func (r *Runners) warnIfPartial(ctx context.Context) {
	if r.Elsewhere == nil {
		return
	}
	if _, doubt := r.Elsewhere(ctx); doubt != nil {
		warnf(ctx, "minions of other masters may seem to be down: %v", doubt)
	}
}

func inSubset(c *function.Call, ids []string) []string {
	if !c.Bool("subset") {
		return ids
	}
	subset := words(c.Value("subset"))
	return slices.DeleteFunc(ids, func(id string) bool { return !slices.Contains(subset, id) })
}

func (r *Runners) listPresent(ctx context.Context, c *function.Call) (value.Value, error) {
	r.warnIfPartial(ctx)
	present := r.present()
	ids := inSubset(c, slices.Sorted(maps.Keys(present)))
	if !c.Bool("show_ip") {
		return value.FromStrings(ids), nil
	}
	addresses := value.NewDict()
	for _, id := range ids {
		addresses.SetStr(id, present[id])
	}
	return addresses, nil
}

func (r *Runners) listAbsent(ctx context.Context, c *function.Call) (value.Value, error) {
	r.warnIfPartial(ctx)
	accepted, err := pki.List(r.Config.PKIDir, pki.Accepted)
	present := r.present()
	return value.FromStrings(inSubset(c, slices.DeleteFunc(accepted, func(id string) bool {
		_, connected := present[id]
		return connected
	}))), err
}

func (r *Runners) versions(ctx context.Context, _ *function.Call) (value.Value, error) {
	returns, err := r.returnsOf(ctx, client.Job{Target: value.Str("*"), Fun: value.Str("test.version")})
	groups := value.NewDict()
	for minion, returned := range returns.All() {
		label := "Minion offline"
		if release := releaseOf(value.Text(returned)); release != nil {
			label = []string{"Minion requires update", "Up to date", "Minion newer than master"}[1+slices.Compare(release, releaseOf(version.Salt))]
		} else {
			returned = value.Bool(false)
		}
		groups.Set(label, cmp.Or(groups.Dict(label), value.NewDict()).SetKey(minion, returned))
	}
	return groups.SetStr("Master", version.Salt), err
}

// releaseOf returns the numbers that a version starts with.
func releaseOf(text string) (numbers []int) {
	for part := range strings.SplitSeq(text[:len(text)-len(strings.TrimLeft(text, "0123456789."))], ".") {
		if n, err := strconv.Atoi(part); err == nil {
			numbers = append(numbers, n)
		}
	}
	return numbers
}
