package output

import (
	"testing"

	"brine/internal/plain"
	"brine/internal/value"
)

// Whatever a minion returns, no outputter lets it steer the terminal.
func FuzzRender(f *testing.F) {
	for i, text := range []string{
		`{"web1": {"a_|-b_|-c_|-d": {"result": false, "comment": ["x\u001b[2J"], "changes": {"ret": {"m": {}}, "out": "highstate"}, "__run_num__": 0, "duration": 1.5, "name": "c", "warnings": ["w"]}}}`,
		`{"minions": ["a"], "minions_pre": {"b": "c"}, "d": [null, [1e9, "e\nf"]]}`,
	} {
		v, _ := value.DecodeJSON(text)
		packed, _ := value.Pack(v)
		f.Add(packed, uint8(i))
	}
	f.Fuzz(func(t *testing.T, packed []byte, mode uint8) {
		data, err := value.Unpack(packed)
		if err != nil {
			return
		}
		for _, format := range Formats() {
			options := Options{Format: format, Terminal: true, States: StateOptions{Mode: StateModes()[int(mode)%len(StateModes())]}}
			if text := Render(data, "highstate", false, options); plain.Text(text) != string([]rune(text)) {
				t.Errorf("%s gave %q", format, text)
			}
		}
	})
}
