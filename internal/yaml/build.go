package yaml

import (
	"fmt"
	"slices"

	parser "go.yaml.in/yaml/v4"

	"brine/internal/value"
)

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

// build turns a node into a value. Each alias becomes a copy of its own.
func build(node *parser.Node) (value.Value, error) {
	node = unalias(node)
	tag := writtenTag(node)
	switch {
	case node.Kind == parser.ScalarNode:
		return scalar(node, tag)
	case node.Kind == parser.SequenceNode && (tag == "" || tag == "!!seq"):
		return buildList(node)
	case node.Kind == parser.MappingNode && (tag == "" || tag == "!!map" || tag == "!!omap"):
		return buildDict(node)
	}
	return nil, unknownTag(node, tag)
}

func unknownTag(node *parser.Node, tag string) error {
	return fault(node, "could not determine a constructor for the tag '%s'", tag)
}

func buildList(node *parser.Node) (value.Value, error) {
	items := make([]value.Value, len(node.Content))
	for i, child := range node.Content {
		var err error
		if items[i], err = build(child); err != nil {
			return nil, err
		}
	}
	return value.NewList(items...), nil
}

func buildDict(node *parser.Node) (value.Value, error) {
	pairs, err := flatten(node)
	if err != nil {
		return nil, err
	}
	dict := value.NewDict()
	return dict, fill(dict, pairs)
}

func fill(dict *value.Dict, pairs []pair) error {
	for _, p := range pairs {
		key, err := build(p.key)
		if err != nil {
			return err
		}
		if value.CheckKey(key) != nil {
			return fault(p.key, "found unacceptable key %s; is it a {{ template }} that was not rendered?", value.Repr(key))
		}
		if _, repeated := dict.LookupKey(key); repeated {
			return fault(p.key, "found conflicting ID '%s'", value.Text(key))
		}
		item, err := build(p.value)
		if err != nil {
			return err
		}
		dict.SetKey(key, item)
	}
	return nil
}

// flatten lists a mapping's pairs: those that << brings in, then its own, which win.
func flatten(node *parser.Node) ([]pair, error) {
	var merged []pair
	own := make([]pair, 0, len(node.Content)/2)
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
			if unalias(source).Kind != parser.MappingNode {
				return nil, fault(source, "expected a mapping or list of mappings for merging")
			}
			pairs, err := flatten(unalias(source))
			if err != nil {
				return nil, err
			}
			merged = append(merged, pairs...)
		}
	}
	if len(merged) == 0 {
		return own, nil
	}
	taken := make(map[string]bool, len(own))
	for _, p := range own {
		taken[unalias(p.key).Value] = true
	}
	return append(slices.DeleteFunc(merged, func(p pair) bool { return taken[unalias(p.key).Value] }), own...), nil
}
