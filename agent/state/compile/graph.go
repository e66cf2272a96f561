package compile

import (
	"slices"
	"strings"

	"brine/internal/target"
	"brine/internal/value"
)

// Requisite is a kind of dependency. A later kind weighs more in ordering.
type Requisite int

// The requisites that order states. listen does not.
const (
	Onfail Requisite = iota
	OnfailAny
	OnfailAll
	Require
	RequireAny
	Onchanges
	OnchangesAny
	Watch
	WatchAny
	Prereq
)

func (r Requisite) String() string {
	return [...]string{"onfail", "onfail_any", "onfail_all", "require", "require_any", "onchanges", "onchanges_any", "watch", "watch_any", "prereq"}[r]
}

// IsRequisite reports whether an argument is a requisite that points at other states.
func IsRequisite(key string) bool {
	switch key {
	case "onfail", "onfail_any", "onfail_all", "onfail_stop", "require", "require_any", "onchanges", "onchanges_any",
		"watch", "watch_any", "prereq", "prerequired", "listen":
		return true
	}
	return false
}

// node is a state, or the dry run of one that a prereq asks for.
type node struct {
	key     string
	chunk   *Chunk
	probe   *node
	in, out []*edge
	waiting int
}

// edge says that to waits for from.
type edge struct {
	from, to *node
	kinds    []Requisite
}

type graph struct {
	nodes []*node
	byTag map[string]*node
	edges map[[2]*node]*edge
	// named holds the states that `module: name`, `id: name` and `sls: name` stand for, and names their order.
	named map[[2]string][]*node
	names [][2]string
	globs map[[2]string][]*node
	// alphabetical holds the places in names, sorted by kind and name. It is made for the first glob.
	alphabetical []int
}

// newGraph lets an SLS name stand for the states that it includes too; with narrow, only if it has none of its own.
func newGraph(chunks []*Chunk, narrow bool) *graph {
	hasOwn := map[string]bool{}
	for _, chunk := range chunks {
		hasOwn[chunk.Low.Str("__sls__")] = true
	}
	g := &graph{
		byTag: make(map[string]*node, len(chunks)), edges: map[[2]*node]*edge{},
		named: make(map[[2]string][]*node, 4*len(chunks)), globs: map[[2]string][]*node{},
	}
	for _, chunk := range chunks {
		n := g.byTag[chunk.Tag]
		if n == nil {
			n = &node{key: chunk.Tag}
			g.byTag[chunk.Tag], g.nodes = n, append(g.nodes, n)
		}
		n.chunk = chunk
		for _, kind := range []string{chunk.Module(), "id"} {
			g.name(kind, chunk.Name(), n)
			g.name(kind, chunk.ID(), n)
		}
		g.name("sls", chunk.Low.Str("__sls__"), n)
		for _, file := range chunk.Low.Items(includedFromKey) {
			if !narrow || !hasOwn[value.Text(file)] {
				g.name("sls", value.Text(file), n)
			}
		}
	}
	return g
}

func (g *graph) name(kind, name string, n *node) {
	key := [2]string{kind, name}
	known := g.named[key]
	if len(known) == 0 {
		g.names = append(g.names, key)
	} else if known[len(known)-1] == n {
		return
	}
	g.named[key] = append(known, n)
}

// find returns the states that a reference stands for. As in Salt, a glob over SLS names may match none.
func (g *graph) find(kind, name string) (nodes []*node, found bool) {
	key := [2]string{kind, name}
	if !strings.ContainsAny(name, "*?[]") {
		return g.named[key], len(g.named[key]) > 0
	}
	nodes, known := g.globs[key]
	if !known {
		for _, i := range g.startingWith(kind, name[:strings.IndexAny(name, "*?[]")]) {
			if other := g.names[i]; target.Glob(name, other[1]) {
				nodes = append(nodes, g.named[other]...)
			}
		}
		g.globs[key] = nodes
	}
	return nodes, len(nodes) > 0 || kind == "sls"
}

