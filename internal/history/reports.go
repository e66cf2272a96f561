package history

import (
	"context"

	"brine/internal/event"
)

// LastReports returns the last link report that is still kept of each minion.
func (r *Reader) LastReports(ctx context.Context) (map[string]event.LinkReport, error) {
	reports := map[string]event.LinkReport{}
	for e, err := range query(ctx, r, scanEvent, `SELECT id, time, tag, data FROM events
		WHERE id IN (SELECT max(id) FROM events WHERE tag GLOB ? GROUP BY tag)`, event.LinkTagPrefix+"*") {
		if err != nil {
			return nil, err
		}
		if report, ok := event.ParseLinkReport(e.Event); ok {
			reports[report.Minion] = report
		}
	}
	return reports, nil
}
