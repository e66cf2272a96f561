//go:build linux

// Command bench drives a real master with a swarm of simulated minions on loopback, and prints
// what they cost it. With SALT_BIN it does the same to Salt, and prints ratios. See docs/figures.md.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"brine/e2e/reaper"
	"brine/internal/pki"
	"brine/internal/value"
)

// A master holds two descriptors for each minion, and needs some for all else.
const spareDescriptors = 1000

type options struct {
	bin, saltBin       string
	minions            int
	storms, neighbours bool
	cluster            bool
	soak               time.Duration
}

func main() {
	reaper.Supervise()
	o := options{saltBin: os.Getenv("SALT_BIN")}
	flag.StringVar(&o.bin, "bin", "bin", "the folder that holds brine's salt, salt-call, salt-master and salt-minion")
	flag.IntVar(&o.minions, "minions", 1000, "how many simulated minions, at least 2")
	flag.BoolVar(&o.storms, "storms", true, "restart brine's master, and rotate its key")
	flag.BoolVar(&o.neighbours, "neighbours", true, "have one minion misbehave, and time the others")
	flag.DurationVar(&o.soak, "soak", 0, "keep brine's master busy for this long, and show its memory")
	flag.BoolVar(&o.cluster, "cluster", false, "only measure two members of a cluster, on a private PostgreSQL")
	flag.Parse()
	if flag.NArg() > 0 || o.minions < 2 {
		flag.Usage()
		os.Exit(2)
	}
	// With SIGPIPE caught, a closed stdout cannot cut the cleaning up short.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	err := run(ctx, os.Stdout, o)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// bench is what the runs of both implementations share.
type bench struct {
	options
	dir    string
	key    pki.KeyPair
	grains *value.Dict
}

func run(ctx context.Context, out io.Writer, o options) (err error) {
	if err := raiseDescriptorLimit(o.minions); err != nil {
		return err
	}
	b := bench{options: o}
	if b.dir, err = os.MkdirTemp("", "brine-bench"); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	if b.key, err = pki.LoadOrCreate(b.dir, "swarm", pki.MinKeyBits); err != nil {
		return err
	}
	if b.grains, err = b.localGrains(ctx); err != nil {
		return err
	}
	floor, err := privateKeyCost(b.key.Private)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "One RSA private operation takes %.2f ms here. A sign-in needs two, and a pillar one.\n", milliseconds(floor))
	if o.cluster {
		return b.measureCluster(ctx, out)
	}
	settings := ""
	if o.soak > 0 {
		settings = soakSettings
	}
	brine, err := b.measure(ctx, "brine", o.bin, settings, func(s *swarm) error { return b.disturb(ctx, out, s) })
	if err != nil {
		return err
	}
	if o.saltBin == "" {
		printCosts(out, o.minions, brine, nil)
		fmt.Fprintln(out, "Set SALT_BIN to the folder of Salt's programs to compare.")
		return nil
	}
	salt, err := b.measure(ctx, "salt", o.saltBin, "", func(*swarm) error { return nil })
	if err == nil {
		printCosts(out, o.minions, brine, &salt)
	}
	return err
}

// raiseDescriptorLimit sets the limit that the masters inherit.
func raiseDescriptorLimit(minions int) error {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		return err
	}
	if most := (int64(min(limit.Max, 1<<30)) - spareDescriptors) / 2; int64(minions) > most {
		return fmt.Errorf("the limit of %d descriptors allows %d minions", limit.Max, most)
	}
	limit.Cur = limit.Max
	return syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit)
}

func (b *bench) localGrains(ctx context.Context) (*value.Dict, error) {
	if err := writeFiles(b.dir, map[string]string{"minion": placeSettings(b.dir)}); err != nil {
		return nil, err
	}
	printed, err := exec.CommandContext(ctx, filepath.Join(b.bin, "salt-call"), "-c", b.dir, "--local", "--out=json", "grains.items").Output()
	if err != nil {
		return nil, fmt.Errorf("reading this machine's grains: %w", err)
	}
	answer, err := value.RequireDict(value.DecodeJSON(string(printed)))
	return answer.Dict("local"), err
}

// measure runs one implementation, and hands its swarm to then once the costs are known.
func (b *bench) measure(ctx context.Context, name, bin, settings string, then func(*swarm) error) (c costs, err error) {
	dir := filepath.Join(b.dir, name)
	defer func() {
		if log, _ := os.ReadFile(filepath.Join(dir, "console.log")); err != nil {
			err = fmt.Errorf("%s: %w\nThe master's log ends:\n%s", name, err, log[max(0, len(log)-2000):])
		}
	}()
	m, err := newMaster(ctx, bin, dir, b.minions, b.key.Public, settings)
	if err != nil {
		return c, err
	}
	defer func() { m.kill() }()
	m.settle(ctx)
	s, err := newSwarm(m, b.minions, b.key, b.grains)
	if err != nil {
		return c, err
	}
	if c, err = measureCosts(ctx, s); err == nil {
		err = then(s)
	}
	if s.stop(); err == nil {
		c.minionMiB, err = measureMinion(ctx, m, dir+"-minion")
	}
	return c, err
}

func (b *bench) disturb(ctx context.Context, out io.Writer, s *swarm) (err error) {
	if b.neighbours {
		err = badNeighbours(ctx, out, s)
	}
	if b.storms && err == nil {
		err = restartStorm(ctx, out, s)
	}
	if b.storms && err == nil {
		err = rotationStorm(ctx, out, s)
	}
	if b.soak > 0 && err == nil {
		err = soak(ctx, out, s, b.soak)
	}
	if dead := s.declaredDead.Load(); dead > 0 {
		err = errors.Join(err, fmt.Errorf("%d healthy links were declared dead", dead))
	}
	return err
}
