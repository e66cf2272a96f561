// Package reaper ends all that a test or a load run has started, however that run itself ends.
//
// A signal on the parent's death would miss workers, jobs and daemons that detach. So the program
// runs as three processes: the one that was started, which only waits; a reaper, which inherits every
// orphan; and below that the one that does the work.
package reaper
