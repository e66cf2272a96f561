package value

import "testing"

func fromJSON(t *testing.T, text string) *Dict {
	t.Helper()
	v, err := DecodeJSON(text)
	if err != nil {
		t.Fatal(err)
	}
	return v.(*Dict)
}

// The expected maps are Salt 3008.2's.
func TestMergeStrategies(t *testing.T) {
	a, b := fromJSON(t, `{"a": {"x": 1, "l": [1, 2]}, "b": [1], "c": 1}`), fromJSON(t, `{"a": {"y": 2, "l": [2, 3, 3]}, "b": {"k": 1}, "d": 4}`)
	before := Repr(Tuple{a, b})
	for strategy, want := range map[string]string{
		"smart":     "{'a': {'x': 1, 'l': [1, 2, 3, 3], 'y': 2}, 'b': {'k': 1}, 'c': 1, 'd': 4}",
		"overwrite": "{'a': {'y': 2, 'l': [2, 3, 3]}, 'b': {'k': 1}, 'c': 1, 'd': 4}",
		"aggregate": "{'a': {'y': 2, 'l': [2, 3, 3]}, 'b': {'k': 1}, 'c': 1, 'd': 4}",
		"list":      "{'a': [{'x': 1, 'l': [1, 2]}, {'y': 2, 'l': [2, 3, 3]}], 'b': [[1], {'k': 1}], 'c': 1}",
		"none":      "{'a': {'x': 1, 'l': [2, 3, 3], 'y': 2}, 'b': {'k': 1}, 'c': 1, 'd': 4}",
	} {
		if got := Repr(Merge(a, b, strategy, true)); got != want {
			t.Errorf("%s: got %s, want %s", strategy, got, want)
		}
	}
	if after := Repr(Tuple{a, b}); after != before {
		t.Errorf("the arguments became %s", after)
	}
}

func TestTraverseFindsKeysAndPositions(t *testing.T) {
	data := fromJSON(t, `{"l": ["a", {"k": "b"}], "none": null}`).Set("ports", NewDict().SetKey(Int(80), Str("c")))
	for path, want := range map[string]string{
		"l:0": "'a'", "l:-1:k": "'b'", "l:k": "'b'", "ports:80": "'c'", "none": "None",
		"l:2": "absent", "l:0:0": "absent", "none:x": "absent", "": "absent",
	} {
		got := "absent"
		if v, found := Traverse(data, path, ""); found {
			got = Repr(v)
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", path, got, want)
		}
	}
}
