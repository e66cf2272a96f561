package tui

import (
	"fmt"
	"slices"
	"strings"

	"brine/internal/plain"
	"brine/views"
)

// command is one word after the colon. The first that starts with what was typed is the one meant.
type command struct {
	name, usage, help string
	acts              bool
	do                func(m *model, argument string)
}

func commands() (all []command) {
	for view := range views.ViewCount {
		all = append(all, command{name: strings.ToLower(view.String()), do: func(m *model, _ string) { m.show(view) }})
	}
	all = append(all,
		command{name: "help", do: func(m *model, _ string) { m.helping = true }},
		command{name: "quit", do: func(m *model, _ string) { m.quitting = true }},
	)
	for _, a := range actions() {
		all = append(all, command{a.name, a.usage, a.help, true, a.do})
	}
	return append(all,
		command{"salt", "TARGET FUN…", "run on a target", true, (*model).salt},
		command{"target", "[TARGET]", "aim actions", true, (*model).setTarget},
		command{"group", "[GRAIN]", "group minions by it", false, (*model).groupBy},
		command{"export", "[FILE]", "save an incident", false, (*model).export},
		command{"log", "", "what was done", false, (*model).showLog},
	)
}

func (m *model) offered() []command {
	return slices.DeleteFunc(commands(), func(c command) bool { return c.acts && m.state.ReadOnly })
}

func meant(among []command, typed string) (command, bool) {
	if i := slices.IndexFunc(among, func(c command) bool { return strings.HasPrefix(c.name, typed) }); i >= 0 && typed != "" {
		return among[i], true
	}
	return command{}, false
}

func (m *model) command(text string) {
	if text == "" {
		return
	}
	p := &m.prompt
	p.history = append(p.history[max(0, len(p.history)-maxPromptHistory+1):], text)
	name, argument, _ := strings.Cut(text, " ")
	switch c, found := meant(commands(), strings.TrimSuffix(name, "!")); {
	case !found:
		m.state.Message = fmt.Sprintf("No command %q. Press ? for the list.", name)
	case c.usage == "" && argument != "":
		m.state.Message = fmt.Sprintf(":%s takes no argument.", c.name)
	case !c.acts || m.mayAct():
		c.do(m, strings.TrimSpace(argument))
	}
}

// completion is what tab would add to the prompt or, where it would add nothing, what the command takes.
func (m *model) completion() (rest, usage string) {
	words := strings.Split(m.prompt.text, " ")
	c, found := meant(m.offered(), words[0])
	if !found || m.prompt.kind != ":" {
		return "", ""
	}
	last := words[len(words)-1]
	switch {
	case len(words) == 1 && last != c.name:
		return c.name[len(last):], ""
	case last == "" && len(words) == 2, len(words) == 1:
		return "", c.usage
	}
	var matches []string
	for _, candidate := range m.candidates(c, len(words)-1) {
		if strings.HasPrefix(candidate, last) && last != "" && plain.IsWord(candidate) {
			matches = append(matches, candidate)
		}
	}
	if len(matches) == 0 {
		return "", ""
	}
	return slices.Min(matches)[len(last):], ""
}

// candidates are what a command's nth word may be.
func (m *model) candidates(c command, n int) (words []string) {
	switch {
	case c.name == "run" && n == 1, c.name == "salt" && n == 2:
		words = strings.Fields(`cmd.run grains.get grains.items pillar.get pillar.items pkg.install pkg.version saltutil.refresh_grains saltutil.refresh_pillar
			saltutil.running service.restart service.status state.apply state.highstate state.show_sls state.sls test.ping test.version`)
		for _, job := range m.snapshot.Jobs {
			words = append(words, job.Fun)
		}
	case c.name == "kill" && n == 1:
		for _, job := range m.snapshot.Jobs {
			if len(m.unfinished(job)) > 0 {
				words = append(words, job.JID)
			}
		}
	case c.acts && c.name != "run" && n == 1:
		for i := range m.snapshot.Minions {
			words = append(words, m.snapshot.Minions[i].ID)
		}
	}
	return words
}

func (m *model) commandHelp() views.HelpSection {
	section := views.HelpSection{Title: "Commands", Hints: []views.Hint{{Key: ":jobs :q …", Label: "a view; quit"}}}
	for _, c := range m.offered() {
		if c.help != "" {
			section.Hints = append(section.Hints, views.Hint{Key: strings.TrimSpace(":" + c.name + " " + c.usage), Label: c.help})
		}
	}
	return section
}
