//go:build unix

package jinja_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"syscall"
	"testing"
	"time"

	"brine/internal/jinja"
)

// formulaDigest is that of Jinja2's output, as testdata/bench/jinja2_time.py prints it.
const formulaDigest = "fb2d7af1bc6efffbec9e6cfe14baf080b3baaf659f8ae7818b7d6c4f37bfa60b"

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkFormula also reports CPU time, with the collector's, which a busy machine distorts less.
func BenchmarkFormula(b *testing.B) {
	read := func(name string) string {
		data, err := os.ReadFile("testdata/bench/" + name)
		if err != nil {
			b.Fatal(err)
		}
		return string(data)
	}
	source, variables := read("formula.sls"), readRecording(b, "bench/context.json").all
	for name, cache := range map[string]*jinja.Cache{"cached": {}, "parsed": nil} {
		b.Run(name, func(b *testing.B) {
			env := jinja.Environment{
				Globals: variables, Functions: lookups{variables}, Loader: files{"map.jinja": read("map.jinja")}, Cache: cache,
			}
			var text string
			var err error
			start := cpuTime(b)
			for b.Loop() {
				text, err = env.Render(b.Context(), "formula.sls", source)
			}
			b.ReportMetric(float64((cpuTime(b)-start).Microseconds())/float64(b.N), "cpu-µs/op")
			if digest := fmt.Sprintf("%x", sha256.Sum256([]byte(text))); err != nil || digest != formulaDigest {
				b.Fatalf("the output is not Jinja2's: %v", err)
			}
		})
	}
}
