package modules

import (
	"context"
	"os"
	"runtime"
	"strconv"
	"strings"
	"syscall"

	"brine/agent/system/program"
	"brine/internal/function"
	"brine/internal/function/arg"
	"brine/internal/pyre"
	"brine/internal/value"
)

// onProcesses declares a function that is given each process's id, user, name and command line.
func onProcesses(name, doc string, read func(c *function.Call, processes [][4]string) (value.Value, error), params ...function.Param) function.Function {
	return declared(name, doc, func(ctx context.Context, c *function.Call) (value.Value, error) {
		text, err := program.Output(ctx, "ps", "-ww", "-e", "-o", "pid=", "-o", "user:64=", "-o", "args=")
		if err != nil {
			return nil, err
		}
		var processes [][4]string
		for _, words := range columnsOf(text, 3) {
			// One that has ended since, as ps itself has, is left out.
			if comm, err := os.ReadFile("/proc/" + words[0] + "/comm"); err == nil {
				processes = append(processes, [4]string{words[0], words[1], strings.TrimSpace(string(comm)), strings.Join(words[2:], " ")})
			}
		}
		return read(c, processes)
	}, params...)
}

func processFunctions() []function.Function {
	return []function.Function{
		onProcesses("status.procs", "Returns each process's user and command.", func(_ *function.Call, processes [][4]string) (value.Value, error) {
			all := value.NewDict()
			for _, p := range processes {
				all.Set(p[0], wordsAs("user cmd", []string{p[1], p[3]}))
			}
			return all, nil
		}),
		onProcesses("status.pid", "Returns the ids of the other processes whose command matches a regular expression, one a line.", func(c *function.Call, processes [][4]string) (value.Value, error) {
			ids, err := matchingProcesses(processes, c.Text("sig"), 3, "")
			return value.Str(strings.Join(value.Strings(ids), "\n")), err
		}, arg.Text("sig")),
		onProcesses("ps.get_pid_list", "Lists the processes' ids.", func(_ *function.Call, processes [][4]string) (value.Value, error) {
			ids := value.NewList()
			for _, p := range processes {
				ids.Append(figure(p[0]))
			}
			return ids, nil
		}),
		onProcesses("ps.pgrep", "Lists the other processes whose name, or with `full` command, holds a pattern; None if there are none.", psGrep,
			arg.Text("pattern"), arg.MaybeText("user"), arg.Off("full"), arg.Off("pattern_is_regex")),
		declared("ps.kill_pid", "Sends a signal to a process, and reports whether it could.", func(_ context.Context, c *function.Call) (value.Value, error) {
			if c.Int("pid") <= 0 {
				return nil, function.Errorf(function.Invalid, "pid must be positive")
			}
			target, err := os.FindProcess(c.Int("pid"))
			return value.Bool(err == nil && target.Signal(syscall.Signal(c.Int("signal"))) == nil), nil
		}, function.Required("pid", function.Int), arg.IntOr("signal", 15)),
		constant("ps.num_cpus", "Returns the number of processors that the minion may use.", value.Int(runtime.NumCPU())),
	}
}

func matchingProcesses(processes [][4]string, pattern string, column int, user string) (*value.List, error) {
	ids := value.NewList()
	expression, err := pyre.Compile(pattern, 0)
	if err != nil {
		return ids, err
	}
	for _, p := range processes {
		match, err := expression.Search(p[column])
		if err != nil {
			return ids, err
		}
		if match != nil && (user == "" || user == p[1]) && p[0] != strconv.Itoa(os.Getpid()) {
			ids.Append(figure(p[0]))
		}
	}
	return ids, nil
}

func psGrep(c *function.Call, processes [][4]string) (value.Value, error) {
	pattern, column := c.Text("pattern"), 2
	if !c.Bool("pattern_is_regex") {
		pattern = pyre.Escape(pattern)
	}
	if c.Bool("full") {
		column = 3
	}
	ids, err := matchingProcesses(processes, pattern, column, c.Text("user"))
	if len(ids.Items) == 0 {
		return nil, err
	}
	return ids, err
}
