package value

import "slices"

// Merge returns b laid over a by one of Salt's strategies: smart, recurse,
// overwrite, aggregate, list or none. Like Salt, it takes any other for none.
// Neither argument is changed; the result may share values with b.
func Merge(a, b *Dict, strategy string, mergeLists bool) *Dict {
	merged := a.Clone()
	MergeOwned(merged, b, strategy, mergeLists)
	return merged
}

// MergeOwned is Merge for a caller that owns dest and wants it changed in place.
func MergeOwned(dest, b *Dict, strategy string, mergeLists bool) {
	switch strategy {
	case "smart", "recurse":
		DeepUpdate(dest, b, mergeLists)
	case "overwrite", "aggregate": // without yamlex's markers, aggregate stops at the first level
		dest.Update(b)
	case "list":
		for key, old := range dest.All() {
			if v, ok := b.LookupKey(key); ok {
				dest.SetKey(key, NewList(old, v))
			}
		}
	default:
		DeepUpdate(dest, b, false)
	}
}

// DeepUpdate stores update in dest, descending where both hold a map. With
// mergeLists, a list gains the items that it lacks instead of being replaced.
// It is Salt's dictupdate.update.
func DeepUpdate(dest, update *Dict, mergeLists bool) {
	for key, v := range update.All() {
		old, _ := dest.LookupKey(key)
		switch old := old.(type) {
		case *Dict:
			if inner, ok := v.(*Dict); ok {
				DeepUpdate(old, inner, mergeLists)
				continue
			}
		case *List:
			if added, ok := v.(*List); ok && mergeLists {
				v = extendList(old, added)
			}
		}
		dest.SetKey(key, v)
	}
}

func extendList(old, added *List) *List {
	merged := &List{Items: cloneItems(old.Items)}
	for _, item := range added.Items {
		if !slices.ContainsFunc(old.Items, func(have Value) bool { return Equal(have, item) }) {
			merged.Append(item)
		}
	}
	return merged
}
