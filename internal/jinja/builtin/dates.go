package builtin

import (
	"math"
	"time"

	"github.com/ncruces/go-strftime"

	"brine/internal/jinja/py"
	"brine/internal/value"
)

// widestField is the most that one byte of a date format can become.
const widestField = 16

func defineDates(t py.Table) {
	t.Def("strftime date_format", "format='%Y-%m-%d'", func(c py.Call) value.Value {
		py.Times(len(c.Str(0)), widestField)
		return value.Str(strftime.Format(c.Str(0), moment(c)))
	})
}

// moment reads None or "now", seconds since 1970, or an ISO date.
func moment(c py.Call) time.Time {
	now := c.Now()
	if c.Self == nil || c.Self == value.Str("now") {
		return now
	}
	if seconds, ok := c.ToFloat(c.Self); ok && math.Abs(seconds) < 1<<38 {
		return time.UnixMicro(int64(math.Round(seconds * 1e6))).In(now.Location())
	}
	for _, layout := range [...]string{time.DateOnly, time.DateTime, "2006-01-02T15:04:05", time.RFC3339} {
		if parsed, err := time.ParseInLocation(layout, c.Text(c.Self), now.Location()); err == nil {
			return parsed
		}
	}
	panic(py.Errorf("Unable to parse %s as a date", c.Text(c.Self)))
}
