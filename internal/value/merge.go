package value

import (
	"hash/maphash"
	"slices"
)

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
		deepUpdate(dest, b, mergeLists, slices.Clone)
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
	deepUpdate(dest, update, mergeLists, cloneItems)
}

// deepUpdate makes each longer list from a copy of the old, which is shallow if nobody else holds its items.
func deepUpdate(dest, update *Dict, mergeLists bool, copied func([]Value) []Value) {
	for key, v := range update.All() {
		old, _ := dest.LookupKey(key)
		switch old := old.(type) {
		case *Dict:
			if inner, ok := v.(*Dict); ok {
				deepUpdate(old, inner, mergeLists, copied)
				continue
			}
		case *List:
			if added, ok := v.(*List); ok && mergeLists {
				v = NewList(append(copied(old.Items), lacking(old.Items, added.Items)...)...)
			}
		}
		dest.SetKey(key, v)
	}
}

// lacking returns those of items that have does not hold.
func lacking(have, items []Value) (missing []Value) {
	candidates := func(Value) []Value { return have }
	if min(len(have), len(items)) > scanLimit {
		seed, alike := maphash.MakeSeed(), make(map[uint64][]Value, len(have))
		for _, v := range have {
			sum := fingerprint(seed, v)
			alike[sum] = append(alike[sum], v)
		}
		candidates = func(item Value) []Value { return alike[fingerprint(seed, item)] }
	}
	for _, item := range items {
		if !slices.ContainsFunc(candidates(item), func(v Value) bool { return Equal(v, item) }) {
			missing = append(missing, item)
		}
	}
	return missing
}

// fingerprint is the same for values that are Equal.
func fingerprint(seed maphash.Seed, v Value) (sum uint64) {
	switch v := v.(type) {
	case Bool, Int, BigInt, Float, Str, Bytes, Ext:
		return maphash.Comparable(seed, hashKey(v))
	case *Dict:
		for key, item := range v.All() {
			sum += maphash.Comparable(seed, [2]uint64{fingerprint(seed, key), fingerprint(seed, item)})
		}
	}
	items, _ := AsItems(v)
	for _, item := range items {
		sum = maphash.Comparable(seed, [2]uint64{sum, fingerprint(seed, item)})
	}
	return sum
}
