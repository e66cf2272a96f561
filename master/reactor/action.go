package reactor

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"brine/internal/value"
)

const (
	kindLocal  = "local"
	kindRunner = "runner"
	kindWheel  = "wheel"
	kindCaller = "caller"
)

// action is one thing that a reaction file asks for.
type action struct {
	file, id  string
	kind, fun string
	order     int64
	args      []value.Value
	kwargs    *value.Dict
	// options are the rest of its fields: for a job, whom it is for and how.
	options *value.Dict
}

func parseActions(file string, declared *value.Dict) ([]action, error) {
	var actions []action
	for id, body := range declared.All() {
		calls, _ := body.(*value.Dict)
		if name, short := body.(value.Str); short {
			calls = value.NewDict().SetKey(name, value.NewList())
		}
		if calls == nil {
			return nil, fmt.Errorf("%s: %s must hold an action such as local.cmd.run, not a %s", file, value.Repr(id), value.TypeName(body))
		}
		for name, fields := range calls.All() {
			a := action{file: file, id: value.Text(id), kwargs: value.NewDict(), options: value.NewDict()}
			if err := a.parse(value.Text(name), fields); err != nil {
				return nil, fmt.Errorf("%s: %s: %s: %w", file, a.id, value.Text(name), err)
			}
			actions = append(actions, a)
		}
	}
	return actions, nil
}

func (a *action) parse(name string, fields value.Value) error {
	a.kind, a.fun, _ = strings.Cut(name, ".")
	if a.kind == "cmd" {
		a.kind = kindLocal
	}
	items, isList := value.AsItems(fields)
	if !isList && fields != nil {
		return fmt.Errorf("its fields must be a list, not a %s", value.TypeName(fields))
	}
	for _, item := range items {
		if field, ok := item.(*value.Dict); ok {
			a.options.Update(field)
		} else if a.fun == "" {
			a.fun = value.Text(item)
		} else {
			return fmt.Errorf("%s is not of the form key: value", value.Repr(item))
		}
	}
	if !slices.Contains([]string{kindLocal, kindRunner, kindWheel, kindCaller}, a.kind) || a.fun == "" {
		return fmt.Errorf("an action is local, runner, wheel or caller, then a dot and a function")
	}
	a.takeOrder()
	if err := a.takeArguments(); err != nil {
		return err
	}
	return a.checkOptions()
}

func (a *action) take(option string) value.Value {
	defer a.options.Delete(option)
	return a.options.Get(option)
}

// takeOrder keeps the file's order among actions that name none.
func (a *action) takeOrder() {
	switch order := a.take("order"); order := order.(type) {
	case value.Int:
		a.order = int64(order)
	case value.Str:
		a.order = map[value.Str]int64{"first": math.MinInt64, "last": math.MaxInt64}[order]
	default:
		a.order = math.MaxInt64 - 1
	}
}

// takeArguments reads both of Salt's styles: args, or arg with kwarg.
func (a *action) takeArguments() error {
	arg, kwarg, args := a.take("arg"), a.take("kwarg"), a.take("args")
	var isList bool
	if a.args, isList = value.AsItems(arg); !isList && arg != nil {
		a.args = []value.Value{arg}
	}
	for _, keywords := range []value.Value{kwarg, args} {
		items, isList := value.AsItems(keywords)
		if !isList && keywords != nil {
			items = []value.Value{keywords}
		}
		for _, item := range items {
			if more, ok := item.(*value.Dict); ok {
				a.kwargs.Update(more)
			} else if a.kind == kindCaller {
				a.args = append(a.args, item)
			} else {
				return fmt.Errorf("args and kwarg take key: value pairs, not %s", value.Repr(item))
			}
		}
	}
	return nil
}

func (a *action) checkOptions() error {
	if a.kind != kindLocal {
		// In the older style, a runner's keywords stand beside args. It refuses those that it does not know.
		a.kwargs.Update(a.options)
		return nil
	}
	if !a.options.Has("tgt") {
		return fmt.Errorf("it needs a tgt")
	}
	// A reaction waits for no return, so a timeout changes nothing.
	known := []string{"tgt", "tgt_type", "expr_form", "delimiter", "metadata", "timeout", "ret", "name"}
	for _, option := range a.options.Keys() {
		if !slices.Contains(known, value.Text(option)) {
			return fmt.Errorf("brine lacks the option %s; a function's own arguments go under args", value.Repr(option))
		}
	}
	return nil
}
