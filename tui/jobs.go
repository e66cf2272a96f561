package tui

import (
	"slices"

	"brine/backend/fleet"
	"brine/views"
)

func jobAndKeyBindings() []binding {
	const section = "This view"
	jobs, keys := in(views.Jobs), in(views.Keys)
	listingJobs := func(m *model) bool { return jobs(m) && m.inJobList() }
	return []binding{
		{keys: []string{"enter"}, section: section, help: "the job's minions", hint: "minions",
			when: listingJobs, do: onJob(func(m *model, job *fleet.Job) { m.openJob(job.JID) })},
		{keys: []string{"f"}, section: section, help: "only failures and silence", hint: "failures", when: jobs,
			do: toggle(func(s *views.State) *bool { return &s.JobsView.Failures })},
		{keys: []string{"s"}, section: section, help: "each minion's last state run", hint: "state runs", when: jobs, do: (*model).toggleLastRuns},
		{keys: []string{"n"}, section: section, help: "ask who is running it now", acts: true,
			when: jobs, do: onJob((*model).proposePoll)},
		{keys: []string{"r"}, section: section, help: "reveal or mask pillar values", when: jobs, do: toggle(func(s *views.State) *bool { return &s.Reveal })},
		{keys: []string{"d"}, section: section, help: "only disagreements", hint: "disagreements", when: keys,
			do: toggle(func(s *views.State) *bool { return &s.KeysView.Disputed })},
		{keys: []string{"left", "right", "h", "l"}, shown: "←/→", section: section, help: "one master, or all", hint: "master",
			when: func(m *model) bool { return keys(m) && len(m.snapshot.Masters) > 1 }, do: (*model).chooseKeysMaster},
	}
}

func onJob(do func(*model, *fleet.Job)) func(*model, string) {
	return func(m *model, _ string) {
		if m.frame.Job == nil {
			m.state.Message = "Select a job first."
			return
		}
		m.holdSelection()
		do(m, m.frame.Job)
	}
}

func (m *model) inJobList() bool { return m.state.JobsView.Open == "" && !m.state.JobsView.LastRuns }

// leaveJobList keeps the place in the list of jobs, for coming back.
func (m *model) leaveJobList() {
	if m.show(views.Jobs); m.inJobList() {
		m.jobListPlace = *m.place()
	}
	*m.place() = views.Place{}
}

func (m *model) openJob(jid string) {
	if m.state.View != views.Jobs || m.frame.Job == nil || m.frame.Job.JID != jid {
		m.state.JobsView.Failures = false // it would hide a new job's progress
	}
	m.leaveJobList()
	m.state.JobsView.Open, m.state.JobsView.LastRuns, m.jobListPlace.Selected = jid, false, jid
}

func (m *model) backToJobList() {
	m.show(views.Jobs)
	m.state.JobsView.Open, m.state.JobsView.LastRuns, *m.place() = "", false, m.jobListPlace
}

func (m *model) toggleLastRuns(string) {
	if m.state.JobsView.LastRuns {
		m.backToJobList()
		return
	}
	m.leaveJobList()
	m.state.JobsView.Open, m.state.JobsView.LastRuns = "", true
}

func (m *model) chooseKeysMaster(key string) {
	names := []string{""}
	for _, master := range m.snapshot.Masters {
		if master.Watched {
			names = append(names, master.Name)
		}
	}
	i := slices.Index(names, m.state.KeysView.Only) + distance(key, 1)
	m.state.KeysView.Only = names[(i+len(names))%len(names)]
}
