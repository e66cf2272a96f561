package modules

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"brine/agent/system/program"
	"brine/internal/function"
	"brine/internal/value"
)

func figure(text string) value.Value {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return value.Int(n)
	}
	if f, err := strconv.ParseFloat(text, 64); err == nil {
		return value.Float(f)
	}
	return value.FromRaw(text)
}

// figures pairs the space-separated names with numbers, as far as both go.
func figures(names string, texts []string) *value.Dict {
	row := value.NewDict()
	for i, name := range strings.Fields(names) {
		if i < len(texts) {
			row.Set(name, figure(texts[i]))
		}
	}
	return row
}

// columnsOf parts text into lines of words, and leaves out those with fewer than least.
func columnsOf(text string, least int) (rows [][]string) {
	for line := range strings.Lines(text) {
		if words := strings.Fields(line); len(words) >= least {
			rows = append(rows, words)
		}
	}
	return rows
}

// procTable declares a function that reads a file of /proc, a line of at least two words at a time.
func procTable(name, doc, file string, add func(table *value.Dict, words []string)) function.Function {
	return declared(name, doc, func(context.Context, *function.Call) (value.Value, error) {
		data, err := os.ReadFile("/proc/" + file)
		table := value.NewDict()
		for _, words := range columnsOf(string(data), 2) {
			add(table, words)
		}
		return table, err
	})
}

func procStatusFunctions() []function.Function {
	all := []function.Function{
		procTable("status.cpuinfo", "Returns what /proc/cpuinfo says of the last processor.", "cpuinfo", addCPUInfo),
		procTable("status.cpustats", "Returns the processors' times and counters.", "stat", addCPUStats),
		procTable("status.diskstats", "Returns each disk's counters.", "diskstats", func(table *value.Dict, words []string) {
			table.Set(words[2], figures("major minor device reads_issued reads_merged sectors_read ms_spent_reading writes_completed writes_merged "+
				"sectors_written ms_spent_writing io_in_progress ms_spent_in_io weighted_ms_spent_in_io", words))
		}),
		declared("status.diskusage", "Returns the size and free bytes of file systems, chosen by path or by a glob of their type.", statusDiskUsage, function.Rest("args")),
		procTable("status.loadavg", "Returns the load averages.", "loadavg", func(table *value.Dict, words []string) {
			table.Update(figures("1-min 5-min 15-min", words))
		}),
		procTable("status.meminfo", "Returns the figures of /proc/meminfo.", "meminfo", func(table *value.Dict, words []string) {
			row := value.NewDict().SetStr("value", words[1])
			if table.Set(strings.TrimSuffix(words[0], ":"), row); len(words) > 2 {
				row.SetStr("unit", words[2])
			}
		}),
		procTable("status.netdev", "Returns each network interface's counters.", "net/dev", func(table *value.Dict, words []string) {
			if name, counters, found := strings.Cut(strings.Join(words, " "), ":"); found {
				table.Set(name, figures("rx_bytes rx_packets rx_errs rx_drop rx_fifo rx_frame rx_compressed rx_multicast "+
					"tx_bytes tx_packets tx_errs tx_drop tx_fifo tx_colls tx_carrier tx_compressed", strings.Fields(counters)).SetStr("iface", name))
			}
		}),
		procTable("status.netstats", "Returns the network stack's counters.", "net/netstat", func(table *value.Dict, words []string) {
			// A line of names comes before each line of numbers.
			if name := strings.TrimSuffix(words[0], ":"); table.Has(name) {
				table.Set(name, figures(table.Str(name), words[1:]))
			} else {
				table.SetStr(name, strings.Join(words[1:], " "))
			}
		}),
		declared("status.uptime", "Returns how long the machine has been up.", statusUptime),
		procTable("status.vmstats", "Returns the virtual memory counters.", "vmstat", func(table *value.Dict, words []string) { table.Set(words[0], figure(words[1])) }),
		declared("status.w", "Lists who is logged in.", statusW),
	}
	return slices.Concat(all, []function.Function{
		declared("status.all_status", "Returns most of this module's answers at once.", func(ctx context.Context, c *function.Call) (value.Value, error) {
			answers := value.NewDict()
			for _, f := range all {
				answer, err := f.Run(ctx, c)
				if err != nil {
					answer = value.Str(function.Describe(f.Name, err))
				}
				answers.Set(strings.TrimPrefix(f.Name, "status."), answer)
			}
			return answers, nil
		}),
		constant("status.nproc", "Returns the number of processors that the minion may use.", value.Int(runtime.NumCPU())),
		declared("status.version", "Returns the kernel's version line.", func(context.Context, *function.Call) (value.Value, error) {
			data, err := os.ReadFile("/proc/version")
			return value.FromRaw(strings.TrimSpace(string(data))), err
		}),
	})
}

func addCPUInfo(table *value.Dict, words []string) {
	key, text, _ := strings.Cut(strings.Join(words, " "), ":")
	if key = strings.TrimSpace(key); key == "flags" {
		table.Set(key, value.FromStrings(strings.Fields(text)))
	} else {
		table.SetStr(key, strings.TrimSpace(text))
	}
}

func addCPUStats(table *value.Dict, words []string) {
	switch name := words[0]; name {
	case "cpu":
		table.Set(name, figures("user nice system idle iowait irq softirq steal", words[1:]))
	case "intr", "softirq":
		each := value.NewList()
		for _, word := range words[2:] {
			each.Append(figure(word))
		}
		table.Set(name, figures("total", words[1:]).Set(strings.Replace(name, "intr", "irq", 1)+"s", each))
	default:
		table.Set(name, figure(words[1]))
	}
}

func statusUptime(ctx context.Context, _ *function.Call) (value.Value, error) {
	data, err := os.ReadFile("/proc/uptime")
	if err != nil {
		return nil, err
	}
	var seconds int64
	if _, err := fmt.Sscanf(string(data), "%d", &seconds); err != nil {
		return nil, err
	}
	since := time.Now().UTC().Add(-time.Duration(seconds) * time.Second)
	up := value.NewDict().Set("seconds", value.Int(seconds)).SetStr("since_iso", since.Format("2006-01-02T15:04:05.000000")).Set("since_t", value.Int(since.Unix())).
		Set("days", value.Int(seconds/86400)).SetStr("time", fmt.Sprintf("%d:%d", seconds%86400/3600, seconds%3600/60))
	if users, err := program.Output(ctx, "who"); err == nil {
		up.Set("users", value.Int(len(columnsOf(users, 1))))
	}
	return up, nil
}

func statusW(ctx context.Context, _ *function.Call) (value.Value, error) {
	text, err := program.Output(ctx, "w", "-fh")
	users := value.NewList()
	for _, words := range columnsOf(text, 6) {
		users.Append(wordsAs("user tty login idle jcpu pcpu what", words))
	}
	return users, err
}

// wordsAs pairs the space-separated names with words. The last name takes all that are left.
func wordsAs(names string, words []string) *value.Dict {
	row, keys := value.NewDict(), strings.Fields(names)
	last := len(keys) - 1
	for i, key := range keys[:last] {
		row.Set(key, value.FromRaw(words[i]))
	}
	return row.Set(keys[last], value.FromRaw(strings.Join(words[last:], " ")))
}
