package schedule

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"pgregory.net/rapid"

	"brine/internal/testfleet"
	"brine/internal/value"
	"brine/internal/yaml"
)

const iso = "2006-01-02T15:04:05"

// Each file holds what the library that Salt uses gave for its first column, on Wednesday 2027-01-27 at 10:17:30.
func replay(t *testing.T, file string, answer func(input string, now time.Time) (string, error)) {
	t.Helper()
	recorded, err := os.ReadFile("testdata/" + file)
	testfleet.Must(t, err)
	for line := range strings.Lines(string(recorded)) {
		input, want, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
		got, err := answer(input, time.Date(2027, 1, 27, 10, 17, 30, 0, time.UTC))
		if err != nil {
			got = "error"
		}
		testfleet.Expect(t, input, got, want)
	}
}

func TestCronLinesAsSaltReadsThem(t *testing.T) {
	replay(t, "cron.tsv", func(line string, now time.Time) (string, error) {
		c, err := parseCron(line)
		var times []string
		for err == nil && len(times) < 6 {
			now = nextInstant(c, now)
			times = append(times, now.Format(iso))
		}
		return strings.Join(times, " "), err
	})
}

func TestTimesAsSaltReadsThem(t *testing.T) {
	replay(t, "when.tsv", func(text string, now time.Time) (string, error) {
		w, err := parseWhen(value.Str(text))
		return w.on(now).Format(iso), err
	})
}

// story plays a schedule against a clock of its own.
type story struct {
	*Table
	t    *testing.T
	now  Moment
	hang bool // runs do not end
}

func newStory(t *testing.T, start, schedule string) *story {
	t.Helper()
	zone, err := time.LoadLocation("America/New_York")
	testfleet.Must(t, err)
	wall, err := time.ParseInLocation("2006-01-02 15:04", start, zone)
	testfleet.Must(t, err)
	s := &story{Table: NewTable(func(n int) int { return n - 1 }), t: t, now: Moment{Wall: wall}}
	testfleet.Expect(t, "problems", s.set(schedule), "[]")
	return s
}

func (s *story) set(schedule string) []error {
	entries, err := value.RequireDict(yaml.Load([]byte(schedule)))
	testfleet.Must(s.t, err)
	return s.Set(Schedule{Entries: entries, Whens: value.NewDict().SetStr("tea", "4pm")}, s.now)
}

func (s *story) pass(d time.Duration) string {
	var started []string
	for end := s.now.Elapsed + d; s.now.Elapsed < end; {
		runs, wait := s.Due(s.now)
		for _, run := range runs {
			started = append(started, run.Function+s.now.Wall.Format("@2.15:04"))
			if !s.hang {
				s.Done(run.Name)
			}
		}
		wait = min(wait, end-s.now.Elapsed)
		s.now = Moment{s.now.Wall.Add(wait), s.now.Elapsed + wait}
	}
	return strings.Join(started, " ")
}

func TestWhenJobsRun(t *testing.T) {
	const monday, spring, autumn = "2027-01-04 09:00", "2027-03-14 00:10", "2027-11-07 00:10"
	for _, c := range []struct {
		start, options string
		hours          int
		want           string
	}{
		{monday, "hours: 1, minutes: '30'", 4, "f@4.09:00 f@4.10:30 f@4.12:00"},
		{monday, "hours: 1, run_on_start: false, splay: 600", 3, "f@4.10:10 f@4.11:20"},
		{monday, "cron: 0 10 * * *, run_on_start: true, splay: {start: 60, end: 120}", 26, "f@4.09:00 f@4.10:02 f@5.10:02"},
		{monday, "when: [Tuesday 8am, tea]", 40, "f@4.16:00 f@5.08:00 f@5.16:00"},
		{monday, "when: Monday 8am", 200, "f@11.08:00"},
		{monday, "once: '2027-01-04T09:30:00'", 50, "f@4.09:30"},
		{monday, "once: '04/01/27 08:59', once_fmt: '%d/%m/%y %H:%M'", 50, ""},
		{monday, "hours: 2, range: {start: 10am, end: 2pm}", 27, "f@4.11:00 f@4.13:00 f@5.11:00"},
		{monday, "hours: 2, range: {start: 10am, end: 2pm, invert: true}", 7, "f@4.09:00 f@4.15:00"},
		{monday, "days: 1, range: {start: Friday 8am, end: Monday 8am}", 170, "f@8.09:00 f@9.09:00 f@10.09:00"},
		{monday, "hours: 1, after: '10:30', until: '2027-01-04 12:30'", 30, "f@4.11:00 f@4.12:00"},
		{monday, "hours: 1, after: 11pm, run_on_start: true", 2, "f@4.09:00"},
		{monday, "hours: 2, skip_during_range: {start: 10am, end: 12pm}, run_after_skip_range: true", 5, "f@4.09:00 f@4.12:00 f@4.13:00"},
		{monday, "when: [10am, 11am], skip_explicit: [{time: '2027-01-04T10:00:00'}], run_explicit: [{time: '2027-01-04T10:20:00'}]", 3, "f@4.10:20 f@4.11:00"},
		{monday, "hours: 1, enabled: false", 3, ""},
		{monday, "hours: 1, dry_run: true", 3, ""},
		{spring, "cron: 30 2 * * *", 27, "f@14.03:00 f@15.02:30"},
		{spring, "when: '2:30am'", 27, "f@14.03:00 f@15.02:30"},
		{spring, "cron: 30 * * * *", 3, "f@14.00:30 f@14.01:30 f@14.03:30"},
		{autumn, "cron: 30 1 * * *", 27, "f@7.01:30 f@8.01:30"},
		{autumn, "cron: 30 * * * *", 4, "f@7.00:30 f@7.01:30 f@7.01:30 f@7.02:30"},
	} {
		testfleet.Expect(t, c.options, newStory(t, c.start, "j: {function: f, "+c.options+"}").pass(time.Duration(c.hours)*time.Hour), c.want)
	}
}

