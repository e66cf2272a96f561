package function

import (
	"time"

	"brine/internal/value"
)

// Call holds the checked arguments of one call. The accessors take the name of a declared
// parameter, and give the zero value where the argument is None.
type Call struct {
	// Rest and Keywords hold what the parameters of those kinds collected.
	Rest     []value.Value
	Keywords *value.Dict
	// Job holds the fields of the job that made the call. It is nil for a template's call.
	Job *value.Dict
	// Retcode is the job's return code. The function may set it.
	Retcode int

	function *Function
	args     []argument // by position in function.Params
}

type argument struct {
	value value.Value
	given bool
}

func (c *Call) arg(name string) argument {
	for i, p := range c.function.Params {
		if p.name == name {
			return c.args[i]
		}
	}
	panic(c.function.Name + " declares no parameter " + name)
}

// Declares reports whether the function has a parameter, for code that several functions share.
func (c *Call) Declares(name string) bool { return c.function.paramNamed(name) >= 0 }

// Given reports whether the caller passed the argument, rather than leaving its default.
func (c *Call) Given(name string) bool { return c.arg(name).given }

// Value returns an argument of any type.
func (c *Call) Value(name string) value.Value { return c.arg(name).value }

// Text returns a Text argument.
func (c *Call) Text(name string) string {
	text, _ := value.AsString(c.Value(name))
	return text
}

// Bool returns the truth of an argument.
func (c *Call) Bool(name string) bool { return value.Truthy(c.Value(name)) }

// Int returns an Int argument.
func (c *Call) Int(name string) int {
	n, _ := c.Value(name).(value.Int)
	return int(n)
}

// Seconds returns a Number argument as a duration.
func (c *Call) Seconds(name string) time.Duration {
	const century = 100 * 365 * 24 * 3600 // keeps a huge number from overflowing
	seconds, _ := value.AsFloat(c.Value(name))
	return time.Duration(max(-century, min(seconds, century)) * float64(time.Second))
}

// Dict returns a Dict argument.
func (c *Call) Dict(name string) *value.Dict {
	d, _ := c.Value(name).(*value.Dict)
	return d
}

// Items returns a List argument.
func (c *Call) Items(name string) []value.Value {
	items, _ := value.AsItems(c.Value(name))
	return items
}

// KeywordsWithJob returns Keywords followed by the job's fields as `__pub_*`, which is what
// a Salt function that takes any keyword sees.
func (c *Call) KeywordsWithJob() *value.Dict {
	all := c.Keywords.Copy()
	for key, field := range c.Job.All() {
		all.Set(publishedPrefix+value.Text(key), field)
	}
	return all
}
