package function

import (
	"fmt"
	"strings"
)

// Reference returns the registry as Markdown, with one table for each module.
func (r *Registry) Reference() string {
	var page strings.Builder
	escape := strings.NewReplacer("|", `\|`).Replace
	current := ""
	for _, name := range r.Names() {
		if module, _, _ := strings.Cut(name, "."); module != current {
			current = module
			fmt.Fprintf(&page, "\n## %s\n\n| Function | Does | Arguments |\n|---|---|---|\n", module)
		}
		f := r.functions[name]
		arguments := ""
		if list := strings.TrimPrefix(f.Signature(), name); list != "()" {
			arguments = "`" + list[1:len(list)-1] + "`"
		}
		if lacks := f.Lacks(); len(lacks) > 0 {
			arguments += " Refused: `" + strings.Join(lacks, "`, `") + "`"
		}
		fmt.Fprintf(&page, "| `%s` | %s | %s |\n", name, escape(f.Doc), escape(strings.TrimSpace(arguments)))
	}
	return page.String()
}
