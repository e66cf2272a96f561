package yaml

import (
	"fmt"
	"slices"

	parser "go.yaml.in/yaml/v4"

	"brine/internal/value"
)

// builder turns nodes into values. Each alias becomes a copy of its own.
type builder struct {
	depth, nodes          int
	aliasDepth, fromAlias int
}

type pair struct{ key, value *parser.Node }

func fault(node *parser.Node, format string, args ...any) error {
	return &Error{node.Line, fmt.Sprintf(format, args...)}
}

func unalias(node *parser.Node) *parser.Node {
	if node.Kind == parser.AliasNode {
		return node.Alias
	}
	return node
}

// writtenTag is the tag that the author wrote, and not the library's guess.
func writtenTag(node *parser.Node) string {
	if node.Style&parser.TaggedStyle == 0 {
		return ""
	}
	return node.Tag
}

// enter counts a node against the limits. The caller lowers depth when done.
func (b *builder) enter(node *parser.Node) error {
	b.depth++
	b.nodes++
	if b.aliasDepth > 0 {
		b.fromAlias++
	}
	switch {
	case b.depth > MaxDepth:
		return fault(node, "the data is nested more than %d deep, or an alias contains itself", MaxDepth)
	case b.fromAlias > maxAliasNodes:
		return fault(node, "aliases expand to more than %d values", maxAliasNodes)
	case b.nodes > MaxNodes:
		return fault(node, "the document holds more than %d values", MaxNodes)
	}
	return nil
}

func (b *builder) build(node *parser.Node) (value.Value, error) {
	defer func() { b.depth-- }()
	if err := b.enter(node); err != nil {
		return nil, err
	}
	tag := writtenTag(node)
	switch {
	case node.Kind == parser.AliasNode:
		b.aliasDepth++
		defer func() { b.aliasDepth-- }()
		return b.build(node.Alias)
	case node.Kind == parser.ScalarNode:
		return scalar(node, tag)
	case node.Kind == parser.SequenceNode && (tag == "" || tag == "!!seq"):
		return b.list(node)
	case node.Kind == parser.MappingNode && (tag == "" || tag == "!!map" || tag == "!!omap"):
		return b.dict(node)
	}
	return nil, unknownTag(node, tag)
}

func unknownTag(node *parser.Node, tag string) error {
	return fault(node, "could not determine a constructor for the tag '%s'", tag)
}

func (b *builder) list(node *parser.Node) (value.Value, error) {
	items := make([]value.Value, len(node.Content))
	for i, child := range node.Content {
		var err error
		if items[i], err = b.build(child); err != nil {
			return nil, err
		}
	}
	return value.NewList(items...), nil
}

func (b *builder) dict(node *parser.Node) (value.Value, error) {
	merged, own, err := b.flatten(node)
	if err != nil {
		return nil, err
	}
	dict := value.NewDict()
	b.aliasDepth++
	err = b.fill(dict, merged)
	b.aliasDepth--
	if err != nil {
		return nil, err
	}
	return dict, b.fill(dict, own)
}

func (b *builder) fill(dict *value.Dict, pairs []pair) error {
	for _, p := range pairs {
		key, err := b.build(p.key)
		if err != nil {
			return err
		}
		if value.CheckKey(key) != nil {
			return fault(p.key, "found unacceptable key %s; is it a {{ template }} that was not rendered?", value.Repr(key))
		}
		if _, repeated := dict.LookupKey(key); repeated {
			return fault(p.key, "found conflicting ID '%s'", value.Text(key))
		}
		item, err := b.build(p.value)
		if err != nil {
			return err
		}
		dict.SetKey(key, item)
	}
	return nil
}

// flatten splits a mapping into the pairs that << brings in and its own, which win.
func (b *builder) flatten(node *parser.Node) (merged, own []pair, err error) {
	own = make([]pair, 0, len(node.Content)/2)
	for i := 0; i < len(node.Content); i += 2 {
		key, item := node.Content[i], node.Content[i+1]
		if writtenTag(key) != "!!merge" && (key.Value != "<<" || key.Style != 0) {
			own = append(own, pair{key, item})
			continue
		}
		sources := []*parser.Node{item}
		if list := unalias(item); list.Kind == parser.SequenceNode {
			sources = list.Content
		}
		for _, source := range slices.Backward(sources) {
			pairs, err := b.mergeSource(source)
			if err != nil {
				return nil, nil, err
			}
			merged = append(merged, pairs...)
		}
	}
	if len(merged) == 0 {
		return nil, own, nil
	}
	taken := make(map[string]bool, len(own))
	for _, p := range own {
		taken[unalias(p.key).Value] = true
	}
	return slices.DeleteFunc(merged, func(p pair) bool { return taken[unalias(p.key).Value] }), own, nil
}

func (b *builder) mergeSource(source *parser.Node) ([]pair, error) {
	defer func() { b.depth-- }()
	mapping := unalias(source)
	b.fromAlias += 1 + len(mapping.Content)/2
	if err := b.enter(source); err != nil {
		return nil, err
	}
	if mapping.Kind != parser.MappingNode {
		return nil, fault(source, "expected a mapping or list of mappings for merging")
	}
	merged, own, err := b.flatten(mapping)
	return append(merged, own...), err
}
