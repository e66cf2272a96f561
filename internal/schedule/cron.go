package schedule

import (
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"time"
)

// numbers is a set of small numbers.
type numbers uint64

func (n numbers) has(i int) bool { return n&(1<<i) != 0 }

// cron is a cron line in Salt's dialect: five fields, and perhaps seconds as a sixth.
type cron struct {
	seconds, minutes, hours, days, months, weekdays numbers

	anyDay, anyWeekday bool
	lastDay            bool
	// By weekday: which of them in the month, with lastOfMonth for the last.
	nth [7]numbers
}

const lastOfMonth = 6

type cronField struct {
	name        string
	least, most int
	words       string // the names of the numbers from least on
}

func parseCron(line string) (*cron, error) {
	aliases := map[string]string{
		"@hourly": "0 * * * *", "@daily": "0 0 * * *", "@midnight": "0 0 * * *", "@weekly": "0 0 * * 0",
		"@monthly": "0 0 1 * *", "@yearly": "0 0 1 1 *", "@annually": "0 0 1 1 *",
	}
	line = strings.ToLower(strings.TrimSpace(line))
	if alias, ok := aliases[line]; ok {
		line = alias
	}
	fields := strings.Fields(line)
	if len(fields) == 5 {
		fields = append(fields, "0")
	}
	if len(fields) != 6 {
		return nil, errors.New("it needs five fields, or six with seconds last")
	}
	c := &cron{}
	err := errors.Join(
		cronField{name: "minute", most: 59}.readList(fields[0], &c.minutes),
		cronField{name: "hour", most: 23}.readList(fields[1], &c.hours),
		c.readDays(fields[2]),
		cronField{"month", 1, 12, "jan feb mar apr may jun jul aug sep oct nov dec"}.readList(fields[3], &c.months),
		c.readWeekdays(fields[4]),
		cronField{name: "second", most: 59}.readList(fields[5], &c.seconds),
	)
	if err == nil && c.following(time.Unix(0, 0).UTC()).IsZero() {
		err = errors.New("there is no such day")
	}
	return c, err
}

func (c *cron) readDays(text string) (err error) {
	for item := range strings.SplitSeq(text, ",") {
		switch item {
		case "*", "?":
			c.anyDay = true
		case "l":
			c.lastDay = true
		default:
			err = errors.Join(err, cronField{name: "day", least: 1, most: 31}.read(item, &c.days))
		}
	}
	return err
}

func (c *cron) readWeekdays(text string) error {
	field := cronField{"weekday", 0, 6, "sun mon tue wed thu fri sat"}
	for item := range strings.SplitSeq(text, ",") {
		if item == "*" || item == "?" {
			c.anyWeekday = true
			continue
		}
		var chosen numbers
		item, place, err := cutPlace(item)
		if err := errors.Join(err, field.read(item, &chosen)); err != nil {
			return err
		}
		if place == 0 {
			c.weekdays |= chosen
		}
		for weekday := range c.nth {
			if place > 0 && chosen.has(weekday) {
				c.nth[weekday] |= 1 << place
			}
		}
	}
	return nil
}

// cutPlace reads "5#2", the second Friday, and "l5", the last. Any other item has place 0.
func cutPlace(item string) (weekday string, place int, err error) {
	if weekday, ok := strings.CutPrefix(item, "l"); ok {
		return weekday, lastOfMonth, nil
	}
	if weekday, nth, ok := strings.Cut(item, "#"); ok {
		place, err = cronField{name: "week", least: 1, most: 5}.number(nth)
		return weekday, place, err
	}
	return item, 0, nil
}

func (f cronField) readList(text string, into *numbers) (err error) {
	for item := range strings.SplitSeq(text, ",") {
		err = errors.Join(err, f.read(item, into))
	}
	return err
}

// read adds a number, a range or *, each perhaps with a step. A range may wrap round, as fri-mon does.
func (f cronField) read(item string, into *numbers) (err error) {
	span, stepText, stepped := strings.Cut(item, "/")
	first, last, step, size := f.least, f.most, 1, f.most-f.least+1
	if stepped {
		if step, err = strconv.Atoi(stepText); err != nil || step < 1 {
			return fmt.Errorf("'%s' is not a step", stepText)
		}
	}
	if from, to, isRange := strings.Cut(span, "-"); span != "*" {
		first, err = f.number(from)
		switch {
		case err != nil:
		case isRange:
			last, err = f.number(to)
		case !stepped:
			last = first
		}
	}
	if err != nil {
		return err
	}
	if last < first {
		last += size
	}
	for n := first; n <= last; n += min(step, size+1) {
		*into |= 1 << (f.least + (n-f.least)%size)
	}
	return nil
}

func (f cronField) number(text string) (int, error) {
	if i := slices.Index(strings.Fields(f.words), text); i >= 0 {
		return f.least + i, nil
	}
	const sunday = 7
	n, err := strconv.Atoi(text)
	if err != nil || n < f.least || n > f.most && (f.name != "weekday" || n != sunday) {
		return 0, fmt.Errorf("brine knows no %s '%s'", f.name, text)
	}
	return n, nil
}

func (c *cron) hourly() bool { return bits.OnesCount64(uint64(c.hours)) == 24 }

func (c *cron) following(reading time.Time) time.Time {
	const longestWait = 41 // years, for the fifth Monday of February
	t := reading.Truncate(time.Second).Add(time.Second)
	for limit := t.AddDate(longestWait, 0, 0); t.Before(limit); {
		var unit time.Duration
		switch {
		case !c.onDay(t):
			unit = day
		case !c.hours.has(t.Hour()):
			unit = time.Hour
		case !c.minutes.has(t.Minute()):
			unit = time.Minute
		case !c.seconds.has(t.Second()):
			unit = time.Second
		default:
			return t
		}
		t = t.Truncate(unit).Add(unit)
	}
	return time.Time{}
}

// onDay follows cron's rule that where both day and weekday are given, either will do.
func (c *cron) onDay(t time.Time) bool {
	if !c.months.has(int(t.Month())) {
		return false
	}
	endsWithin := func(days int) bool { return t.AddDate(0, 0, days).Month() != t.Month() }
	places := c.nth[t.Weekday()]
	byDay := c.anyDay || c.days.has(t.Day()) || c.lastDay && endsWithin(1)
	byWeekday := c.anyWeekday || c.weekdays.has(int(t.Weekday())) || places.has((t.Day()+6)/7) || places.has(lastOfMonth) && endsWithin(7)
	if c.anyDay || c.anyWeekday {
		return byDay && byWeekday
	}
	return byDay || byWeekday
}
