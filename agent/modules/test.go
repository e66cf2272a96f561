package modules

import (
	"context"
	"fmt"
	"math/big"
	"math/rand/v2"
	"runtime"
	"slices"
	"time"

	"brine/internal/function"
	"brine/internal/value"
	"brine/internal/version"
)

const maxFibonacci = 100_000

func (m *Modules) testFunctions() []function.Function {
	echo := func(name, param string) function.Function {
		return function.Function{
			Name: name, Doc: "Returns its argument.", Params: function.Params(function.Required(param, function.Any)),
			Run: func(_ context.Context, c *function.Call) (value.Value, error) { return c.Value(param), nil },
		}
	}
	report := constant("test.versions_report", "Says which brine this is.", value.Str("brine "+version.Describe()))
	return slices.Concat(argumentFunctions(), []function.Function{
		constant("test.ping", "Returns True, to show that the minion answers.", yes),
		constant("test.true", "Returns True.", yes),
		constant("test.false", "Returns False.", no),
		constant("test.version", "Returns the Salt release that brine stands in for.", value.Str(version.Salt)),
		report, report.Alias("test.versions"), echo("test.echo", "text"), echo("test.outputter", "data"), {
			Name: "test.sleep", Doc: "Waits for some seconds and returns True.",
			Params: function.Params(function.Required("length", function.Number)),
			Run: func(ctx context.Context, c *function.Call) (value.Value, error) {
				return sleep(ctx, c.Seconds("length"))
			},
		}, {
			Name: "test.rand_sleep", Doc: "Waits for a random time and returns True.",
			Params: function.Params(function.Optional("max", function.Number, value.Int(60))),
			Run: func(ctx context.Context, c *function.Call) (value.Value, error) {
				return sleep(ctx, rand.N(max(c.Seconds("max"), 1)))
			},
		}, {
			Name: "test.versions_information", Doc: "Returns the versions of brine, of the Salt that it stands in for, and of Go.",
			Run: func(context.Context, *function.Call) (value.Value, error) {
				return value.NewDict().Set("Salt Version", value.NewDict().SetStr("Salt", version.Salt)).
					Set("Dependency Versions", value.NewDict().SetStr("brine", version.Brine).SetStr("Go", runtime.Version())), nil
			},
		}, {
			Name: "test.retcode", Doc: "Returns True with the given return code.",
			Params: function.Params(function.Optional("code", function.Int, value.Int(42))),
			Run: func(_ context.Context, c *function.Call) (value.Value, error) {
				c.Retcode = c.Int("code")
				return yes, nil
			},
		}, {
			Name: "test.exception", Doc: "Fails as a function with a bug would.",
			Params: function.Params(function.Optional("message", function.Text, value.Str("Test Exception"))),
			Run: func(_ context.Context, c *function.Call) (value.Value, error) {
				return nil, function.Errorf(function.Crashed, "Exception: %s", c.Text("message"))
			},
		}, {
			Name: "test.fib", Doc: "Returns a Fibonacci number and the seconds that it took.",
			Params: function.Params(function.Required("num", function.Int)), Run: fibonacci,
		}, {
			Name: "test.conf_test", Doc: "Returns the setting `test.foo`.",
			Run: func(ctx context.Context, _ *function.Call) (value.Value, error) {
				return m.registry.Call(ctx, "config.option", []value.Value{value.Str("test.foo")}, nil)
			},
		}, {
			Name: "test.get_opts", Doc: "Returns the minion's configuration.",
			Run: func(context.Context, *function.Call) (value.Value, error) { return m.host.Opts().Clone(), nil },
		}, {
			Name: "test.cross_test", Doc: "Calls another function.",
			Params: function.Params(function.Required("func", function.Text), function.Optional("args", function.List, nil)),
			Run: func(ctx context.Context, c *function.Call) (value.Value, error) {
				return m.registry.Call(ctx, c.Text("func"), c.Items("args"), nil)
			},
		},
	})
}

// argumentFunctions show how a command line arrived.
func argumentFunctions() []function.Function {
	show := func(name, doc string, present func(c *function.Call) (args, kwargs value.Value)) function.Function {
		return function.Function{
			Name: name, Doc: doc, Params: function.Params(function.Rest("args"), function.Keywords("kwargs")),
			Run: func(_ context.Context, c *function.Call) (value.Value, error) {
				args, kwargs := present(c)
				return value.NewDict().Set("args", args).Set("kwargs", kwargs), nil
			},
		}
	}
	return []function.Function{
		show("test.arg", "Returns its arguments, with the job's fields as `__pub_*`.", func(c *function.Call) (_, _ value.Value) {
			return value.Tuple(c.Rest), c.KeywordsWithJob()
		}),
		show("test.arg_clean", "Returns its arguments.", func(c *function.Call) (_, _ value.Value) {
			return value.Tuple(c.Rest), c.Keywords
		}),
		show("test.arg_repr", "As test.arg, as Python would write them.", func(c *function.Call) (_, _ value.Value) {
			return value.Str(value.Repr(value.Tuple(c.Rest))), value.Str(value.Repr(c.KeywordsWithJob()))
		}),
		show("test.arg_type", "As test.arg, with each value replaced by its type.", argumentTypes), {
			Name: "test.kwarg", Doc: "Returns its keyword arguments, with the job's fields as `__pub_*`.",
			Params: function.Params(function.Keywords("kwargs")),
			Run:    func(_ context.Context, c *function.Call) (value.Value, error) { return c.KeywordsWithJob(), nil },
		},
	}
}

func argumentTypes(c *function.Call) (args, kwargs value.Value) {
	class := func(v value.Value) value.Value { return value.Str("<class '" + value.TypeName(v) + "'>") }
	positional, named := value.NewList(), value.NewDict()
	for _, arg := range c.Rest {
		positional.Append(class(arg))
	}
	for key, arg := range c.KeywordsWithJob().All() {
		named.SetKey(key, class(arg))
	}
	return positional, named
}

func fibonacci(_ context.Context, c *function.Call) (value.Value, error) {
	if n := c.Int("num"); n < 0 || n > maxFibonacci {
		return nil, function.Errorf(function.Invalid, "num must be from 0 to %d", maxFibonacci)
	}
	started := time.Now()
	current, next := big.NewInt(0), big.NewInt(1)
	for range c.Int("num") {
		current, next = next, current.Add(current, next)
	}
	return value.Tuple{value.FromBig(current), value.Float(time.Since(started).Seconds())}, nil
}

func sleep(ctx context.Context, length time.Duration) (value.Value, error) {
	select {
	case <-time.After(length):
		return yes, nil
	case <-ctx.Done():
		return nil, fmt.Errorf("interrupted: %w", context.Cause(ctx))
	}
}
