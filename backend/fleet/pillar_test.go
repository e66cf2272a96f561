package fleet

import (
	"fmt"
	"strings"
	"testing"

	"brine/backend/source"
	"brine/internal/value"
)

func TestDiff(t *testing.T) {
	for _, c := range [][3]string{
		{`{"a": {"b": 1, "c": 2}, "d": 3}`, `{"a": {"c": 2, "b": 5}, "e": {"f": [1]}}`, "=a:c ~a:b +e:f:0 -d"},
		{`{"l": [1, 2, 3]}`, `{"l": [0, 1, 2, 3]}`, "+l:0 =l:1 =l:2 =l:3"},
		{`{"l": [1, 2, 3]}`, `{"l": [1, 3]}`, "=l:0 -l:1 =l:1"},
		{`{"l": [{"u": "a", "p": 1}]}`, `{"l": [{"u": "a", "p": 2}]}`, "=l:0:u ~l:0:p"},
		{`{"a": 1, "b": 1, "c": null, "l": [[1]]}`, `{"a": true, "b": "1", "c": {}, "l": [[true]]}`, "~a ~b ~c ~l:0:0"},
		{`{"a": 1, "b": {}}`, `{"a": {"x": 1}, "b": {"y": 2}}`, "-a +a:x +b:y"},
	} {
		var got []string
		for _, change := range Diff(parse(t, c[0]), parse(t, c[1])) {
			got = append(got, string("=+-~"[change.Edit])+change.Path)
		}
		if strings.Join(got, " ") != c[2] {
			t.Errorf("%s to %s: got %v, want %s", c[0], c[1], got, c[2])
		}
	}
}

func (s *script) serve(from, env string, data *value.Dict) {
	s.observe(from, source.Pillar{Minion: "web", Env: env, Compiled: s.now, Digest: value.Digest(data), Data: data})
}

func TestGenerationsAreKeptByMasterAndEnvironment(t *testing.T) {
	s := newScript(t)
	one, two := parse(t, `{"v": 1}`), parse(t, `{"v": 2}`)
	s.at(1).serve("a", "", one)
	s.at(2).serve("a", "dev", two)
	s.at(3).serve("a", "", one)
	s.at(5).serve("a", "", two)
	s.at(4).serve("b", "", two)
	m := s.fleet.Snapshot(s.now).Minion("web")
	var got []string
	for i, g := range m.Generations {
		before, _ := m.Before(i)
		got = append(got, fmt.Sprintf("%d after %d", g.Serial, before.Serial))
	}
	if want := "[1 after 0 2 after 0 4 after 1 3 after 1]"; fmt.Sprint(got) != want {
		t.Errorf("got %v, want %s", got, want)
	}
}

func TestOldPillarIsLetGo(t *testing.T) {
	s := newScript(t)
	for n := range maxGenerations + 3 {
		s.serve("a", "", value.NewDict().Set("n", value.Int(n)))
	}
	big := value.NewDict().SetStr("big", strings.Repeat("x", maxPillarBytes))
	s.observe("a", source.Pillar{Minion: "web", Digest: "big", Data: big})
	generations := s.fleet.Snapshot(s.now).Minion("web").Generations
	_, heldOld := generations[maxGenerations-2].Data()
	_, heldNew := generations[maxGenerations-1].Data()
	if len(generations) != maxGenerations || heldOld || !heldNew {
		t.Errorf("%d generations; old held: %v, new held: %v", len(generations), heldOld, heldNew)
	}
}
