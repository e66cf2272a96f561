package jinja_test

import (
	"testing"

	"brine/internal/jinja"
	"brine/internal/testfleet"
)

func TestTextThatIsAddedToInALoopIsNotCopiedEachTime(t *testing.T) {
	for source, want := range map[string]string{
		// Copies would come to 2 GB.
		`{% set ns = namespace(s='') %}{% for i in range(2000) %}{% set ns.s = ns.s ~ 'a' * 1000 %}{% endfor %}{{ ns.s|length }}`:                "2000000",
		`{% set ns = namespace(s='') %}{% for i in range(2000) %}{% set ns.s = ns.s + 'a' * 999 + 'b' %}{% endfor %}{{ ns.s.count('b') }}`:       "2000",
		`{% set a = 'x' * 300 ~ 1 ~ 2 %}{% set a = a ~ 3 %}{% set b, c = a ~ 4, a + '5' %}{{ a[300:] }} {{ (b ~ 6)[300:] }} {{ (c ~ 7)[300:] }}`: "123 12346 12357",
	} {
		got, err := new(jinja.Environment).Render(t.Context(), "top.sls", source)
		testfleet.Must(t, err)
		testfleet.Expect(t, source, got, want)
	}
}
