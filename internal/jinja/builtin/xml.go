package builtin

import (
	"strings"

	"brine/internal/jinja/py"
	"brine/internal/value"
)

// toXML is Salt's xml filter. The last key of the subject is the root. A map's
// scalars become attributes, and a list repeats its element.
func toXML(c py.Call) value.Value {
	root := c.NeedDict(c.Export(c.Self))
	if root.Len() == 0 {
		py.Raise("xml() needs a map with one key")
	}
	var out py.Builder
	out.Add("<?xml version=\"1.0\" ?>\n")
	tag, content := root.At(root.Len() - 1)
	writeElement(c, &out, c.NeedText(tag), content, "")
	return py.Markup(out.String())
}

func writeElement(c py.Call, out *py.Builder, tag string, content value.Value, margin string) {
	escape := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", `"`, "&quot;")
	if items, ok := value.AsItems(content); ok {
		for _, item := range items {
			writeElement(c, out, tag, item, margin)
		}
		return
	}
	if content == nil {
		panic(py.Syntax.Errorf("Value is not a dict or list. Cannot render as XML"))
	}
	out.Add(margin, "<", tag)
	d, isDict := content.(*value.Dict)
	if !isDict && c.Text(content) != "" {
		out.Add(">", escape.Replace(c.Text(content)), "</", tag, ">\n")
		return
	}
	children := value.NewDict()
	for key, v := range d.All() {
		if isA[*value.Dict](v) || isA[*value.List](v) {
			children.SetKey(key, v)
		} else {
			out.Add(" ", c.NeedText(key), `="`, escape.Replace(c.Text(v)), `"`)
		}
	}
	if children.Len() == 0 {
		out.Add("/>\n")
		return
	}
	out.Add(">\n")
	for key, v := range children.All() {
		writeElement(c, out, c.NeedText(key), v, margin+" ")
	}
	out.Add(margin, "</", tag, ">\n")
}
