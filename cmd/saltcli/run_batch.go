package saltcli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"brine/backend/source"
	"brine/cmd/cli"
	"brine/internal/client"
	"brine/internal/value"
	"brine/views/output"
)

type batchFlags struct {
	batch, safeSize string
	safeLimit       int
	wait            float64
	failHard        bool
}

func (b *batchFlags) attach(flags *pflag.FlagSet) {
	flags.StringVarP(&b.batch, "batch", "b", "", "run on this many minions at a time: a number, or a share such as 25%")
	flags.Float64Var(&b.wait, "batch-wait", 0, "seconds to leave a place empty after a minion has finished")
	flags.BoolVar(&b.failHard, "failhard", false, "end a batch at the first failure")
	flags.IntVar(&b.safeLimit, "batch-safe-limit", 0, "run as a batch if the target names at least this many minions")
	flags.StringVar(&b.safeSize, "batch-safe-size", "", "the size of that batch; 8 by default")
}

// chooseBatch reports whether the job runs as a batch, by --batch or because of the safe limit.
func (r *jobReport) chooseBatch() (batch client.Batch, batched bool, err error) {
	opts, size := r.config.Opts, r.batch
	limit := r.safeLimit
	if !r.command.Flags().Changed("batch-safe-limit") {
		limit = int(opts.Int("batch_safe_limit"))
	}
	if size == "" && limit > 1 && !r.static && (r.subset == 0 || r.subset >= limit) {
		if targeted, err := r.countTarget(); targeted < limit {
			return batch, false, err
		}
		r.out.say("\nNOTICE: Too many minions targeted, switching to batch execution.")
		size = cmp.Or(r.safeSize, opts.Str("batch_safe_size"), strconv.FormatInt(cmp.Or(opts.Int("batch_safe_size"), 8), 10))
	}
	if size == "" {
		return batch, false, nil
	}
	batch = client.Batch{Wait: seconds(r.wait), FailHard: r.failHard || opts.Bool("failhard")}
	if batch.Size, err = client.ParseBatchSize(size); err != nil {
		return batch, false, usagef("%w", err)
	}
	return batch, true, nil
}

func (r *jobReport) countTarget() (int, error) {
	predicted, err := source.Predict(r.command.Context(), r.config, r.job)
	if !errors.Is(err, fs.ErrPermission) {
		return len(predicted.Minions) + len(predicted.Unsure), err
	}
	// A user of publisher_acl cannot read the keys, but the master says whom a ping went to.
	pinged, err := r.master.Publish(r.command.Context(), client.Job{Target: r.job.Target, TargetType: r.job.TargetType, Delimiter: r.job.Delimiter, Fun: value.Str("test.ping")})
	return len(pinged.Minions), err
}

// runBatch exits, as Salt does, with the highest code that a minion returned. Minions that gave no return change nothing.
func (r *jobReport) runBatch(batch client.Batch) error {
	worst := 0
	watcher := client.BatchWatcher{Watcher: client.Watcher{Returned: func(answer client.Return) {
		worst = max(worst, exitStatus(answer.Retcode()))
		r.printBatchReturn(answer)
	}}}
	r.progress = false
	if watcher.Published = r.published; !r.static {
		watcher.Found = func(_, down []string) {
			for _, minion := range down {
				r.out.say("Minion %s did not respond. No job will be sent.", minion)
			}
		}
		watcher.Starting = func(minions []string) { r.out.say("\nExecuting run on %s\n", value.Repr(value.FromStrings(minions))) }
	}
	result, err := r.master.RunBatch(r.command.Context(), r.job, batch, watcher)
	r.noteUnfinished(result)
	switch {
	case errors.Is(err, client.ErrNoMinions) && !r.static:
		r.out.say("%s\nNo minions matched the target.", noMinionsText)
		return nil
	case err != nil:
		r.async = false
		return r.conclude(err)
	case r.static:
		for _, minion := range result.Silent {
			r.held.Set(minion, value.NewDict())
		}
		r.printHeld()
		return nil
	}
	return cli.Exit(worst)
}

func (r *jobReport) printBatchReturn(answer client.Return) {
	returned, hint := answer.Data.Get("return"), answer.Data.Str("out")
	if r.static {
		r.print(answer.Minion, returned, hint, false)
		return
	}
	r.out.show(value.NewDict().Set("retcode", value.Int(answer.Retcode())).Set("jid", answer.Data.Get("jid")).Set(answer.Minion, returned), hint, false)
}

func (r *jobReport) noteUnfinished(result client.BatchResult) {
	if result.Halted {
		fmt.Fprintln(r.command.ErrOrStderr(), "Batch run stopped due to failhard")
	}
	for i, minions := range [][]string{result.Silent, result.AtWork, slices.Concat(result.NotStarted, result.Down)} {
		if len(minions) > 0 {
			state := []string{"that did not return", "still at work", "that got no job"}[i]
			fmt.Fprintf(r.command.ErrOrStderr(), "Minions %s: %s\n", state, output.Harmless(strings.Join(minions, " ")))
		}
	}
}
