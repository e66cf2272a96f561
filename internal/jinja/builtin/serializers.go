package builtin

import (
	"errors"
	"strings"

	"brine/internal/jinja/py"
	"brine/internal/value"
	"brine/internal/yaml"
)

// defined wraps a filter that hands on the first undefined value in its
// subject, so that a later default filter can still catch it.
func defined(run func(py.Call) value.Value) func(py.Call) value.Value {
	return func(c py.Call) value.Value {
		if undefined := c.Inspect(c.Self).Undefined; undefined != nil && !undefined.Lenient {
			return undefined
		}
		return run(c)
	}
}

func defineSerializers(t py.Table) {
	t.Def("json", "sort_keys=True, indent=None", defined(func(c py.Call) value.Value {
		return py.Markup(encodeJSON(c, value.JSONOptions{SortKeys: c.Bool(0)}, c.Args[1]))
	}))
	t.Def("tojson", "indent=None, sort_keys=False, ensure_ascii=True, separators=None", defined(toJSON))
	t.Def("yaml", "flow_style=True", defined(func(c py.Call) value.Value { return dumpYAML(c, c.Self) }))
	t.Def("dict_to_sls_yaml_params", "flow_style=False", defined(func(c py.Call) value.Value {
		params := value.NewList()
		for key, v := range c.NeedDict(c.Self).All() {
			params.Append(value.NewDict().SetKey(key, v))
		}
		return dumpYAML(c, params)
	}))
	t.Def("xml", "", defined(toXML))
	t.Def("python", "", defined(func(c py.Call) value.Value { return py.Markup(prettyPrint(c)) }))
	t.Def("pprint", "", func(c py.Call) value.Value { return value.Str(prettyPrint(c)) })
	t.Def("yaml_dquote", "", func(c py.Call) value.Value { return doubleQuoted(c.Text(c.Self)) })
	t.Def("yaml_squote", "", func(c py.Call) value.Value { return value.Str(yaml.SingleQuoted(c.Text(c.Self))) })
	t.Def("yaml_encode", "", encodeYAMLScalar)
	t.DefFree("load_yaml", "", defined(loadYAML))
	t.DefFree("load_json", "", defined(func(c py.Call) value.Value {
		loaded, err := value.DecodeJSON(parsable(c))
		if err != nil {
			panic(py.Syntax.Errorf("Unable to load json from %s: %w", documentName(c), err))
		}
		return c.Adopt(loaded)
	}))
	t.DefFree("load_text", "", func(c py.Call) value.Value {
		if module, ok := c.Self.(py.Printable); ok {
			return value.Str(module.Text())
		}
		return c.Self
	})
}

// exported returns v for an encoder that will indent each level by width.
func exported(c py.Call, v value.Value, width int) value.Value {
	v = c.Export(v)
	py.Times(c.Inspect(v).Indents, width)
	return v
}

func encodeJSON(c py.Call, options value.JSONOptions, indent value.Value) string {
	if options.Multiline = indent != nil; isText(indent) {
		options.Indent = c.Text(indent)
	} else if indent != nil {
		options.Indent = py.Repeat(" ", c.Index(indent))
	}
	width := len(options.Indent) + len(options.ItemSeparator) + len(options.KeySeparator)
	return py.Must(value.EncodeJSON(exported(c, c.Self, width), options))
}

func toJSON(c py.Call) value.Value {
	options := value.JSONOptions{SortKeys: c.Bool(1), EnsureASCII: c.Bool(2)}
	if c.Args[3] != nil {
		separators := c.Unpack(c.Args[3], 2)
		options.ItemSeparator, options.KeySeparator = c.NeedText(separators[0]), c.NeedText(separators[1])
	}
	text := encodeJSON(c, options, c.Args[0])
	for _, pair := range [...][2]string{{"<", `\u003c`}, {">", `\u003e`}, {"&", `\u0026`}, {"'", `\u0027`}} {
		text = py.Replace(text, pair[0], pair[1], -1)
	}
	return value.Str(text)
}

func dumpYAML(c py.Call, v value.Value) value.Value {
	options := yaml.DumpOptions{SortKeys: true, KeepsOrder: c.KeepsOrder}
	if c.Args[0] == nil {
		options.Style = yaml.FlowLeaves
	} else if c.Bool(0) {
		options.Style = yaml.Flow
	}
	text := py.TrimSpace(yaml.Dump(exported(c, v, 2), options))
	return py.Markup(strings.TrimSuffix(text, "\n..."))
}

func doubleQuoted(text string) value.Value {
	return value.Str(yaml.DoubleQuoted(text, yaml.DumpOptions{Width: -1, ASCII: true}))
}

func encodeYAMLScalar(c py.Call) value.Value {
	if text, ok := py.AsText(c.Defined(c.Self)); ok {
		return doubleQuoted(text)
	}
	if c.Self != nil && !py.IsNumber(c.Self) {
		py.Raise("yaml_encode() only works with YAML scalar data; failed for <class '%s'>", c.Self.TypeName())
	}
	text, _, _ := strings.Cut(yaml.Dump(c.Self, yaml.DumpOptions{}), "\n")
	return value.Str(text)
}

// document is the text to load: the subject, or what an imported template wrote.
func document(c py.Call) string {
	if module, ok := c.Self.(py.Printable); ok {
		return module.Text()
	}
	return c.SelfText()
}

// parsable is the document, once there is memory to parse it.
func parsable(c py.Call) string {
	text := document(c)
	c.Await(yaml.Cost(text))
	return text
}

func documentName(c py.Call) string {
	if file, ok := c.Self.(interface{ File() string }); ok {
		return file.File()
	}
	return "the text"
}

func loadYAML(c py.Call) value.Value {
	text := parsable(c)
	loaded, err := yaml.Load([]byte(text))
	if err != nil {
		panic(py.Syntax.Errorf("Encountered error loading yaml from %s: %s", documentName(c), DescribeYAMLError(err, text)))
	}
	// Salt's copy gives each alias a value of its own.
	return value.Clone(c.Adopt(loaded))
}

// DescribeYAMLError words a fault in YAML that a template wrote, and shows the line.
func DescribeYAMLError(err error, rendered string) string {
	fault, ok := errors.AsType[*yaml.Error](err)
	if !ok || fault.Line == 0 {
		return err.Error()
	}
	return fault.Message + ShowRenderedLine(rendered, fault.Line)
}
