package value

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestALargeMapKeepsItsOrderThroughRemovals(t *testing.T) {
	random, d := rand.New(rand.NewPCG(1, 2)), NewDict()
	var want []Value
	for step := range 5000 {
		key := Value(Int(random.IntN(4 * scanLimit)))
		at := slices.Index(want, key)
		if v, found := d.LookupKey(key); found != (at >= 0) || found && v != key {
			t.Fatalf("step %d: %v gave %v", step, key, v)
		}
		if random.IntN(2) == 0 && at < 0 {
			d.SetKey(key, key)
			want = append(want, key)
		} else if random.IntN(2) == 0 && d.DeleteKey(key) {
			want = slices.Delete(want, at, at+1)
		}
		if !slices.Equal(d.Keys(), want) {
			t.Fatalf("step %d: got %v, want %v", step, d.Keys(), want)
		}
	}
}

func TestLongListsMergeByPythonsEquality(t *testing.T) {
	have, more := NewList(), NewList()
	for i := range 2 * scanLimit {
		have.Append(NewDict().Set("a", Int(i)).Set("b", NewList(Bool(true), nil)))
		more.Append(NewDict().Set("b", NewList(Int(1), nil)).Set("a", Float(2*i)))
	}
	got := Merge(NewDict().Set("l", have), NewDict().Set("l", more), "recurse", true).Get("l")
	if want := NewList(slices.Concat(have.Items, more.Items[scanLimit:])...); Repr(got) != Repr(want) {
		t.Errorf("got %s", Repr(got))
	}
}
