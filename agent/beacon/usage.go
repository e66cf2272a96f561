package beacon

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"brine/internal/value"
)

// stateless is the watcher of a beacon that remembers nothing between looks.
func stateless(each look) watcher {
	return func(context.Context, Env, *sync.WaitGroup) look { return each }
}

func percentage(name string, v value.Value) (float64, error) {
	limit, err := strconv.ParseFloat(strings.TrimSpace(strings.ReplaceAll(value.Text(v), "%", "")), 64)
	if err != nil {
		return 0, fmt.Errorf("%s needs a percentage, and not %.60s", name, value.Repr(v))
	}
	return limit, nil
}

func share(part, whole float64) float64 { return math.Round(1000*part/max(whole, 1)) / 10 }

func memoryUsage(options *value.Dict) (watcher, error) {
	limit, err := percentage("percent", options.Get("percent"))
	return stateless(func(context.Context, time.Time) ([]sighting, error) {
		text, err := os.ReadFile("/proc/meminfo")
		kilobytes := map[string]float64{}
		for line := range strings.Lines(string(text)) {
			if fields := strings.Fields(line); len(fields) > 1 {
				kilobytes[fields[0]], _ = strconv.ParseFloat(fields[1], 64)
			}
		}
		used := share(kilobytes["MemTotal:"]-kilobytes["MemAvailable:"], kilobytes["MemTotal:"])
		if err != nil || used < limit {
			return nil, err
		}
		return []sighting{{data: value.NewDict().Set("memusage", value.Float(used))}}, nil
	}), err
}

type diskLimit struct {
	mounts *regexp.Regexp
	limit  float64
}

func diskUsage(options *value.Dict) (watcher, error) {
	var limits []diskLimit
	for key, v := range options.All() {
		limit, err := percentage(value.Text(key), v)
		mounts, patternErr := regexp.Compile("^(?:" + value.Text(key) + ")$")
		if err := errors.Join(err, patternErr); err != nil {
			return nil, err
		}
		limits = append(limits, diskLimit{mounts, limit})
	}
	return stateless(func(context.Context, time.Time) (seen []sighting, _ error) {
		mounts, err := mountPoints()
		for _, l := range limits {
			for _, mount := range mounts {
				if !l.mounts.MatchString(mount) {
					continue
				}
				used, diskErr := diskShare(mount)
				if err = errors.Join(err, diskErr); diskErr == nil && used >= l.limit {
					seen = append(seen, sighting{data: value.NewDict().Set("diskusage", value.Float(used)).Set("mount", value.FromRaw(mount))})
				}
			}
		}
		return seen, err
	}), nil
}

// mountPoints lists each once, however many file systems are stacked on it.
func mountPoints() (mounts []string, _ error) {
	text, err := os.ReadFile("/proc/self/mounts")
	unescape, listed := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`), map[string]bool{}
	for line := range strings.Lines(string(text)) {
		if fields := strings.Fields(line); len(fields) > 1 && !listed[fields[1]] {
			mounts, listed[fields[1]] = append(mounts, unescape.Replace(fields[1])), true
		}
	}
	return mounts, err
}

// loadLimits is the load beacon. Its arrays go by 1, 5 and 15 minutes.
type loadLimits struct {
	low, high [3]float64
	onChange  bool
	last      *[3]float64
}

func loadNames() [3]string { return [3]string{"1m", "5m", "15m"} }

func load(options *value.Dict) (watcher, error) {
	limits, averages, given := loadLimits{onChange: options.Bool("onchangeonly")}, options.Dict("averages"), false
	for i, name := range loadNames() {
		limits.low[i], limits.high[i] = math.Inf(-1), math.Inf(1)
		if !averages.Has(name) {
			continue
		}
		ends, lowErr, highErr := value.Strings(averages.Get(name)), error(nil), error(nil)
		if given = true; len(ends) == 2 {
			limits.low[i], lowErr = strconv.ParseFloat(ends[0], 64)
			limits.high[i], highErr = strconv.ParseFloat(ends[1], 64)
		}
		if len(ends) != 2 || lowErr != nil || highErr != nil {
			return nil, fmt.Errorf("averages: %s must be a list of two numbers", name)
		}
	}
	if !given {
		return nil, errors.New("averages must have 1m, 5m or 15m")
	}
	return stateless(func(context.Context, time.Time) ([]sighting, error) {
		var now [3]float64
		text, err := os.ReadFile("/proc/loadavg")
		if err == nil {
			_, err = fmt.Sscan(string(text), &now[0], &now[1], &now[2])
		}
		if err != nil || !limits.exceeded(now) {
			return nil, err
		}
		data := value.NewDict()
		for i, name := range loadNames() {
			data.Set(name, value.Float(now[i]))
		}
		return []sighting{{data: data}}, nil
	}), nil
}

// exceeded reports whether an average is out of bounds or, with onchangeonly, has just left them.
func (l *loadLimits) exceeded(now [3]float64) (out bool) {
	last := l.last
	l.last = &now
	for i, average := range now {
		above, below := average > l.high[i], average < l.low[i]
		if l.onChange {
			above, below = above && last != nil && last[i] <= l.high[i], below && last != nil && last[i] >= l.low[i]
		}
		out = out || above || below
	}
	return out
}
