package source

import (
	"context"

	"brine/internal/client"
	"brine/internal/config"
)

// Predict says whom a job would reach, from the files of a master on this machine, stock or brine.
func Predict(ctx context.Context, settings *config.Master, job client.Job) (Prediction, error) {
	return (&master{settings: settings, keys: settings.PKIDir, cache: settings.CacheDir}).Predict(ctx, job)
}
