package modules

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"time"

	"brine/agent/system/conffile"
	"brine/agent/system/program"
	"brine/internal/function"
	"brine/internal/function/arg"
	"brine/internal/process"
	"brine/internal/value"
)

func systemFunctions() []function.Function {
	clock := func(name, doc, layout string) function.Function {
		return declared(name, doc, func(_ context.Context, c *function.Call) (value.Value, error) {
			now := time.Now()
			if c.Value("utc_offset") != nil {
				zone, err := systemZone(c.Value("utc_offset"))
				if err != nil {
					return nil, function.Errorf(function.Invalid, "Invalid UTC offset")
				}
				now = now.In(zone.Location())
			}
			return value.Str(now.Format(layout)), nil
		}, arg.Maybe("utc_offset"))
	}
	rename := declared("network.mod_hostname", "Changes the host name, now, in /etc/hostname and in /etc/hosts.", systemRename, arg.Text("hostname"))
	return []function.Function{
		systemStopping("system.reboot", "Reboots, now or in `at_time` minutes.", "shutdown", "-r"),
		systemStopping("system.shutdown", "Shuts down, now or in `at_time` minutes.", "shutdown", "-h"),
		systemStopping("system.halt", "Halts the machine.", "halt"), systemStopping("system.poweroff", "Turns the machine off.", "poweroff"),
		clock("system.get_system_time", "Returns the time of day.", "03:04:05 PM"), clock("system.get_system_date", "Returns the date.", "Mon 01/02/2006"),
		clock("system.get_system_date_time", "Returns the date and time.", time.DateTime),
		rename, rename.Alias("system.set_computer_name"),
		declared("system.get_computer_name", "Returns the host name.", func(context.Context, *function.Call) (value.Value, error) {
			name, err := os.Hostname()
			return value.Str(name), err
		}),
	}
}

// systemZone reads an offset such as -0500, which a command line may have made a number.
func systemZone(offset value.Value) (time.Time, error) {
	text := value.Text(offset)
	if n, isNumber := offset.(value.Int); isNumber {
		text = fmt.Sprintf("%+05d", n)
	} else if len(text) == 4 {
		text = "+" + text
	}
	return time.ParseInLocation("-0700", text, time.UTC)
}

func systemStopping(name, doc string, command ...string) function.Function {
	var params []function.Param
	if len(command) > 1 {
		params = function.Params(arg.MaybeText("at_time"))
	}
	return declared(name, doc, func(ctx context.Context, c *function.Call) (value.Value, error) {
		args := command
		if params != nil {
			args = []string{command[0], command[1], cmp.Or(c.Text("at_time"), "now")}
			if err := program.Operands("time", args[2]); err != nil {
				return nil, err
			}
		}
		text, err := printedBy(ctx, c, args...)
		// That the minion is told to stop is the command at work. The return is stored before it does.
		if errors.Is(err, process.ErrLeftRunning) || c.Retcode < 0 && errors.Is(context.Cause(ctx), process.ErrShutdown) {
			c.Retcode, err = 0, nil
		}
		return text, err
	}, params...)
}

func systemRename(ctx context.Context, c *function.Call) (value.Value, error) {
	name := c.Text("hostname")
	if !regexp.MustCompile(`^\w[\w.-]{0,63}$`).MatchString(name) {
		return nil, function.Errorf(function.Invalid, "'%s' is not a host name", name)
	}
	old, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	if err := program.Do(ctx, "hostname", name); err != nil {
		return nil, err
	}
	stored, errStored := conffile.Load("/etc/hostname")
	hosts, err := conffile.Load("/etc/hosts")
	if err = cmp.Or(errStored, err); err != nil {
		return nil, err
	}
	stored.Put(name, func(line string) bool { return !strings.HasPrefix(line, "#") })
	word := regexp.MustCompile(`(\s)` + regexp.QuoteMeta(old) + `(\s|$)`)
	for i, line := range hosts.Lines {
		if old != "localhost" && !strings.HasPrefix(line, "#") {
			hosts.Lines[i] = word.ReplaceAllString(line, "${1}"+name+"${2}")
		}
	}
	return yes, cmp.Or(stored.Save(), hosts.Save())
}
