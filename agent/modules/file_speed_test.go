package modules

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"brine/internal/value"
)

func BenchmarkUnchangedTemplatedFiles(b *testing.B) {
	const sls = `{% for i in range(500) %}
{{ pillar.root }}/{{ i }}.conf:
  file.managed: [source: "salt://t.jinja", template: jinja, user: {{ pillar.user }}, mode: 640, context: {number: {{ i }}}]
{% endfor %}`
	tree := b.TempDir()
	for name, content := range map[string]string{"many.sls": sls, "t.jinja": "{% for n in range(10) %}{{ pillar.word }} {{ number + n }}\n{% endfor %}"} {
		if err := os.WriteFile(filepath.Join(tree, name), []byte(content), 0o600); err != nil {
			b.Fatal(err)
		}
	}
	lab := newFileLab(b, tree)
	lab.pillar.SetStr("user", fmt.Sprint(os.Geteuid()))
	if os.Geteuid() == 0 {
		lab.pillar.SetStr("user", "root")
	}
	m := lab.modules(b)
	apply := func() {
		if result := m.Run(b.Context(), value.NewDict().SetStr("jid", "1"), "state.sls", []value.Value{value.Str("many")}); result.Retcode != 0 {
			b.Fatalf("%.500s", value.Text(result.Return))
		}
	}
	apply()
	for b.Loop() {
		apply()
	}
}
