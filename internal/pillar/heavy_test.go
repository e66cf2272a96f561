package pillar

import (
	"strings"
	"testing"
	"testing/synctest"

	"brine/internal/gitrepo/gittest"
	"brine/internal/testfleet"
)

func TestOnlyAFewCompilesUseMuchMemoryAtOnce(t *testing.T) {
	dir := t.TempDir()
	gittest.Write(t, dir, texts{
		"base/top.sls":   "base: {light: [light], jinja: [jinja], yaml: [yaml]}",
		"base/light.sls": "done: {{ true }}",
		"base/jinja.sls": "{% set v = 'x' * 2**20 %}{% for i in range(70) %}{% do v.strip() %}{% endfor %}done: true",
		"base/yaml.sls":  "done: true # " + strings.Repeat(",", 70_000),
	})
	synctest.Test(t, func(t *testing.T) {
		c := compiler(t, dir, "pillar_safe_render_error: false", nil)
		for range cap(c.gate.heavy) {
			c.gate.heavy <- struct{}{}
		}
		compile := func(id string) Result { return c.Compile(t.Context(), Request{ID: id}) }
		testfleet.Expect(t, "a light compile", compile("light").Data, "{'done': True}")
		for _, id := range []string{"jinja", "yaml"} {
			testfleet.ExpectText(t, "with no place", strings.Join(compile(id).Errors(), ""), "it needs over 64 MiB, and waited in vain")
			waiting := make(chan Result)
			go func() { waiting <- compile(id) }()
			synctest.Wait()
			<-c.gate.heavy
			testfleet.Expect(t, "once there is a place", (<-waiting).Data, "{'done': True}")
			testfleet.Expect(t, "places given back", cap(c.gate.heavy)-len(c.gate.heavy), "1")
			c.gate.heavy <- struct{}{}
		}
	})
}
