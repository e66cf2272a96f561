package builtin

import (
	"slices"

	"brine/internal/jinja/py"
	"brine/internal/value"
)

func defineCombinatorics(t py.Table) {
	t.Def("zip", "*", defined(func(c py.Call) value.Value { return zip(c, slices.Min[[]int], nil) }))
	t.Def("zip_longest", "*, **", defined(func(c py.Call) value.Value {
		return zip(c, slices.Max[[]int], onlyKeyword(c, "fillvalue", nil))
	}))
	t.Def("compress", "selectors", defined(func(c py.Call) value.Value {
		var kept []value.Value
		items, selectors := c.Items(c.Self), c.Items(c.Args[0])
		for i := range min(len(items), len(selectors)) {
			if c.Truth(selectors[i]) {
				kept = append(kept, items[i])
			}
		}
		return c.Generate(py.Over(kept))
	}))
	t.Def("product", "*, **", defined(func(c py.Call) value.Value {
		pools, count := allItems(c), tupleSize(c.Index(onlyKeyword(c, "repeat", value.Int(1))))
		tupleSize(count * len(pools))
		return arrangements(c, slices.Repeat(pools, count), func([]int, int) bool { return true })
	}))
	define := func(name, signature string, allowed func(chosen []int, next int) bool) {
		t.Def(name, signature, defined(func(c py.Call) value.Value {
			items := c.Items(c.Self)
			size := len(items)
			if c.Args[0] != nil {
				size = c.Int(0)
			}
			return arrangements(c, slices.Repeat([][]value.Value{items}, tupleSize(size)), allowed)
		}))
	}
	define("permutations", "r=None", func(chosen []int, next int) bool { return !slices.Contains(chosen, next) })
	define("combinations", "r", func(chosen []int, next int) bool { return len(chosen) == 0 || next > chosen[len(chosen)-1] })
	define("combinations_with_replacement", "r", func(chosen []int, next int) bool {
		return len(chosen) == 0 || next >= chosen[len(chosen)-1]
	})
}

func onlyKeyword(c py.Call, name string, fallback value.Value) value.Value {
	for given, v := range c.Named.All() {
		if given != value.Str(name) {
			py.Raise("%s() got an unexpected keyword argument '%s'", c.Name, given)
		}
		fallback = v
	}
	return fallback
}

func tupleSize(size int) int {
	if size < 0 || size > py.MaxNesting {
		py.Raise("the size of each result must be between 0 and %d", py.MaxNesting)
	}
	return size
}

// allItems returns the items of the subject and of each argument.
func allItems(c py.Call) [][]value.Value {
	pools := [][]value.Value{c.Items(c.Self)}
	for _, iterable := range c.Rest {
		pools = append(pools, c.Items(iterable))
	}
	return pools
}

func zip(c py.Call, length func([]int) int, fill value.Value) value.Value {
	pools := allItems(c)
	lengths := make([]int, len(pools))
	for i, pool := range pools {
		lengths[i] = len(pool)
	}
	var rows []value.Value
	for position := range length(lengths) {
		row := make(value.Tuple, len(pools))
		for i, pool := range pools {
			if row[i] = fill; position < len(pool) {
				row[i] = pool[position]
			}
		}
		rows = c.Push(rows, c.Made(row))
	}
	return c.Generate(py.Over(rows))
}

// arrangements takes one item from each pool in every allowed way, in order of position.
func arrangements(c py.Call, pools [][]value.Value, allowed func(chosen []int, next int) bool) value.Value {
	var results []value.Value
	var extend func(chosen []int)
	extend = func(chosen []int) {
		if len(chosen) < len(pools) {
			for next := range pools[len(chosen)] {
				if c.Step(); allowed(chosen, next) {
					extend(append(chosen, next))
				}
			}
			return
		}
		result := make(value.Tuple, len(pools))
		for i, position := range chosen {
			result[i] = pools[i][position]
		}
		results = c.Push(results, c.Made(result))
	}
	extend(make([]int, 0, len(pools)))
	return c.Generate(py.Over(results))
}
