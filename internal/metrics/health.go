package metrics

import (
	"context"
	"slices"
)

type check struct {
	name string
	run  func(context.Context) error
}

// Check adds a test to the health route. It must be quick, and fails while the daemon cannot do its work.
func (r *Registry) Check(name string, run func(context.Context) error) {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.checks = append(r.checks, check{name, run})
}

// Finding is the outcome of one check.
type Finding struct {
	Name    string
	Problem error
}

// Health runs every check.
func (r *Registry) Health(ctx context.Context) []Finding {
	r.mu.Lock()
	checks := slices.Clone(r.checks)
	r.mu.Unlock()
	findings := make([]Finding, len(checks))
	for i, c := range checks {
		findings[i] = Finding{c.name, c.run(ctx)}
	}
	return findings
}
