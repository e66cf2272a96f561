package schedule

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ncruces/go-strftime"

	"brine/internal/value"
)

// TimeFormat is how Salt writes the times of a schedule unless told otherwise.
const TimeFormat = "%Y-%m-%dT%H:%M:%S"

// when is a time as people write it: on a date, on a weekday of every week, or on every day.
type when struct {
	date    time.Time // civil midnight, or zero
	weekly  bool
	weekday time.Weekday
	clock   time.Duration
}

func at(reading time.Time) when {
	return when{date: midnight(reading), clock: reading.Sub(midnight(reading))}
}

// ParseTime reads a wall clock's reading in a strptime format, or in TimeFormat if that is empty.
func ParseTime(text, format string) (time.Time, error) {
	format = cmp.Or(format, TimeFormat)
	t, err := strftime.Parse(format, text)
	if err != nil {
		return t, fmt.Errorf("'%s' does not fit the format %s", text, format)
	}
	return civil(t), nil
}

func parseWhen(v value.Value) (when, error) {
	if t, ok := value.AsDateTime(v); ok {
		return at(t), nil
	}
	text, isText := value.AsString(v)
	if !isText {
		return when{}, fmt.Errorf("%s is not a time; put it in quotes, since YAML reads 17:00 as a number", value.Repr(v))
	}
	var w when
	rest, hasClock := w.cutClock(strings.ToLower(text))
	var dateWords []string
	for _, word := range strings.FieldsFunc(rest, func(c rune) bool { return c == ' ' || c == ',' || c == '\t' }) {
		if weekday, ok := weekdayNamed(word); ok {
			w.weekly, w.weekday = true, weekday
		} else if !slices.Contains([]string{"at", "on", "of"}, word) {
			dateWords = append(dateWords, word)
		}
	}
	if len(dateWords) > 0 {
		w.date, w.weekly = parseDate(dateWords), false
	}
	if w.date.IsZero() && (len(dateWords) > 0 || !hasClock && !w.weekly) {
		return w, fmt.Errorf("brine cannot read the time '%s'; it knows forms such as 5:00pm, Monday 17:00 and 2030-01-31 17:00", text)
	}
	return w, nil
}

// cutClock takes the time of day out of text.
func (w *when) cutClock(text string) (rest string, found bool) {
	pattern := regexp.MustCompile(`(?:^|\s|(\d)t)(\d\d?)(?::(\d\d)(?::(\d\d)(?:\.\d+)?)?(?:\s*([ap])\.?m\.?)?|\s*([ap])\.?m\.?)(?:$|[\s,])`)
	m := pattern.FindStringSubmatch(text)
	if m == nil {
		return text, false
	}
	hour, _ := strconv.Atoi(m[2])
	minute, _ := strconv.Atoi(m[3])
	second, _ := strconv.Atoi(m[4])
	half := m[5] + m[6]
	if hour > 23 || minute > 59 || second > 59 || half == "a" && hour > 12 {
		return text, false
	}
	if half != "" {
		hour %= 12
	}
	if half == "p" {
		hour += 12
	}
	w.clock = time.Duration(hour*3600+minute*60+second) * time.Second
	return strings.Replace(text, m[0], m[1]+" ", 1), true
}

func weekdayNamed(word string) (time.Weekday, bool) {
	for weekday := range time.Weekday(7) {
		if name := strings.ToLower(weekday.String()); word == name || word == name[:3] {
			return weekday, true
		}
	}
	return 0, false
}

func parseDate(words []string) time.Time {
	text := regexp.MustCompile(`(\d)(?:st|nd|rd|th)\b`).ReplaceAllString(strings.Join(words, " "), "$1")
	for _, layout := range []string{
		"2006-1-2", "2006/1/2", "20060102", "1/2/2006", "2/1/2006", "1-2-2006", "2-1-2006", "1.2.2006", "2.1.2006",
		"Jan 2 2006", "January 2 2006", "2 Jan 2006", "2 January 2006", "2-Jan-2006",
	} {
		if date, err := time.Parse(layout, text); err == nil {
			return date
		}
	}
	return time.Time{}
}

// on returns the reading that w stands for on a day: that day's, or the coming weekday's.
func (w when) on(reading time.Time) time.Time {
	date := w.date
	if date.IsZero() {
		date = midnight(reading)
	}
	if w.weekly {
		date = date.AddDate(0, 0, int(w.weekday-date.Weekday()+7)%7)
	}
	return date.Add(w.clock)
}

// whens is a calendar of listed times.
type whens []when

func (whens) hourly() bool { return false }

func (list whens) following(reading time.Time) (first time.Time) {
	for _, w := range list {
		next := w.on(reading)
		if !next.After(reading) {
			next = w.on(reading.Add(day))
		}
		if next.After(reading) && (first.IsZero() || next.Before(first)) {
			first = next
		}
	}
	return first
}

// window is a stretch of time, which recurs if its ends do.
type window struct {
	start, end when
	invert     bool
}

func parseWindow(v value.Value) (*window, error) {
	fields, _ := v.(*value.Dict)
	if !fields.Has("start") || !fields.Has("end") {
		return nil, fmt.Errorf("expected start and end, but found %s", value.Repr(v))
	}
	start, startErr := parseWhen(fields.Get("start"))
	end, endErr := parseWhen(fields.Get("end"))
	if err := cmp.Or(startErr, endErr); err != nil {
		return nil, err
	}
	comparable := !start.weekly && !end.weekly && start.date.IsZero() == end.date.IsZero()
	if comparable && !end.on(time.Time{}).After(start.on(time.Time{})) {
		return nil, fmt.Errorf("the end, %s, must be after the start", value.Text(fields.Get("end")))
	}
	return &window{start, end, fields.Bool("invert")}, nil
}

func (w *window) holds(reading time.Time) bool {
	start, end := w.start.on(reading), w.end.on(reading)
	if w.start.weekly && start.After(end) {
		start = start.AddDate(0, 0, -7)
	}
	return !reading.Before(start) && !reading.After(end)
}
