package daemon

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"brine/internal/config"
	"brine/internal/logging"
)

// daemon is one process and its roles.
type daemon struct {
	flags   flags
	roles   []*runningRole
	systemd systemd
	metrics *processMetrics
	cleanup []func()
}

type runningRole struct {
	loadedRole
	service
	name   string
	output *logging.Log
	log    *slog.Logger
}

// run starts roles, waits for a signal or for the console, if there is one, and stops them.
func run(ctx context.Context, roles []role, f flags, stderr io.Writer, console func(context.Context) error) error {
	starter := takeStarter()
	if f.detach && starter == nil {
		return detach(ctx)
	}
	// A daemon outlives whoever was reading its stderr. Catching, unlike ignoring, is not passed on to jobs.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	hangups := make(chan os.Signal, 1)
	if console == nil { // a console ends with its terminal
		signal.Ignore(syscall.SIGHUP) // which takes the signal from those that would end the program
		signal.Notify(hangups, syscall.SIGHUP)
	}
	d := &daemon{flags: f, systemd: takeSystemd()}
	defer d.stop()
	err := d.start(ctx, roles, stderr)
	if starter.tell(err); err != nil {
		return err
	}
	d.systemd.ready("running")
	if f.manager != nil {
		f.manager.started <- hangups
	}

	var background sync.WaitGroup
	defer background.Wait()
	running, cancel := context.WithCancel(ctx)
	defer cancel()
	background.Go(func() { d.systemd.feedWatchdog(running, d.probe) })
	background.Go(func() { d.attend(running, hangups) })
	if console != nil {
		err = console(ctx)
	} else {
		<-ctx.Done()
	}
	d.systemd.notify("STOPPING=1")
	if ctx.Err() != nil {
		return nil
	}
	return err
}

func (d *daemon) start(ctx context.Context, roles []role, stderr io.Writer) error {
	if err := d.load(roles); err != nil {
		return err
	}
	// Root's work comes first: /run is its alone.
	pidFiles, err := d.openPIDFiles()
	d.cleanup = append(d.cleanup, pidFiles.remove)
	if err == nil {
		err = d.becomeUser(ctx)
	}
	if err == nil && d.flags.detach {
		err = os.Chdir("/")
	}
	if err != nil {
		return err
	}
	for _, r := range d.roles {
		d.openLog(r, stderr)
	}
	if d.metrics, err = listenForScrapes(d.metricsAddress()); err != nil {
		return err
	}
	d.cleanup = append(d.cleanup, d.metrics.close)
	d.metrics.registry.Check("log", d.checkLogs)
	for _, r := range d.roles {
		if r.service, err = r.start(ctx, r.log, d.metrics.registry); err != nil {
			return err
		}
		d.cleanup = append(d.cleanup, r.Stop)
	}
	d.cleanup = append(d.cleanup, d.metrics.serve(ctx, d.roles[0].log))
	pidFiles.write(d.roles[0].log)
	return nil
}

func (d *daemon) load(roles []role) error {
	if err := d.flags.settle(); err != nil {
		return err
	}
	for _, r := range roles {
		loaded, err := r.load(d.flags.dir)
		if err == nil {
			err = loaded.settings().Refused()
		}
		if err != nil {
			return err
		}
		d.roles = append(d.roles, &runningRole{loadedRole: loaded, name: r.name})
	}
	return nil
}

func (d *daemon) openLog(r *runningRole, stderr io.Writer) {
	r.output = logging.New(stderr)
	r.output.Apply(d.flags.logging(r.settings()))
	d.cleanup = append(d.cleanup, func() { r.output.Close(time.Now()) })
	if r.log = r.output.Logger; len(d.roles) > 1 {
		r.log = r.log.With("role", r.name)
	}
	r.say(r.settings().Notices)
}

func (d *daemon) checkLogs(context.Context) (err error) {
	for _, r := range d.roles {
		err = cmp.Or(err, r.output.Check())
	}
	return err
}

func (r *runningRole) say(notices []config.Notice) {
	for _, notice := range notices {
		r.log.Warn(notice.Error())
	}
}

func (d *daemon) metricsAddress() string {
	address := d.flags.metricsAddress
	for _, r := range d.roles {
		address = cmp.Or(address, r.settings().Daemon.MetricsAddress)
	}
	return address
}

// stop goes in reverse order, so that a minion can still reach its own master.
func (d *daemon) stop() {
	for _, undo := range slices.Backward(d.cleanup) {
		undo()
	}
}

func (d *daemon) probe() {
	for _, r := range d.roles {
		r.Probe()
	}
}

// attend reloads on each hangup, and logs the counts of repeated lines.
func (d *daemon) attend(ctx context.Context, hangups <-chan os.Signal) {
	windows := time.NewTicker(logging.Window / 6)
	defer windows.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-hangups:
			d.reload()
		case now := <-windows.C:
			for _, r := range d.roles {
				r.output.Quiet.Tick(now)
			}
		}
	}
}

// reload leaves a role whose files are broken as it is.
func (d *daemon) reload() {
	d.systemd.reloading()
	var broken bool
	var waiting []string
	for _, r := range d.roles {
		needRestart, err := r.reload(&d.flags)
		broken, waiting = broken || err != nil, append(waiting, needRestart...)
	}
	d.metrics.reloadFailed.Store(broken)
	d.metrics.needRestart.Store(int64(len(waiting)))
	switch {
	case broken:
		d.systemd.ready("running on the old configuration, since the new one is broken")
	case len(waiting) > 0:
		d.systemd.ready("running; a restart is needed for " + strings.Join(waiting, ", "))
	default:
		d.systemd.ready("running")
	}
}

func (r *runningRole) reload(f *flags) (needRestart []string, err error) {
	var changes config.Changes
	if r.reread != nil {
		changes, err = r.reread()
	}
	// Twice forgets every line, for the operator is waiting to read this outcome, even if it is the last one again.
	r.output.Quiet.Flush(time.Now())
	r.output.Quiet.Flush(time.Now())
	r.output.Apply(f.logging(r.settings()))
	if err != nil {
		r.log.Error("the configuration was not reloaded, and the old one stays in force", "error", err)
		return nil, err
	}
	r.Reloaded()
	r.say(changes.Notices)
	if len(changes.NeedRestart) > 0 {
		r.log.Warn("these settings take effect only after a restart", "settings", strings.Join(changes.NeedRestart, ","))
	}
	r.log.Info("reloaded the configuration", "changed", strings.Join(changes.Applied, ","))
	return changes.NeedRestart, nil
}
