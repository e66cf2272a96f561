package fleet

import (
	"strconv"

	"brine/internal/value"
)

// Edit is what happened to one key.
type Edit uint8

// The edits.
const (
	Unchanged Edit = iota
	Added
	Removed
	Changed
)

// Change is one leaf of a keyed diff.
type Change struct {
	Path     string // as pillar.get takes it: keys and list indexes joined by colons
	Edit     Edit
	Old, New value.Value
}

// Diff compares two pillars leaf by leaf, in the order of the newer one.
func Diff(older, newer *value.Dict) []Change {
	var d differ
	d.dicts("", older, newer)
	return d.changes
}

type differ struct{ changes []Change }

func (d *differ) dicts(prefix string, older, newer *value.Dict) {
	for key, item := range newer.All() {
		if old, ok := older.LookupKey(key); ok {
			d.values(prefix+value.Text(key), old, item)
		} else {
			d.leaves(prefix+value.Text(key), item, Added)
		}
	}
	for key, item := range older.All() {
		if _, kept := newer.LookupKey(key); !kept {
			d.leaves(prefix+value.Text(key), item, Removed)
		}
	}
}

func (d *differ) values(path string, older, newer value.Value) {
	oldDict, wasDict := older.(*value.Dict)
	newDict, isDict := newer.(*value.Dict)
	oldItems, wasList := value.AsItems(older)
	newItems, isList := value.AsItems(newer)
	switch {
	case isLeaf(older) && isLeaf(newer):
		edit := Changed
		if identical(older, newer) {
			edit = Unchanged
		}
		d.changes = append(d.changes, Change{Path: path, Edit: edit, Old: older, New: newer})
	case wasDict && isDict:
		d.dicts(path+":", oldDict, newDict)
	case wasList && isList:
		d.lists(path+":", oldItems, newItems)
	default:
		d.leaves(path, older, Removed)
		d.leaves(path, newer, Added)
	}
}

// lists pairs items from both ends, so that one insertion does not change all that follow it.
func (d *differ) lists(prefix string, older, newer []value.Value) {
	tail := 0
	for tail < min(len(older), len(newer)) && identical(older[len(older)-1-tail], newer[len(newer)-1-tail]) {
		tail++
	}
	oldHead, newHead := len(older)-tail, len(newer)-tail
	for i := range max(oldHead, newHead) {
		switch path := prefix + strconv.Itoa(i); {
		case i >= oldHead:
			d.leaves(path, newer[i], Added)
		case i >= newHead:
			d.leaves(path, older[i], Removed)
		default:
			d.values(path, older[i], newer[i])
		}
	}
	for i := newHead; i < len(newer); i++ {
		d.leaves(prefix+strconv.Itoa(i), newer[i], Unchanged)
	}
}

func (d *differ) leaves(path string, v value.Value, edit Edit) {
	if isLeaf(v) {
		change := Change{Path: path, Edit: edit}
		if edit != Added {
			change.Old = v
		}
		if edit != Removed {
			change.New = v
		}
		d.changes = append(d.changes, change)
		return
	}
	dict, _ := v.(*value.Dict)
	for key, item := range dict.All() {
		d.leaves(path+":"+value.Text(key), item, edit)
	}
	items, _ := value.AsItems(v)
	for i, item := range items {
		d.leaves(path+":"+strconv.Itoa(i), item, edit)
	}
}

func isLeaf(v value.Value) bool {
	dict, _ := v.(*value.Dict)
	items, _ := value.AsItems(v)
	return dict.Len()+len(items) == 0
}

// identical tells 1 from true and from 1.0, which Python's == does not.
func identical(a, b value.Value) bool {
	return value.Equal(a, b) && (isLeaf(a) && value.TypeName(a) == value.TypeName(b) || value.Digest(a) == value.Digest(b))
}
