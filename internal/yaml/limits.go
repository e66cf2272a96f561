package yaml

import parser "go.yaml.in/yaml/v4"

// Limits on one document. Aliases count as what they expand to.
const (
	MaxBytes = 64 << 20
	MaxDepth = 500
	MaxNodes = 4_000_000
	// maxAliasNodes is lower, so that a small file cannot ask for much memory.
	maxAliasNodes = 1_000_000
)

// extent is what a node comes to once its aliases are expanded.
type extent struct{ nodes, depth int }

// gauge holds a document against the limits without expanding it.
type gauge struct {
	anchors     map[*parser.Node]extent // those that are complete
	fromAliases int
}

func checkLimits(root *parser.Node) error {
	g := gauge{anchors: map[*parser.Node]extent{}}
	_, err := g.measure(root)
	return err
}

func (g *gauge) measure(node *parser.Node) (extent, error) {
	if node.Kind == parser.AliasNode {
		size, complete := g.anchors[node.Alias]
		if !complete {
			return size, fault(node, "the anchor &%s contains itself", node.Value)
		}
		if g.fromAliases += size.nodes; g.fromAliases > maxAliasNodes {
			return size, fault(node, "aliases expand to more than %d values", maxAliasNodes)
		}
		return size, nil
	}
	size := extent{nodes: 1}
	for _, child := range node.Content {
		inner, err := g.measure(child)
		if err != nil {
			return size, err
		}
		size = extent{size.nodes + inner.nodes, max(size.depth, inner.depth+1)}
	}
	switch {
	case size.depth > MaxDepth:
		return size, fault(node, "the data is nested more than %d deep", MaxDepth)
	case size.nodes > MaxNodes:
		return size, fault(node, "the document holds more than %d values", MaxNodes)
	case node.Anchor != "":
		g.anchors[node] = size
	}
	return size, nil
}