// startingWith returns places in names, in order.
func (g *graph) startingWith(kind, prefix string) (places []int) {
	compare := func(i int, key [2]string) int { return slices.Compare(g.names[i][:], key[:]) }
	if g.alphabetical == nil {
		for i := range g.names {
			g.alphabetical = append(g.alphabetical, i)
		}
		slices.SortFunc(g.alphabetical, func(a, b int) int { return compare(a, g.names[b]) })
	}
	first, _ := slices.BinarySearchFunc(g.alphabetical, [2]string{kind, prefix}, compare)
	for _, i := range g.alphabetical[first:] {
		if g.names[i][0] != kind || !strings.HasPrefix(g.names[i][1], prefix) {
			break
		}
		places = append(places, i)
	}
	slices.Sort(places)
	return places
}

func (g *graph) connect(from, to *node, kind Requisite) {
	e := g.edges[[2]*node{from, to}]
	if e == nil {
		e = &edge{from: from, to: to}
		g.edges[[2]*node{from, to}], from.out, to.in = e, append(from.out, e), append(to.in, e)
	}
	if !slices.Contains(e.kinds, kind) {
		e.kinds = append(e.kinds, kind)
	}
}

// addRequisites connects a state to what it names. It stops at the first bad reference.
func (g *graph) addRequisites(chunk *Chunk, disabled []string, problems *Problems) bool {
	n, file := g.byTag[chunk.Tag], value.Text(chunk.Low.Get("__sls__"))
	for _, kind := range []Requisite{Require, RequireAny, Watch, WatchAny, Prereq, Onfail, OnfailAny, OnfailAll, Onchanges, OnchangesAny} {
		if slices.Contains(disabled, kind.String()) {
			continue
		}
		for _, reference := range chunk.Low.Items(kind.String()) {
			module, held, isMap := firstEntry(reference)
			if module, _, _ = strings.Cut(module, "."); !isMap {
				module, held = "id", reference
			}
			name, isText := held.(value.Str)
			others, found := g.find(module, string(name))
			switch {
			case held == nil:
			case !isText:
				problems.add(chunk.Place(kind.String()), "Requisite [%s: %s] in state [%s] in SLS [%s] must have a string as the value", kind, module, chunk.Name(), file)
				return false
			case !found:
				problems.add(chunk.Place(kind.String(), string(name)), "Referenced state does not exist for requisite [%s: (%s: %s)] in state [%s] in SLS [%s]",
					kind, module, name, chunk.Name(), file)
				return false
			default:
				g.depend(n, kind, others)
			}
		}
	}
	return true
}

func (g *graph) depend(n *node, kind Requisite, others []*node) {
	for _, other := range others {
		if kind == Prereq {
			g.addPrereq(n, other)
			continue
		}
		if n.probe != nil {
			g.connect(other, n.probe, kind)
		}
		g.connect(other, n, kind)
	}
}

// addPrereq orders the dry run of later, then first, then later itself.
func (g *graph) addPrereq(first, later *node) {
	first.chunk.Low.Set("__prerequiring__", value.Bool(true))
	if later.probe == nil {
		later.chunk.Probed = true
		later.chunk.Low.Set("__prereq__", value.Bool(true))
		later.probe = &node{key: later.key + "_|-__prereq_test__", chunk: later.chunk}
		g.nodes = append(g.nodes, later.probe)
		for _, e := range later.in {
			for _, kind := range e.kinds {
				if kind != Prereq {
					g.connect(e.from, later.probe, kind)
				}
			}
		}
	}
	g.connect(later.probe, first, Prereq)
	g.connect(first, later, Require)
	if first.probe != nil {
		g.connect(later.probe, first.probe, Prereq)
	}
}

func (n *node) needs() (needs []Need) {
	for _, e := range n.in {
		for _, kind := range e.kinds {
			needs = append(needs, Need{kind, e.from.chunk})
		}
	}
	return needs
}
