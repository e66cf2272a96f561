package common

import (
	"context"
	"strings"

	"brine/internal/function"
	"brine/internal/lack"
	"brine/internal/value"
	"brine/internal/yaml"
)

const maxIndent = 64

func serializerFunctions() []function.Function {
	return []function.Function{{
		Name: "slsutil.serialize", Doc: "Writes a value as `json` or `yaml`.",
		Params: function.Params(function.Required("serializer", function.Text), function.Required("obj", function.Any),
			function.Optional("indent", function.Int, nil), function.Optional("sort_keys", function.Bool, nil), function.Optional("default_flow_style", function.Bool, nil),
			function.Optional("allow_unicode", function.Bool, no), function.Optional("width", function.Int, nil), function.Optional("explicit_start", function.Bool, no)),
		Run: serialize,
	}, {
		Name: "slsutil.deserialize", Doc: "Reads `json` or `yaml` text.",
		Params: function.Params(function.Required("serializer", function.Text), function.Required("stream_or_string", function.Text)),
		Run: func(_ context.Context, c *function.Call) (value.Value, error) {
			switch text := c.Text("stream_or_string"); c.Text("serializer") {
			case "json":
				return value.DecodeJSON(text)
			case "yaml":
				return yaml.Load([]byte(text))
			}
			return nil, unknownSerializer(c)
		},
	}}
}

func unknownSerializer(c *function.Call) error {
	return lack.Errorf("Serializer '%s' not found. brine has json and yaml.", c.Text("serializer"))
}

func serialize(_ context.Context, c *function.Call) (value.Value, error) {
	indent := max(0, min(c.Int("indent"), maxIndent))
	switch c.Text("serializer") {
	case "json":
		text, err := value.EncodeJSON(c.Value("obj"), value.JSONOptions{
			Multiline: c.Value("indent") != nil, Indent: strings.Repeat(" ", indent), SortKeys: c.Bool("sort_keys"),
		})
		return value.Str(text), err
	case "yaml":
		options := yaml.DumpOptions{Style: yaml.FlowLeaves, Indent: indent, Width: c.Int("width"), SortKeys: c.Value("sort_keys") != no, ASCII: !c.Bool("allow_unicode")}
		switch c.Value("default_flow_style") {
		case yes:
			options.Style = yaml.Flow
		case no:
			options.Style = yaml.Block
		}
		text := strings.TrimSuffix(strings.TrimSuffix(yaml.Dump(c.Value("obj"), options), "\n"), "\n...")
		if c.Bool("explicit_start") {
			text = "---\n" + text
		}
		return value.Str(text), nil
	}
	return nil, unknownSerializer(c)
}
