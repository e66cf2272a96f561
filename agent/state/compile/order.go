package compile

import (
	"cmp"
	"container/heap"
	"fmt"
	"math"
	"slices"
	"strings"

	"brine/internal/value"
)

const lastOrder = 1000000

// Order resolves the requisites of verified high data, and returns its states in the order to run them.
// One that a prereq names is there twice, for its dry run and its real one.
func Order(high *value.Dict, rules Rules) ([]*Chunk, Problems) {
	ordered, problems, ring := order(Flatten(high), rules, false)
	if ring {
		// Before Salt 3008, sls: left included states out. Trees from then have rings only by the new rule.
		ordered, problems, _ = order(Flatten(high), rules, true)
	}
	return ordered, problems
}

func order(chunks []*Chunk, rules Rules, narrow bool) (ordered []*Chunk, problems Problems, ring bool) {
	g := newGraph(chunks, narrow)
	ceiling := int64(1) // the order of a state that has none
	for _, chunk := range chunks {
		if (chunk.Low.Has("watch") || chunk.Low.Has("watch_any")) && !rules.Watches(chunk.Module()) {
			demoteWatch(chunk.Low)
		}
		if order := chunk.Low.Int("order"); g.addRequisites(chunk, rules.DisabledRequisites, &problems) && order >= ceiling {
			ceiling = order + 100
		}
	}
	ordered = g.sort(ceiling)
	if ring = len(ordered) < len(g.nodes); ring {
		problems = append(problems, g.cycle())
	}
	for _, n := range g.byTag {
		if n.chunk.Needs = n.needs(); n.probe != nil {
			n.chunk.ProbeNeeds = n.probe.needs()
		}
	}
	return ordered, problems, ring
}

func demoteWatch(low *value.Dict) {
	for _, suffix := range []string{"", "_any"} {
		if low.Has("watch" + suffix) {
			extendList(low, "require"+suffix, low.Items("watch"+suffix)...)
			low.Delete("watch" + suffix)
		}
	}
}

// ready is a state whose requisites have their places.
type ready struct {
	urgency, order float64
	label          string
	node           *node
}

type readyHeap []ready

func (h readyHeap) Len() int      { return len(h) }
func (h readyHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h readyHeap) Less(i, j int) bool {
	a, b := &h[i], &h[j]
	if byNumber := cmp.Or(cmp.Compare(a.urgency, b.urgency), cmp.Compare(a.order, b.order)); byNumber != 0 {
		return byNumber < 0
	}
	return cmp.Or(cmp.Compare(a.label, b.label), cmp.Compare(a.node.key, b.node.key)) < 0
}
func (h *readyHeap) Push(item any) { *h = append(*h, item.(ready)) }
func (h *readyHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

func (g *graph) sort(ceiling int64) (ordered []*Chunk) {
	var queue readyHeap
	for _, n := range g.nodes {
		if n.waiting = len(n.in); n.waiting == 0 {
			heap.Push(&queue, n.rank(ceiling))
		}
	}
	for len(queue) > 0 {
		n := heap.Pop(&queue).(ready).node
		ordered = append(ordered, n.chunk)
		for _, e := range n.out {
			if e.to.waiting--; e.to.waiting == 0 {
				heap.Push(&queue, e.to.rank(ceiling))
			}
		}
	}
	return ordered
}

// rank settles a state's order. It goes sooner if a state that waits for it is due sooner.
func (n *node) rank(ceiling int64) ready {
	low := n.chunk.Low
	order := numberOrder(low, ceiling)
	if position := low.Int("name_order"); position > 0 {
		order += float64(position) / 10000
		low.Set("order", value.Float(order)).Delete("name_order")
	}
	if order < 0 {
		order += float64(ceiling + lastOrder)
		if _, whole := low.Get("order").(value.Int); whole {
			low.Set("order", value.Int(order))
		} else {
			low.Set("order", value.Float(order))
		}
	}
	urgency, heaviest := order, Onfail
	for _, e := range n.out {
		for _, kind := range e.kinds {
			if kind < heaviest {
				continue
			}
			if heaviest = kind; e.to.chunk.Low.Has("order") {
				urgency = math.Min(urgency, numberOrder(e.to.chunk.Low, ceiling))
			}
		}
	}
	return ready{urgency, order, n.chunk.Module() + n.chunk.Name() + low.Str("fun"), n}
}

// numberOrder replaces first, last or a missing order with its number.
func numberOrder(low *value.Dict, ceiling int64) float64 {
	if order, isNumber := value.AsFloat(low.Get("order")); isNumber {
		return order
	}
	order := ceiling
	switch low.Str("order") {
	case "first":
		order = 0
	case "last":
		order += lastOrder
	}
	low.Set("order", value.Int(order))
	return float64(order)
}

// cycle describes one ring among the states that sort could not place. Each of those waits for another.
func (g *graph) cycle() Problem {
	n := g.nodes[slices.IndexFunc(g.nodes, func(n *node) bool { return n.waiting > 0 })]
	var path []*edge
	visited := map[*node]int{}
	for {
		if start, again := visited[n]; again {
			path = path[start:]
			break
		}
		visited[n] = len(path)
		e := n.in[slices.IndexFunc(n.in, func(e *edge) bool { return e.from.waiting > 0 })]
		path, n = append(path, e), e.from
	}
	var links []string
	for _, e := range slices.Backward(path) {
		kind := e.kinds[0]
		if kind == Require && !e.to.chunk.Low.Has("require") {
			kind = Prereq
		}
		links = append(links, fmt.Sprintf("(%s, '%s', %s)", e.to.chunk.describe(), kind, e.from.chunk.describe()))
	}
	return Problem{Text: "Recursive requisites were found: " + strings.Join(links, ", "), At: n.chunk.Place()}
}

func (c *Chunk) describe() string {
	described := value.NewDict().Set("SLS", c.Low.Get("__sls__")).SetStr("ID", c.ID())
	if c.Name() != c.ID() {
		described.SetStr("NAME", c.Name())
	}
	return value.Repr(described)
}
