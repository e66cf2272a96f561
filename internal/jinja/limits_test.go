package jinja_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"brine/internal/jinja"
	"brine/internal/jinja/syntax"
	"brine/internal/value"
)

// These prefixes make values that are cheap to hold, but endless or huge to walk.
const (
	cyclic   = `{% set v = [] %}{% do v.append(v) %}{% set w = [] %}{% do w.append(w) %}`
	doubling = `{% set ns = namespace(v=['x' * 50000]) %}{% for i in range(60) %}{% set ns.v = [ns.v, ns.v] %}{% endfor %}{% set v, ns = ns.v, none %}`
	deep     = `{% set ns = namespace(v=()) %}{% for i in range(1000) %}{% set ns.v = (ns.v,) %}{% endfor %}{% set v, ns = ns.v, none %}`
	large    = `{% set v = 'x' * 10000 %}`
)

func TestLimitsRefuse(t *testing.T) {
	cases := map[string]string{
		`{{ 'a' * 9000000000 }}`:                      "larger than 64 MiB",
		`{{ [1] * 2**62 }}`:                           "larger than 64 MiB",
		`{{ 'a'.center(2**40) }}`:                     "larger than 64 MiB",
		`{{ '%999999999999d' % 1 }}`:                  "larger than 64 MiB",
		`{{ '%.*f' % (2**40, 1) }}`:                   "larger than 64 MiB",
		`{{ '{:>999999999999}'.format(1) }}`:          "larger than 64 MiB",
		`{{ 'a\nb'|indent(2**40) }}`:                  "larger than 64 MiB",
		`{{ [[1] * 9999]|json(indent=99999) }}`:       "larger than 64 MiB",
		`{{ '::/8'|network_hosts }}`:                  "larger than 64 MiB",
		`{{ (2**40)|random_str }}`:                    "larger than 64 MiB",
		large + `{{ v.replace('x', v) }}`:             "larger than 64 MiB",
		large + `{{ v.join(v) }}`:                     "larger than 64 MiB",
		large + `{% for x in v %}{{ v }}{% endfor %}`: "larger than 64 MiB",
		`{{ 9 ** 9999999 }}`:                          "more than 65536 bits",
		`{{ 5|round(-99999999) }}`:                    "more than 65536 bits",
		`{{ range(2**63) }}`:                          "Range too big",
		`{{ range(-2**63, 2**63) }}`:                  "Range too big",

		`{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}`:         "more than 500 levels",
		`{% for x in [1] recursive %}{{ loop([1]) }}{% endfor %}`: "more than 500 levels",
		`{% block b %}{{ self.b() }}{% endblock %}`:               "more than 500 levels",
		`{% include 'again' %}`:                                   "more than 500 levels",
		`{% extends 'heir' %}`:                                    "more than 500 levels",
		`{% import 'importer' as m %}`:                            "more than 500 levels",
		`{{ ` + strings.Repeat("(", 5000):                         "more than 400 levels",
		`{{ ` + strings.Repeat("not ", 5000):                      "more than 400 levels",
		`{{ ` + strings.Repeat("-", 5000):                         "more than 400 levels",
		strings.Repeat(`{% if 1 %}`, 5000):                        "more than 400 levels",
		`{{ 1` + strings.Repeat("+1", 20000) + ` }}`:              "more than 10000 levels",

		`{% set ns = namespace(g=[1]) %}{% for i in range(20000) %}{% set ns.g = ns.g|select %}{% endfor %}{{ ns.g|list }}`: "more than 10000 levels",
		`{% set v = 'x' * 999999 %}{% for i in range(999) %}{% do v.strip() %}{% endfor %}`:                                 "more than 512 MiB",

		`{{ 1|json_query("map(&map(@, [@]), [&map(@, [@])])") }}`: "more than 10000 levels",

		strings.Repeat(" ", syntax.MaxSource+1):       "the template is larger than 32 MiB",
		`{{ ` + strings.Repeat(",", syntax.MaxTokens): "more than 1048576 tokens",
		`{{ 'a'|regex_search('a' * 70000) }}`:         "longer than 64 KiB",
		`{{ ('a' * 5000000)|wordwrap }}`:              "larger than 64 MiB",

		cyclic + `{{ v == w }}`:    "contains itself",
		cyclic + `{{ v < w }}`:     "contains itself",
		cyclic + `{{ v|flatten }}`: "more than 10000 levels",
		deep + `{{ {v: 1} }}`:      "a key is nested",
	}
	for _, use := range []string{"v|json", "v|tojson", "v|yaml", "v|pprint", "{'a': v}|xml", "v|json_encode_list", "salt['pillar.get']('a', v)", "show_full_context()"} {
		cases[cyclic+"{{ "+use+" }}"] = "contains itself"
		cases[deep+"{{ "+use+" }}"] = "more than 256 levels"
		cases[doubling+"{{ "+use+" }}"] = "larger than 64 MiB"
	}
	env := jinja.Environment{
		Functions: lookups{},
		Loader:    files{"again": "{% include 'again' %}", "heir": "{% extends 'heir' %}", "importer": "{% import 'importer' as m %}"},
	}
	for source, want := range cases {
		_, err := env.Render(t.Context(), "case.sls", source)
		if err == nil || !strings.Contains(err.Error(), want) || len(err.Error()) > 1000 {
			t.Errorf("%.300s\n got %.300v\nwant a short error with %q", source, err, want)
		}
	}
}

const endless = `{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}`

func TestTimeIsBounded(t *testing.T) {
	env := jinja.Environment{Timeout: time.Millisecond, Functions: anyFunction(func(ctx context.Context) (value.Value, error) {
		<-ctx.Done()
		return nil, nil
	})}
	_, err := env.Render(t.Context(), "case.sls", `{% do salt.test.sleep() %}`+endless)
	if !errors.Is(err, context.DeadlineExceeded) || !strings.Contains(err.Error(), "longer than 1ms") {
		t.Fatalf("got %v", err)
	}
}

func TestCancellationStopsALoop(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	env := jinja.Environment{Functions: anyFunction(func(context.Context) (value.Value, error) {
		cancel()
		return nil, nil
	})}
	if _, err := env.Render(ctx, "case.sls", `{% do salt.test.ping() %}`+endless); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
}

func TestRendersWithinRendersAreBounded(t *testing.T) {
	var env jinja.Environment
	render := func(ctx context.Context) (value.Value, error) {
		text, err := env.Render(ctx, "case.sls", `{{ salt.slsutil.renderer() }}`)
		return value.Str(text), err
	}
	env.Functions = anyFunction(render)
	if _, err := render(t.Context()); err == nil || !strings.Contains(err.Error(), "more than 16 levels") {
		t.Fatalf("got %v", err)
	}
}

// anyFunction answers to every name.
type anyFunction func(context.Context) (value.Value, error)

func (anyFunction) Has(string) bool { return true }

func (f anyFunction) Call(ctx context.Context, _ string, _ []value.Value, _ *value.Dict) (value.Value, error) {
	return f(ctx)
}
