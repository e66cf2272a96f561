package daemon

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"brine/internal/descriptors"
	"brine/internal/httpserve"
	"brine/internal/metrics"
	"brine/internal/version"
)

const maxScrapers = 64

// processMetrics is the metrics port, and what is measured of the process as a whole.
type processMetrics struct {
	registry *metrics.Registry // nil, like listener, if metrics are off
	listener net.Listener

	reloadFailed atomic.Bool
	needRestart  atomic.Int64
}

func listenForScrapes(address string) (*processMetrics, error) {
	p := &processMetrics{}
	if address == "" {
		return p, nil
	}
	var err error
	if p.listener, err = net.Listen("tcp", address); err != nil {
		return nil, fmt.Errorf("metrics_address: %w", err)
	}
	p.registry = metrics.New()
	p.describe(p.registry, time.Now())
	return p, nil
}

func (p *processMetrics) describe(r *metrics.Registry, started time.Time) {
	r.Gauge("brine_build_info", "The version of brine.", func() float64 { return 1 }, "version", version.Describe())
	r.Gauge("brine_reload_failed", "1 if the last reload found the configuration broken.", func() float64 { return oneIf(p.reloadFailed.Load()) })
	r.Gauge("brine_settings_awaiting_restart", "Settings that the last reload could not put in force.", func() float64 { return float64(p.needRestart.Load()) })
	r.Collect(metrics.KindGauge, "brine_healthy", "1 for each check of /healthz that passes.", func(emit metrics.Emit) {
		for _, finding := range r.Health(context.Background()) {
			emit(oneIf(finding.Problem == nil), "check", finding.Name)
		}
	})
	r.Check("descriptors", func(context.Context) error { return descriptors.Check() })
	r.Gauge("process_max_fds", "The limit on file descriptors.", func() float64 { return float64(descriptors.Limit()) })
	r.Collect(metrics.KindGauge, "process_open_fds", "File descriptors in use.", func(emit metrics.Emit) {
		if open, err := os.ReadDir("/proc/self/fd"); err == nil {
			emit(float64(len(open)))
		}
	})
	r.Gauge("go_goroutines", "Goroutines that exist.", func() float64 { return float64(runtime.NumGoroutine()) })
	r.Gauge("process_start_time_seconds", "When the process started, in Unix time.", func() float64 { return float64(started.Unix()) })
	r.Collect(metrics.KindCounter, "process_cpu_seconds_total", "User and system CPU time.", func(emit metrics.Emit) {
		emit(cpuTime().Seconds())
	})
	r.Collect(metrics.KindGauge, "process_resident_memory_bytes", "Resident memory.", func(emit metrics.Emit) {
		text, _ := os.ReadFile("/proc/self/statm") // without /proc there is no series
		var size, resident int
		if _, err := fmt.Sscan(string(text), &size, &resident); err == nil {
			emit(float64(resident * os.Getpagesize()))
		}
	})
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

func (p *processMetrics) serve(ctx context.Context, log *slog.Logger) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var serving sync.WaitGroup
	if p.listener != nil {
		log.Info("serving metrics", "address", p.listener.Addr().String())
		serving.Go(func() {
			httpserve.Serve(ctx, p.listener, httpserve.Options{Handler: p.registry.Handler(), MaxConnections: maxScrapers, Log: log})
		})
	}
	return func() {
		cancel()
		serving.Wait()
	}
}

func (p *processMetrics) close() {
	if p.listener != nil {
		_ = p.listener.Close()
	}
}
