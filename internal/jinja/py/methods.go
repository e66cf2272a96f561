package py

import (
	"slices"
	"sync"

	"brine/internal/value"
)

type methodTables struct{ str, bytes, list, tuple, dict, set, integer, float Table }

var standardMethods = sync.OnceValue(func() *methodTables {
	t := &methodTables{list: listMethods(), tuple: sequenceMethods(), dict: dictMethods(), set: setMethods()}
	t.str, t.bytes = textMethods()
	t.integer, t.float = numberMethods()
	return t
})

func sequenceMethods() Table {
	t := Table{}
	t.Def("count", "value", func(c Call) Value {
		count := 0
		for item := range c.Each(c.Self) {
			if c.Equal(item, c.Args[0]) {
				count++
			}
		}
		return value.Int(count)
	})
	t.Def("index", "value, start=None, stop=None", func(c Call) Value {
		length := c.Len(c.Self)
		for i := c.bound(c.Args[1], length, 0, false); i < c.bound(c.Args[2], length, length, false); i++ {
			if c.Equal(c.Item(c.Self, value.Int(i)), c.Args[0]) {
				return value.Int(i)
			}
		}
		panic(Errorf("%s is not in %s", c.Repr(c.Args[0]), c.Self.TypeName()))
	})
	return t
}

func listMethods() Table {
	t := sequenceMethods()
	change := func(name, signature string, changed func(c Call, items []Value) []Value) {
		t.Def(name, signature, func(c Call) Value {
			list := c.Self.(*value.List)
			list.Items = changed(c, list.Items)
			return nil
		})
	}
	change("append", "object", func(c Call, items []Value) []Value { return c.Push(items, c.Args[0]) })
	change("extend", "iterable", func(c Call, items []Value) []Value { return c.Push(items, c.Items(c.Args[0])...) })
	change("clear", "", func(Call, []Value) []Value { return nil })
	change("reverse", "", func(_ Call, items []Value) []Value { slices.Reverse(items); return items })
	change("insert", "index, object", func(c Call, items []Value) []Value {
		c.Charge(2 * ItemBytes)
		return slices.Insert(items, c.bound(value.Int(c.Int(0)), len(items), 0, false), c.Args[1])
	})
	change("remove", "value", func(c Call, items []Value) []Value {
		i := slices.IndexFunc(items, func(item Value) bool { return c.Equal(item, c.Args[0]) })
		if i < 0 {
			Raise("list.remove(x): x not in list")
		}
		return slices.Delete(items, i, i+1)
	})
	change("sort", "key=None, reverse=False", func(c Call, items []Value) []Value {
		key := Itself
		if c.Args[0] != nil {
			key = func(item Value) Value { return c.Call(c.Args[0], Args{Positional: []Value{item}}) }
		}
		c.Sort(items, key, c.Bool(1))
		return items
	})
	t.Def("copy", "", func(c Call) Value { return value.NewList(slices.Clone(c.Self.(*value.List).Items)...) })
	t.DefFree("pop", "index=-1", popItem)
	return t
}

func popItem(c Call) Value {
	list, i := c.Self.(*value.List), c.Int(0)
	if i < 0 {
		i += len(list.Items)
	}
	if len(list.Items) == 0 {
		Raise("pop from empty list")
	}
	if i < 0 || i >= len(list.Items) {
		Raise("pop index out of range")
	}
	item := list.Items[i]
	list.Items = slices.Delete(list.Items, i, i+1)
	return item
}

func dictMethods() Table {
	t := Table{}
	self := func(c Call) *value.Dict { return c.Self.(*value.Dict) }
	t.Def("keys values items", "", func(c Call) Value { return View{self(c), c.Name} })
	t.Def("copy", "", func(c Call) Value { return self(c).Copy() })
	t.Def("clear", "", func(c Call) Value { *self(c) = value.Dict{}; return nil })
	t.Def("update", "*, **", func(c Call) Value { c.Update(self(c), Args{c.Rest, c.Named}); return nil })
	t.DefFree("get setdefault", "key, default=None", func(c Call) Value {
		if v, ok := self(c).LookupKey(c.Key(c.Args[0])); ok {
			return v
		}
		if c.Name == "setdefault" {
			c.Store(self(c), c.Args[0], c.Args[1])
		}
		return c.Args[1]
	})
	t.DefFree("pop", "key, default=?", func(c Call) Value {
		key := c.Key(c.Args[0])
		if v, ok := self(c).LookupKey(key); ok {
			self(c).DeleteKey(key)
			return v
		}
		if !c.Given(1) {
			Raise("KeyError: %s", c.Repr(key))
		}
		return c.Args[1]
	})
	t.Def("popitem", "", func(c Call) Value {
		if self(c).Len() == 0 {
			Raise("popitem(): dictionary is empty")
		}
		key, item := self(c).At(self(c).Len() - 1)
		self(c).DeleteKey(key)
		return value.Tuple{key, item}
	})
	t.Def("fromkeys", "iterable, value=None", func(c Call) Value {
		d := value.NewDict()
		for key := range c.Each(c.Args[0]) {
			c.Store(d, key, c.Args[1])
		}
		return d
	})
	return t
}

// Update is Python's d.update(...), and returns d.
func (m *Machine) Update(d *value.Dict, args Args) *value.Dict {
	if len(args.Positional) > 1 {
		Raise("update expected at most 1 argument, got %d", len(args.Positional))
	}
	for _, source := range args.Positional {
		if other, ok := source.(*value.Dict); ok {
			source = View{other, "items"}
		}
		for pair := range m.Each(source) {
			parts := m.Unpack(pair, 2)
			m.Store(d, parts[0], parts[1])
		}
	}
	for key, v := range args.Named.All() {
		m.Store(d, key, v)
	}
	return d
}
