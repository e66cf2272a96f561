package saltcli

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"brine/backend/source"
	"brine/cmd/cli"
	"brine/internal/client"
	"brine/internal/config"
	"brine/internal/value"
	"brine/views/output"
)

// statusNoReturn is Salt's status when a job reached nobody.
const statusNoReturn = 2

// These are Salt's words, which scripts match on.
const (
	noMinionsText = "No minions matched the target. No command was sent, no jid was assigned."
)

// jobReport runs one job and prints how it goes.
type jobReport struct {
	*runFlags
	command *cobra.Command
	config  *config.Master
	master  *client.Client
	out     *printer
	job     client.Job

	jid                string
	missing, absent    []string
	targeted, returned int
	failed, silent     []string
	// held keeps the returns that are printed together at the end, and hint is their outputter.
	held *value.Dict
	hint string
}

func (r *jobReport) run() error {
	ctx := r.command.Context()
	if r.preview {
		return r.printTarget()
	}
	batch, batched, err := r.chooseBatch()
	if err == nil && r.subset > 0 {
		r.job, err = r.master.Subset(ctx, r.job, r.subset, rand.Shuffle)
	}
	switch {
	case err != nil:
	case batched:
		return r.runBatch(batch)
	case r.async:
		var published client.Published
		published, err = r.master.Publish(ctx, r.job)
		r.jid = published.JID
	default:
		r.silent, err = r.master.Run(ctx, r.job, client.Watcher{Published: r.published, Returned: r.take})
	}
	return r.conclude(err)
}

func (r *jobReport) printTarget() error {
	predicted, err := source.Predict(r.command.Context(), r.config, r.job)
	if err != nil {
		return err
	}
	// As in Salt, a minion of which nothing is cached may match.
	minions := slices.Sorted(slices.Values(slices.Concat(predicted.Minions, predicted.Unsure)))
	if r.out.show(value.FromStrings(minions), "", false); len(minions) == 0 {
		return failWith(r.command, statusNoReturn, "ERROR: No return received")
	}
	return nil
}

func (r *jobReport) conclude(err error) error {
	switch {
	case r.async && err == nil:
		r.out.say("Executed command with job ID: %s", r.jid)
		return nil
	case r.async && errors.Is(err, client.ErrNoMinions):
		r.out.say("%s\nExecuted command with job ID: 0", noMinionsText)
		return nil
	case errors.Is(err, client.ErrNoMinions):
		r.out.say(noMinionsText)
		r.out.show(value.NewDict(), "", false)
		return failWith(r.command, statusNoReturn, "ERROR: No return received")
	case err != nil && r.jid != "":
		r.printHeld()
		fmt.Fprintf(r.command.ErrOrStderr(), "\nThis job's jid is: %s\n%s%[1]s\n", r.jid, client.LookupHint)
		return err
	case errors.Is(err, client.ErrMasterDown):
		return &cli.ExitError{Status: statusNoReturn, Err: err}
	case err != nil:
		return err
	}
	return r.finish()
}

func (r *jobReport) published(job client.Published) {
	r.jid, r.missing, r.absent, r.targeted = job.JID, job.Missing, job.Absent, len(job.Minions)
	switch {
	case r.progress:
		r.drawProgress()
	case r.static:
	case r.verbose:
		heading := "Executing job with jid " + job.JID
		r.out.say("%s\n%s\n", heading, strings.Repeat("-", len(heading)))
	case r.showJID:
		r.out.say("jid: %s", job.JID)
	}
}

func (r *jobReport) take(answer client.Return) {
	r.returned++
	failed := answer.Retcode() != 0
	if failed {
		r.failed = append(r.failed, answer.Minion)
	}
	if r.progress {
		r.drawProgress()
		return
	}
	r.print(answer.Minion, answer.Data.Get("return"), answer.Data.Str("out"), failed)
}

func (r *jobReport) drawProgress() {
	const width = 40
	share := float64(r.returned) / float64(max(r.targeted, r.returned, 1))
	fmt.Fprintf(r.command.ErrOrStderr(), "\r%3.0f%% |%-*s| Returns: [%d/%d]", 100*share, width, strings.Repeat("#", int(share*width)), r.returned, r.targeted)
}

func (r *jobReport) isDoc() bool { return value.Equal(r.job.Fun, value.Str("sys.doc")) }

func (r *jobReport) print(minion string, returned value.Value, hint string, failed bool) {
	if !r.static && !r.isDoc() {
		r.out.show(value.NewDict().Set(minion, returned), hint, failed)
		return
	}
	r.held.Set(minion, returned)
	if hint == "highstate" {
		r.hint = hint
	}
}

func (r *jobReport) printHeld() {
	switch {
	case r.isDoc():
		docs := value.NewDict()
		for _, returned := range r.held.All() {
			offered, _ := returned.(*value.Dict)
			docs.Update(offered)
		}
		r.out.showDocs(docs)
	case r.static:
		r.out.show(r.held, r.hint, false)
	}
}

func (r *jobReport) finish() error {
	r.silent = append(r.silent, r.missing...)
	if r.progress {
		fmt.Fprintln(r.command.ErrOrStderr())
		r.printSummary()
		return nil
	}
	if r.static {
		// Salt's --static leaves out silent minions and exits with 0. Only the note on stderr is new.
		r.printHeld()
		if len(r.silent) > 0 {
			fmt.Fprintln(r.command.ErrOrStderr(), "Minions not responding:", output.Harmless(strings.Join(r.silent, " ")))
		}
		return nil
	}
	for _, minion := range r.silent {
		if !r.hideTimeout || r.verbose {
			r.print(minion, value.Str("Minion did not return. "+r.whySilent(minion)), "no_return", true)
		}
	}
	r.printHeld()
	if r.summary && r.output.format == "" && !r.isDoc() {
		r.printSummary()
	}
	if len(r.failed) > 0 || len(r.silent) > 0 {
		return failWith(r.command, cli.StatusFailed, "ERROR: Minions returned with non-zero exit code")
	}
	return nil
}

func (r *jobReport) isAbsent(minion string) bool {
	_, found := slices.BinarySearch(r.absent, minion)
	return found
}

func (r *jobReport) whySilent(minion string) string {
	if r.isAbsent(minion) {
		return "[Not connected]"
	}
	return "[No response]\n" + client.LookupHint + r.jid
}

func (r *jobReport) printSummary() {
	rule := strings.Repeat("-", 43)
	r.out.say("\n\n%s\nSummary\n%[1]s", rule)
	r.out.say("# of minions targeted: %d", r.returned+len(r.silent))
	r.out.say("# of minions returned: %d", r.returned)
	r.out.say("# of minions that did not return: %d", len(r.silent))
	r.out.say("# of minions with errors: %d", len(r.failed))
	absent := slices.DeleteFunc(slices.Clone(r.silent), func(minion string) bool { return !r.isAbsent(minion) })
	for i, minions := range [][]string{absent, slices.DeleteFunc(slices.Clone(r.silent), r.isAbsent), r.failed} {
		if r.verbose && len(minions) > 0 {
			r.out.say("Minions %s: %s", []string{"not connected", "not responding", "with failures"}[i], strings.Join(minions, " "))
		}
	}
	r.out.say("%s", rule)
}
