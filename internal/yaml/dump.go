package yaml

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"brine/internal/value"
)

// Style says how lists and maps are laid out: PyYAML's default_flow_style.
type Style int

const (
	// Block puts each item on a line of its own (False).
	Block Style = iota
	// Flow uses brackets throughout (True).
	Flow
	// FlowLeaves uses brackets for what holds only scalars (None).
	FlowLeaves
)

// DumpOptions are the arguments of PyYAML's dump. The zero value is block style in the map's own order.
type DumpOptions struct {
	Style    Style
	SortKeys bool // Salt sorts a plain dict, and keeps the order of an OrderedDict
	Indent   int  // 2 to 9; otherwise 2
	Width    int  // 80 if zero, unlimited if negative
	ASCII    bool // escape all other characters
	// KeepsOrder, if set, tells SortKeys which maps are OrderedDicts.
	KeepsOrder func(*value.Dict) bool
}

// Dump writes v as Salt's safe dumper does, ending in a newline. A list or map
// that occurs twice gets an anchor, and a type that YAML lacks becomes NULL.
func Dump(v value.Value, options DumpOptions) string {
	if options.Indent < 2 || options.Indent > 9 {
		options.Indent = 2
	}
	if options.Width < 0 {
		options.Width = math.MaxInt
	} else if options.Width <= 2*options.Indent {
		options.Width = 80
	}
	d := dumper{
		writer:  writer{DumpOptions: options, indent: -1, spaced: true, indenting: true},
		anchors: map[value.Value]*anchor{},
	}
	d.findShared(v)
	d.node(v, inSequence)
	d.indent = 0
	d.newLine()
	return d.String()
}

type dumper struct {
	writer
	flowLevel int
	anchors   map[value.Value]*anchor
	named     int
}

type anchor struct {
	name    string // empty for a value that occurs once
	written bool
}

// place is where a node stands in its parent.
type place int

const (
	inSequence place = iota
	inMapping
	asSimpleKey
)

func isShareable(v value.Value) bool {
	switch v.(type) {
	case *value.Dict, *value.List:
		return true
	}
	return false
}

// children returns a sequence's items, or a map's keys and values in turn.
func (d *dumper) children(v value.Value) (items []value.Value, isCollection bool) {
	dict, ok := v.(*value.Dict)
	if !ok {
		return value.AsItems(v)
	}
	keys := dict.Keys()
	if d.SortKeys && (d.KeepsOrder == nil || !d.KeepsOrder(dict)) {
		sortKeys(keys)
	}
	for _, key := range keys {
		item, _ := dict.LookupKey(key)
		items = append(items, key, item)
	}
	return items, true
}

// sortKeys leaves keys that Python cannot compare as they are.
func sortKeys(keys []value.Value) {
	texts, numbers := 0, 0
	for _, key := range keys {
		switch key.(type) {
		case value.Str:
			texts++
		case value.Int, value.Float, value.Bool:
			numbers++
		}
	}
	switch len(keys) {
	case texts:
		slices.SortFunc(keys, func(a, b value.Value) int { return cmp.Compare(a.(value.Str), b.(value.Str)) })
	case numbers:
		slices.SortStableFunc(keys, func(a, b value.Value) int { return cmp.Compare(magnitude(a), magnitude(b)) })
	}
}

func magnitude(number value.Value) float64 {
	if number == value.Bool(true) {
		return 1
	}
	f, _ := value.AsFloat(number)
	return f
}

func (d *dumper) findShared(v value.Value) {
	if isShareable(v) {
		if seen := d.anchors[v]; seen != nil {
			if seen.name == "" {
				d.named++
				seen.name = fmt.Sprintf("id%03d", d.named)
			}
			return
		}
		d.anchors[v] = &anchor{}
	}
	items, _ := d.children(v)
	for _, item := range items {
		d.findShared(item)
	}
}

func (d *dumper) node(v value.Value, at place) {
	items, isCollection := d.children(v)
	if !isCollection {
		d.scalar(v, at == asSimpleKey)
		return
	}
	if isShareable(v) && d.anchors[v].name != "" {
		shared := d.anchors[v]
		if shared.written {
			d.indicator("*"+shared.name, spaceBefore)
			return
		}
		shared.written = true
		d.indicator("&"+shared.name, spaceBefore)
	}
	defer d.restoreIndent(d.indent)
	_, isMap := v.(*value.Dict)
	switch flow := d.wantsFlow(items); {
	case flow && isMap:
		d.flow("{", "}", items, 2)
	case flow:
		d.flow("[", "]", items, 1)
	case isMap:
		d.blockMapping(items)
	default:
		d.blockSequence(items, at)
	}
}

func (d *dumper) wantsFlow(items []value.Value) bool {
	if d.flowLevel > 0 || d.Style == Flow || len(items) == 0 {
		return true
	}
	return d.Style == FlowLeaves && !slices.ContainsFunc(items, func(item value.Value) bool {
		switch item.(type) {
		case *value.Dict, *value.List, value.Tuple, value.Bytes:
			return true
		}
		return false
	})
}

// flow writes a collection whose entries are one item each, or a key and a value.
func (d *dumper) flow(opening, closing string, items []value.Value, entrySize int) {
	d.indicator(opening, spaceBefore|countsAsSpace)
	d.deepenFlow()
	d.flowLevel++
	for i := 0; i < len(items); i += entrySize {
		if i > 0 {
			d.indicator(",", 0)
		}
		d.wrap()
		switch {
		case entrySize == 1:
		case isSimpleKey(items[i]):
			d.node(items[i], asSimpleKey)
			d.indicator(":", 0)
		default:
			d.indicator("?", spaceBefore)
			d.node(items[i], inMapping)
			d.wrap()
			d.indicator(":", spaceBefore)
		}
		d.node(items[i+entrySize-1], inMapping)
	}
	d.flowLevel--
	d.indicator(closing, 0)
}

func (d *dumper) blockSequence(items []value.Value, at place) {
	// A list under a key is not indented.
	if d.indent < 0 || at == inSequence || d.indenting {
		d.deepenBlock()
	}
	for _, item := range items {
		d.newLine()
		d.indicator("-", spaceBefore|countsAsIndent)
		d.node(item, inSequence)
	}
}

func (d *dumper) blockMapping(items []value.Value) {
	d.deepenBlock()
	for i := 0; i < len(items); i += 2 {
		d.newLine()
		if isSimpleKey(items[i]) {
			d.node(items[i], asSimpleKey)
			d.indicator(":", 0)
		} else {
			d.indicator("?", spaceBefore|countsAsIndent)
			d.node(items[i], inMapping)
			d.newLine()
			d.indicator(":", spaceBefore|countsAsIndent)
		}
		d.node(items[i+1], inMapping)
	}
}
