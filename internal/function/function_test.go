package function

import (
	"context"
	"os"
	"strings"
	"testing"

	"brine/internal/value"
)

// testdata/arguments.json pairs words with the argument lists that Salt 3008.2 made of them.
func TestParseArgsMatchesSalt(t *testing.T) {
	text, _ := os.ReadFile("testdata/arguments.json")
	recorded, err := value.DecodeJSON(string(text))
	if err != nil {
		t.Fatal(err)
	}
	for _, item := range recorded.(*value.List).Items {
		pair := item.(*value.List).Items
		if got := value.JSON(value.Tuple(ParseArgs([]string{value.Text(pair[0])}))); got != value.JSON(pair[1]) {
			t.Errorf("%q gave %s, want %s", pair[0], got, value.JSON(pair[1]))
		}
	}
}

func TestWordsThatStayText(t *testing.T) {
	got := value.JSON(value.Tuple(ParseArgs([]string{"echo a: b # c", "pin=0123", "n=0123"}, "pin")))
	if want := `["echo a: b # c",{"__kwarg__":true,"pin":"0123","n":123}]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func testRegistry() *Registry {
	return NewRegistry(Function{
		Name:   "a.show",
		Params: Params(Required("x", Text), Required("y", Int), Optional("l", List, value.NewList()), ByName(), Lacking("vt", value.Bool(false))),
		Run: func(_ context.Context, c *Call) (value.Value, error) {
			c.Value("l").(*value.List).Append(c.Value("x"), c.Value("y"))
			return c.Value("l"), nil
		},
	}, Function{
		Name: "a.panic",
		Run:  func(context.Context, *Call) (value.Value, error) { panic("bug") },
	})
}

func TestBinding(t *testing.T) {
	r := testRegistry()
	for arg, want := range map[string]string{
		`[1, "2"]`:               `['1', 2]`,
		`["y=2.9", "a"]`:         `['a', 2]`,
		`["a", 1, "vt=false"]`:   `['a', 1]`,
		`["a", 1, [0]]`:          `[0, 'a', 1]`,
		`[]`:                     "show() missing 2 required positional arguments: 'x' and 'y'",
		`["a", 1, [], false]`:    "show() takes from 2 to 3 positional arguments but 4 were given",
		`[[], 1]`:                "argument 'x' must be str, not list",
		`["a", 1e99]`:            "argument 'y' must be int, not float",
		`["a", null]`:            "argument 'y' must be int, not NoneType",
		`["a", 1, "vt=true"]`:    "ERROR executing 'a.show': brine does not support the argument 'vt'",
		`["a", 1, "__pub_id=x"]`: `['a', 1]`,
		`[{"__kwarg__": true, "x": "a", "y": 1}]`: `['a', 1]`,
	} {
		list, _ := value.DecodeJSON(arg)
		before := value.JSON(list)
		if got := value.Text(r.Run(t.Context(), nil, "a.show", list.(*value.List).Items).Return); !strings.Contains(got, want) {
			t.Errorf("%s gave %s, want %s", arg, got, want)
		}
		if value.JSON(list) != before {
			t.Errorf("%s was changed to %s", before, value.JSON(list))
		}
	}
}

func TestPanicFailsOneCall(t *testing.T) {
	result := testRegistry().Run(t.Context(), nil, "a.panic", nil)
	if want := "The minion function caused an exception: a.panic panicked: bug"; result.Return != value.Str(want) || result.Retcode != 1 || result.Success {
		t.Errorf("got %+v", result)
	}
}
