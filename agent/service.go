package agent

// Probe returns once it has been through the links' state and the outbox, and never if either is stuck.
// A minion that holds no master is still alive: restarting it would not help.
func (a *Agent) Probe() { a.localReport() }

// Reloaded takes up the settings that a reload has put in force.
func (a *Agent) Reloaded() { a.setRoutines(a.config.Current().Routines) }
