package modules

import (
	"slices"

	"brine/agent/system/tool"
	"brine/internal/function"
	"brine/internal/value"
)

// softwareFunctions are those for packages, services, Python and the system's language and time zone.
func (m *Modules) softwareFunctions() []function.Function {
	return slices.Concat(m.pkgQueries(), m.pkgChanges(), m.pkgRepoFunctions(), m.debconfFunctions(), serviceFunctions(), alternativesFunctions(),
		m.pipFunctions(), m.timezoneFunctions(), m.localeFunctions())
}

// toolMachine is the minion as the system's packages need it, with a call's saltenv if it has one.
func (m *Modules) toolMachine(c *function.Call) tool.Machine {
	machine := tool.Machine{Grains: m.host.Grains(), Functions: m.registry, Files: m.files, Saltenv: "base"}
	if c.Declares("saltenv") && c.Bool("saltenv") {
		machine.Saltenv = c.Text("saltenv")
	}
	return machine
}

func softwareSaltenv() function.Param {
	return function.Optional("saltenv", function.Text, value.Str("base"))
}

// softwareTexts declares required parameters that are text.
func softwareTexts(names ...string) []function.Param {
	params := make([]function.Param, len(names))
	for i, name := range names {
		params[i] = function.Required(name, function.Text)
	}
	return params
}

func softwareList(items []string, err error) (value.Value, error) {
	return value.FromStrings(items), err
}
func softwareText(text string, err error) (value.Value, error) { return value.Str(text), err }
func softwareFlag(flag bool, err error) (value.Value, error)   { return value.Bool(flag), err }
