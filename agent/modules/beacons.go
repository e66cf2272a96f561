package modules

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"brine/agent/beacon"
	"brine/agent/roster"
	"brine/agent/system/textedit"
	"brine/internal/function"
	"brine/internal/value"
)

func (m *Modules) beaconsFunctions() []function.Function {
	name, data := function.Required("name", function.Text), function.Required("beacon_data", function.Any)
	asYAML := function.Optional("return_yaml", function.Bool, yes)
	declare := func(fun, doc string, run func(*function.Call, rosterView) (value.Value, error), params ...function.Param) function.Function {
		return function.Function{Name: "beacons." + fun, Doc: doc, Run: m.onRoster(roster.Beacons, run), Params: append(params,
			function.Optional("test", function.Bool, no), function.Optional("timeout", function.Number, nil))}
	}
	return []function.Function{
		declare("list", "Lists the configured beacons.", listBeacons,
			asYAML, function.Optional("include_pillar", function.Bool, yes), function.Optional("include_opts", function.Bool, yes)),
		declare("add", "Starts a beacon. It lasts until the minion stops, unless it is saved.", addBeacon, name, data),
		declare("modify", "Replaces a beacon's configuration.", modifyBeacon, name, data),
		declare("delete", "Removes a beacon.", deleteBeacon, name),
		declare("enable_beacon", "Turns a beacon on.", switchBeacon("enable"), name),
		declare("disable_beacon", "Turns a beacon off.", switchBeacon("disable"), name),
		declare("enable", "Turns all beacons on.", switchBeacons("enable")),
		declare("disable", "Turns all beacons off.", switchBeacons("disable")),
		declare("reset", "Removes every beacon that does not come from pillar.", func(c *function.Call, v rosterView) (value.Value, error) {
			if c.Bool("test") {
				return rosterAnswer(true, "Beacons would be reset."), nil
			}
			return rosterAnswer(true, "Beacon configuration reset."), v.change(roster.Change{Delete: value.Strings(value.Tuple(v.own.Keys()))})
		}),
		declare("save", "Writes the beacons that do not come from pillar to minion.d/beacons.conf.", func(c *function.Call, v rosterView) (value.Value, error) {
			if c.Bool("test") {
				return rosterAnswer(true, "Beacons would be saved."), nil
			}
			return rosterAnswer(true, fmt.Sprintf("Beacons saved to %s.", roster.Beacons.Path(m.host.Opts()))), v.change(roster.Change{Save: true})
		}),
		{
			Name: "beacons.list_available", Doc: "Lists the beacons that brine has.", Params: function.Params(asYAML),
			Run: func(_ context.Context, c *function.Call) (value.Value, error) {
				return showBeacons(c, value.FromStrings(beacon.Kinds())), nil
			},
		},
	}
}

func showBeacons(c *function.Call, beacons value.Value) value.Value {
	if c.Bool("return_yaml") {
		return rosterYAML(roster.Beacons, beacons)
	}
	return beacons
}

func listBeacons(c *function.Call, v rosterView) (value.Value, error) {
	if !c.Bool("include_pillar") {
		v.pillar = nil
	}
	if !c.Bool("include_opts") {
		v.own = nil
	}
	return showBeacons(c, v.all().Clone()), nil
}

func beaconAnswer(succeeded bool, format string, args ...any) *value.Dict {
	return rosterAnswer(succeeded, fmt.Sprintf(format, args...))
}

func addBeacon(c *function.Call, v rosterView) (value.Value, error) {
	name, config := c.Text("name"), c.Value("beacon_data")
	_, err := beacon.Parse(name, config)
	switch kind := beacon.Kind(name, config); {
	case v.all().Has(name):
		return beaconAnswer(true, "Beacon %s is already configured.", name), nil
	case !slices.Contains(beacon.Kinds(), kind):
		return beaconAnswer(false, `Beacon "%s" is not available.`, kind), nil
	case err != nil:
		return beaconAnswer(false, "Beacon %s configuration invalid, not adding.\n%v", name, err), nil
	case c.Bool("test"):
		return beaconAnswer(true, "Beacon: %s would be added.", name), nil
	}
	return beaconAnswer(true, "Added beacon: %s.", name), v.change(roster.Change{Set: rosterEntry(name, config)})
}

func modifyBeacon(c *function.Call, v rosterView) (value.Value, error) {
	name, config := c.Text("name"), c.Value("beacon_data")
	old, exists := v.all().Lookup(name)
	switch _, err := beacon.Parse(name, config); {
	case !exists:
		return beaconAnswer(true, "Beacon %s is not configured.", name), nil
	case err != nil:
		return beaconAnswer(false, "Beacon %s configuration invalid, not modifying.\n%v", name, err), nil
	case c.Bool("test"):
		return beaconAnswer(true, "Beacon: %s would be modified.", name), nil
	case value.Equal(old, config):
		return beaconAnswer(true, "Job %s in correct state", name), nil
	case v.pillar.Has(name):
		return beaconAnswer(false, "Cannot modify beacon item %s, it is configured in pillar.", name), nil
	}
	return beaconAnswer(true, "Modified beacon: %s.", name).Set("changes", value.NewDict().SetStr("diff", textedit.Diff(beaconLines(old), beaconLines(config)))),
		v.change(roster.Change{Set: rosterEntry(name, config)})
}

func beaconLines(config value.Value) string {
	var lines strings.Builder
	for key, v := range beacon.Options(config).All() {
		lines.WriteString(value.Text(key) + ":" + value.Text(v) + "\n")
	}
	return lines.String()
}

func deleteBeacon(c *function.Call, v rosterView) (value.Value, error) {
	switch name := c.Text("name"); {
	case c.Bool("test"):
		return beaconAnswer(true, "Beacon: %s would be deleted.", name), nil
	case v.pillar.Has(name):
		return beaconAnswer(false, "Cannot delete beacon item %s, it is configured in pillar.", name), nil
	default:
		return beaconAnswer(true, "Deleted beacon: %s.", name), v.change(roster.Change{Delete: []string{name}})
	}
}

func switchBeacon(verb string) func(*function.Call, rosterView) (value.Value, error) {
	return func(c *function.Call, v rosterView) (value.Value, error) {
		name := c.Text("name")
		switch {
		case c.Bool("test"):
			return beaconAnswer(true, "Beacon %s would be %sd.", name, verb), nil
		case v.pillar.Has(name):
			return beaconAnswer(false, "Cannot %s beacon item %s, it is configured in pillar.", verb, name), nil
		case !v.own.Has(name):
			return beaconAnswer(false, "Beacon %s is not currently configured.", name), nil
		}
		items := slices.DeleteFunc(slices.Clone(v.own.Items(name)), func(item value.Value) bool {
			fields, _ := item.(*value.Dict)
			return fields.Len() == 1 && fields.Has("enabled")
		})
		config := value.NewList(append(items, rosterEntry("enabled", value.Bool(verb == "enable")))...)
		return beaconAnswer(true, "%s beacon %s on minion.", pastOf(verb), name), v.change(roster.Change{Set: rosterEntry(name, config)})
	}
}

func switchBeacons(verb string) func(*function.Call, rosterView) (value.Value, error) {
	return func(c *function.Call, v rosterView) (value.Value, error) {
		if c.Bool("test") {
			return beaconAnswer(true, "Beacons would be %sd.", verb), nil
		}
		return beaconAnswer(true, "%s beacons on minion.", pastOf(verb)), v.change(roster.Change{Set: rosterEntry("enabled", value.Bool(verb == "enable"))})
	}
}
