package master

import (
	"context"
	"math/rand/v2"
	"os"
	"strconv"
	"time"

	"brine/internal/client"
	"brine/internal/config"
	"brine/internal/wire"
)

func newJobIDs(settings *config.Master) *wire.JobIDs {
	if settings.UniqueJID {
		return &wire.JobIDs{Suffix: "_" + strconv.Itoa(os.Getpid())}
	}
	return &wire.JobIDs{}
}

// publishReaction does not take the job id from the clock alone: hot masters react to an event
// in the same instant, and a minion passes over the second of two jobs with one id.
func (m *Master) publishReaction(ctx context.Context, job client.Job) (client.Published, error) {
	job.JID = m.jobIDs.Scattered(time.Now(), rand.N[time.Duration])
	return client.New(m.config).Publish(ctx, job)
}
