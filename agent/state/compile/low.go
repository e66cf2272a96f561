package compile

import (
	"slices"
	"strings"

	"brine/internal/value"
)

// Chunk is one entry of the low state: one call of a state function.
type Chunk struct {
	// Low holds the arguments, with state, fun, __id__, __sls__ and __env__.
	Low *value.Dict
	// Tag is the state's key in a return.
	Tag string
	// Probed says that a prereq asks for a dry run of this state before its real one.
	Probed bool
	// Needs are the states that it waits for, and ProbeNeeds those that its dry run does.
	Needs, ProbeNeeds []Need
}

// Need is one requisite that has been resolved.
type Need struct {
	Kind Requisite
	On   *Chunk
}

// NewChunk returns a state that needs no other.
func NewChunk(low *value.Dict) *Chunk {
	c := &Chunk{Low: low}
	c.Tag = c.Module() + "_|-" + c.ID() + "_|-" + c.Name() + "_|-" + value.Text(low.Get("fun"))
	return c
}

// Module is the part of the function's name before the dot.
func (c *Chunk) Module() string { return c.Low.Str("state") }

// Function is the full name, such as "file.managed".
func (c *Chunk) Function() string { return c.Module() + "." + value.Text(c.Low.Get("fun")) }

// ID is the state's ID.
func (c *Chunk) ID() string { return value.Text(c.Low.Get("__id__")) }

// Name is the state's name argument.
func (c *Chunk) Name() string { return value.Text(c.Low.Get("name")) }

// Place is where the state, or words within it, were written.
func (c *Chunk) Place(words ...string) Place {
	return PlaceOf(c.Low, append([]string{c.ID(), c.Function()}, words...)...)
}

// Rules are what ordering needs to know besides the states.
type Rules struct {
	// Watches reports whether a module reacts to watch. If not, watch means require.
	Watches func(module string) bool
	// DisabledRequisites are passed over.
	DisabledRequisites []string
}

// Resolve applies extend, use, the _in requisites and exclude. It changes high.
func Resolve(high *value.Dict, rules Rules) (*value.Dict, Problems) {
	if problems := append(applyExtends(high), Verify(high)...); len(problems) > 0 {
		return nil, problems
	}
	problems := applyInverses(high, rules.DisabledRequisites)
	return withoutExcluded(high), problems
}

// Flatten returns the states of verified high data as written, one for each of names.
func Flatten(high *value.Dict) (chunks []*Chunk) {
	for state := range states(high) {
		low, function, names := state.flatten()
		if len(names) == 0 {
			chunks = append(chunks, NewChunk(low.SetStr("fun", function)))
		}
		for i, name := range names {
			own := low.Copy().Set("name", name)
			if entry, _ := name.(*value.Dict); entry.Len() > 0 {
				key, args := entry.At(0)
				own.Set("name", key)
				for _, arg := range items(args) {
					more, _ := arg.(*value.Dict)
					own.Update(more)
				}
			}
			chunks = append(chunks, NewChunk(own.Set("name_order", value.Int(i+1)).SetStr("fun", function)))
		}
	}
	return chunks
}

func (d declared) flatten() (low *value.Dict, function string, names []value.Value) {
	// Only state.high is given a function that is still joined to its module.
	module, function, _ := strings.Cut(d.module, ".")
	low = value.NewDict().SetStr("state", module).Set("name", d.id)
	for _, key := range []string{"__sls__", "__env__", includedFromKey} {
		if held, ok := d.body.Lookup(key); ok {
			low.Set(key, held)
		}
	}
	low.Set("__id__", d.id)
	for _, arg := range d.args.Items {
		if text, ok := arg.(value.Str); ok {
			function = string(text)
		}
		arguments, _ := arg.(*value.Dict)
		for key, held := range arguments.All() {
			switch _, isText := held.(value.Str); {
			case key == value.Str("names"):
				names = append(names, items(held)...)
			case key == value.Str("state"):
			case key == value.Str("name") && !isText:
				low.Set("name", d.id)
			default:
				low.SetKey(key, held)
			}
		}
	}
	seen := map[string]bool{}
	return low, function, slices.DeleteFunc(names, func(name value.Value) (repeated bool) {
		repeated, seen[value.Repr(name)] = seen[value.Repr(name)], true
		return repeated
	})
}
