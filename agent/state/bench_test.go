package state_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"brine/agent/statetest"
)

const manyFiles = `{%% for i in range(%d) %%}
@ROOT@/file{{ i }}.conf:
  file.managed:
    - source: salt://app.conf.j2
    - template: jinja
    - mode: '0644'
    - context:
        number: {{ i }}
{%% endfor %%}
`

// BenchmarkFilesInPlace applies templated files that need no change: in this process, and as a whole
// salt-call from the folders that BRINE_BIN and SALT_BIN name, if they are set.
func BenchmarkFilesInPlace(b *testing.B) {
	for _, count := range []int{500, 5000} {
		m := statetest.New(b, "enable_fqdns_grains: false")
		m.Write("salt/app.conf.j2", "# for {{ grains['id'] }}\nnumber = {{ number }}\n{% for n in range(5) %}option{{ n }} = {{ n * number }}\n{% endfor %}")
		m.Apply(fmt.Sprintf(manyFiles, count))
		b.Run(fmt.Sprint(count, "/engine"), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if run := m.Call("state.apply", "main"); !run.Success {
					b.Fatal(run.Return)
				}
			}
		})
		for _, variable := range []string{"BRINE_BIN", "SALT_BIN"} {
			if folder := os.Getenv(variable); folder != "" {
				b.Run(fmt.Sprint(count, "/", variable), func(b *testing.B) { timeSaltCall(b, filepath.Join(folder, "salt-call"), m.Dir) })
			}
		}
	}
}

func timeSaltCall(b *testing.B, program, dir string) {
	var cpu time.Duration
	for b.Loop() {
		call := exec.Command(program, "--local", "-c", dir, "state.apply", "main")
		if output, err := call.CombinedOutput(); err != nil {
			b.Fatalf("%v: %.2000s", err, output)
		}
		cpu += call.ProcessState.UserTime() + call.ProcessState.SystemTime()
	}
	b.ReportMetric(cpu.Seconds()*1000/float64(b.N), "cpu-ms/op")
}