func TestAClockThatIsSet(t *testing.T) {
	s := newStory(t, "2027-01-04 09:10", "{a: {function: every, hours: 1}, b: {function: cron, cron: 30 9 * * *}, c: {function: when, when: 11am}}")
	testfleet.Expect(t, "at first", s.pass(30*time.Minute), "every@4.09:10 cron@4.09:30")
	s.now.Wall = s.now.Wall.Add(-20 * time.Minute)
	testfleet.Expect(t, "a little back", s.pass(40*time.Minute), "every@4.09:50")
	s.now.Wall = s.now.Wall.AddDate(0, 0, 10)
	testfleet.Expect(t, "far ahead", s.pass(time.Minute), "cron@14.10:00")
	testfleet.Expect(t, "why not when", s.Status("c", s.now).SkipReason, "missed")
	s.now.Wall = s.now.Wall.AddDate(0, 0, -9).Add(-41 * time.Minute)
	testfleet.Expect(t, "put right", s.pass(20*time.Minute), "cron@5.09:30")
}

func TestChangesAndLimits(t *testing.T) {
	s := newStory(t, "2027-01-04 09:00", "j: {function: f, hours: 1, maxrunning: 2}")
	s.hang = true
	testfleet.Expect(t, "maxrunning", s.pass(210*time.Minute), "f@4.09:00 f@4.10:00")
	_, err := s.Force("j", s.now)
	testfleet.ExpectText(t, "forced", fmt.Sprint(err), "maxrunning is 2")
	s.Done("j")
	s.Done("j")
	s.hang = false
	s.set("j: {function: g, hours: 1}")
	testfleet.Expect(t, "the same timing keeps its time", s.pass(time.Hour), "g@4.13:00")
	s.set("{j: {function: g, hours: 1}, skip_function: s, skip_during_range: {start: 1pm, end: '2:30pm'}}")
	testfleet.Expect(t, "options of the schedule", s.pass(2*time.Hour), "s@4.14:00 g@4.15:00")
	s.set("{j: {function: g, hours: 1}, enabled: false}")
	testfleet.Expect(t, "disabled", s.pass(2*time.Hour), "")
}

func TestMastersThatStartApartPlanTheSameTimes(t *testing.T) {
	var planned []string
	for _, start := range []string{"2027-01-04 09:05", "2027-01-04 09:40"} {
		s := newStory(t, start, "j: {function: f, hours: 1}")
		runs, _ := s.Due(s.now)
		planned = append(planned, runs[0].Planned.Format(time.Kitchen))
	}
	testfleet.Expect(t, "planned", planned, "[9:00AM 9:00AM]")
}

func TestFaultsAreNamedOnce(t *testing.T) {
	for options, want := range map[string]string{
		"5":                                       "job j will not run: expected 'name: value' lines",
		"{seconds: 1}":                            "function: expected the name of a function",
		"{fun: f, seconds: soon}":                 "seconds: expected a whole number",
		"{fun: f, hours: 0.5}":                    "hours: expected a whole number",
		"{fun: f, when: 17:00}":                   "when: 1020 is not a time; put it in quotes",
		"{fun: f, hours: 1, cron: '@daily'}":      "cron: it cannot be used together with hours",
		"{fun: f, cron: 0 0 15W * *}":             "cron: brine knows no day '15w'",
		"{fun: f, cron: null}":                    "job j: it has no time",
		"{fun: f, args: x}":                       "args: expected a list",
		"{fun: f, range: {start: 5pm, end: 8am}}": "range: the end, 8am, must be after the start",
		"{fun: f, returner: mysql}":               "job j: brine lacks returners, so returner has no effect",
		"{fun: f, minuets: 1}":                    "job j: minuets is not an option",
	} {
		s := newStory(t, "2027-01-04 09:00", "{}")
		testfleet.ExpectText(t, options, fmt.Sprint(s.set("j: "+options)), want)
		testfleet.Expect(t, "again", s.set("j: "+options), "[]")
	}
}

func TestADailyJobRunsOnceADayInEveryZone(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		zone, _ := time.LoadLocation(rapid.SampledFrom([]string{"Europe/London", "America/Santiago", "Australia/Lord_Howe", "Asia/Kolkata"}).Draw(t, "zone"))
		c, _ := parseCron(fmt.Sprintf("%d %d * * *", rapid.IntRange(0, 59).Draw(t, "minute"), rapid.IntRange(0, 23).Draw(t, "hour")))
		now := time.Date(rapid.IntRange(2026, 2050).Draw(t, "year"), 1, 1, 0, 0, 0, -1, zone)
		for n := range 365 {
			if now = nextInstant(c, now); now.YearDay() != n+1 {
				t.Fatalf("run %d came at %v", n+1, now)
			}
		}
	})
}
