package builtin

import (
	"cmp"
	"strings"

	"brine/internal/jinja/jmespath"
	"brine/internal/jinja/py"
	"brine/internal/value"
)

func defineSaltData(t py.Table) {
	t.DefFree("sequence", "", func(c py.Call) value.Value {
		if _, ok := value.AsItems(c.Self); ok || isA[*value.Dict](c.Self) || isA[*py.Set](c.Self) {
			return c.Self
		}
		return c.Made(value.NewList(c.Self))
	})
	t.Def("is_list", "", func(c py.Call) value.Value { return value.Bool(isA[*value.List](c.Self)) })
	t.Def("is_iter", "", func(c py.Call) value.Value { return value.Bool(!isText(c.Self) && c.Iterable(c.Self)) })
	t.Def("avg", "", average)
	t.Def("exactly_n_true", "amount=1", func(c py.Call) value.Value { return value.Bool(countTrue(c) == c.Int(0)) })
	t.Def("exactly_one_true", "", func(c py.Call) value.Value { return value.Bool(countTrue(c) == 1) })
	t.Def("substring_in_list", "list_to_search", func(c py.Call) value.Value {
		for item := range c.Each(c.Args[0]) {
			if c.Contains(item, c.Self) {
				return value.Bool(true)
			}
		}
		return value.Bool(false)
	})
	t.Def("flatten", "levels=None, preserve_nulls=False", func(c py.Call) value.Value {
		levels := c.Index(cmp.Or[value.Value](c.Args[0], value.Int(py.MaxNesting)))
		return value.NewList(flatten(c, nil, c.Self, levels)...)
	})
	t.Def("compare_dicts", "new", compareDicts)
	t.Def("compare_lists", "new", func(c py.Call) value.Value {
		changes := value.NewDict()
		if added := only(c, c.Args[0], c.Self, false); len(added) > 0 {
			changes.Set("new", value.NewList(added...))
		}
		if removed := only(c, c.Self, c.Args[0], false); len(removed) > 0 {
			changes.Set("old", value.NewList(removed...))
		}
		return changes
	})
	t.DefFree("json_query", "expr", func(c py.Call) value.Value {
		return jmespath.Search(c.Machine, patternText(c, c.Args[0]), c.Export(c.Defined(c.Self)))
	})
	t.Def("to_entries", "", toEntries)
	t.Def("from_entries", "", fromEntries)
	t.Def("mysql_to_dict", "key", mysqlToDict)
	t.Def("json_encode_dict json_decode_dict json_encode_list json_decode_list", "", func(c py.Call) value.Value {
		return encodeTexts(c.Adopt(c.Export(c.Self)))
	})
}

func average(c py.Call) value.Value {
	if f, ok := c.ToFloat(c.Self); ok {
		return value.Float(f)
	}
	var total value.Value = value.Int(0)
	for item := range c.Each(c.Self) {
		total = c.Binary("+", total, item)
	}
	return c.Binary("/", total, value.Int(c.Len(c.Self)))
}

func countTrue(c py.Call) int {
	count := 0
	for item := range c.Each(c.Self) {
		if c.Truth(item) {
			count++
		}
	}
	return count
}

func flatten(c py.Call, flat []value.Value, nested value.Value, levels int) []value.Value {
	c.Enter()
	defer c.Leave()
	for item := range c.Each(nested) {
		switch {
		case !c.Bool(1) && (item == nil || item == value.Str("None") || item == value.Str("null")):
		case levels > 0 && !isText(item) && c.Iterable(item):
			flat = flatten(c, flat, item, levels-1)
		default:
			flat = c.Push(flat, item)
		}
	}
	return flat
}

func compareDicts(c py.Call) value.Value {
	before, after, changes := c.NeedDict(c.Self), c.NeedDict(c.Args[0]), value.NewDict()
	for key := range after.Copy().Update(before).All() {
		old, had := before.LookupKey(key)
		current, has := after.LookupKey(key)
		switch {
		case !had:
			changes.SetKey(key, c.Made(value.NewDict().SetStr("old", "").Set("new", current)))
		case !has:
			changes.SetKey(key, c.Made(value.NewDict().SetStr("new", "").Set("old", old)))
		case !c.Equal(old, current):
			changes.SetKey(key, c.Made(value.NewDict().Set("old", old).Set("new", current)))
		}
	}
	return changes
}

func toEntries(c py.Call) value.Value {
	entries := value.NewList()
	add := func(key, v value.Value) { entries.Append(c.Made(value.NewDict().Set("key", key).Set("value", v))) }
	if list, ok := c.Self.(*value.List); ok {
		for i, item := range list.Items {
			add(value.Int(i), item)
		}
		return entries
	}
	for key, v := range c.NeedDict(c.Self).All() {
		add(key, v)
	}
	return entries
}

func fromEntries(c py.Call) value.Value {
	result := value.NewDict()
	for item := range c.Each(c.Self) {
		entry := value.NewDict()
		for key, v := range c.NeedDict(item).All() {
			entry.Set(strings.ToLower(c.Text(key)), v)
		}
		for _, field := range [...]string{"key", "name"} {
			if c.Truth(entry.Get(field)) {
				c.Store(result, entry.Get(field), entry.Get("value"))
				break
			}
		}
	}
	return result
}

// mysqlToDict reads the table that the mysql client draws.
func mysqlToDict(c py.Call) value.Value {
	rows := value.NewDict()
	var headers []value.Value
	for line := range c.Each(c.Self) {
		if text := c.NeedText(line); text == "" || text[0] == '+' {
			continue
		}
		cells := c.Items(method(c, line, "split", value.Str("|")))
		if len(headers) < 2 {
			headers = cells
			continue
		}
		row := value.NewDict()
		for i := 1; i < min(len(headers)-1, len(cells)); i++ {
			c.Store(row, method(c, headers[i], "strip"), toNumber(c, method(c, cells[i], "strip")))
		}
		c.Store(rows, c.Item(row, c.Args[0]), row)
	}
	return rows
}

// encodeTexts copies v with all text as bytes.
func encodeTexts(v value.Value) value.Value {
	switch v := v.(type) {
	case value.Str:
		return value.Bytes(v)
	case *value.Dict:
		encoded := value.NewDict()
		for key, item := range v.All() {
			if text, ok := key.(value.Str); ok {
				key = value.Bytes(text)
			}
			encoded.SetKey(key, encodeTexts(item))
		}
		return encoded
	}
	items, ok := value.AsItems(v)
	if !ok {
		return v
	}
	encoded := value.NewList()
	for _, item := range items {
		encoded.Append(encodeTexts(item))
	}
	return encoded
}
