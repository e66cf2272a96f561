package file

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"brine/agent/state/step"
	"brine/agent/system/safefile"
	"brine/agent/system/textedit"
	"brine/internal/function"
	"brine/internal/function/arg"
	"brine/internal/value"
	"brine/internal/yaml"
)

func serializeState() step.Function {
	state := onPath("serialize", "Ensures that a file holds some data as YAML, JSON or INI.", serialize, slices.Concat(
		function.Params(arg.Maybe("dataset"), arg.MaybeText("dataset_pillar"), arg.Maybe("mode"), arg.Off("makedirs"), arg.On("create"), arg.Off("merge_if_exists"),
			arg.MaybeText("serializer"), arg.MaybeText("formatter"), arg.Maybe("serializer_opts"), function.Lacking("deserializer_opts", nil)),
		ownerParams(), writingParams(), function.Params(others()))...)
	state.Lacks = func(_ context.Context, s *step.Step) []string {
		_, lacking := serializerOf(s)
		return append(lacking, lacksEncoding(s)...)
	}
	return state
}

type serializer struct {
	options []string
	write   func(data value.Value, options *value.Dict) (string, error)
	read    func(text string) (value.Value, error)
}

func serializerOf(s *step.Step) (chosen serializer, lacking []string) {
	name := strings.ToLower(cmp.Or(s.Text("serializer"), s.Text("formatter"), "yaml"))
	switch name {
	case "yaml":
		chosen = serializer{
			[]string{"default_flow_style", "indent", "width", "allow_unicode", "explicit_start", "sort_keys"},
			writeYAML, func(text string) (value.Value, error) { return yaml.Load([]byte(text)) },
		}
	case "json":
		chosen = serializer{[]string{"indent", "separators", "sort_keys", "ensure_ascii"}, writeJSON, value.DecodeJSON}
	case "configparser":
		chosen = serializer{write: writeINI}
	default:
		return chosen, []string{"the serializer " + name}
	}
	for key := range serializerOptions(s).All() {
		if !slices.Contains(chosen.options, value.Text(key)) {
			lacking = append(lacking, fmt.Sprintf("the option %s of the serializer %s", value.Text(key), name))
		}
	}
	if chosen.read == nil && s.Bool("merge_if_exists") {
		lacking = append(lacking, "merge_if_exists for the serializer "+name)
	}
	return chosen, lacking
}

// serializerOptions reads a map, or a list of maps.
func serializerOptions(s *step.Step) *value.Dict {
	options := value.NewDict()
	for _, item := range append(slices.Clone(s.Items("serializer_opts")), s.Value("serializer_opts")) {
		more, _ := item.(*value.Dict)
		options.Update(more)
	}
	return options
}

func writeYAML(data value.Value, options *value.Dict) (string, error) {
	dump := yaml.DumpOptions{
		Indent: int(options.Int("indent")), Width: int(options.Int("width")), ASCII: !options.Bool("allow_unicode"),
		SortKeys: options.Get("sort_keys") != value.Bool(false),
	}
	if flow, given := options.Lookup("default_flow_style"); value.Truthy(flow) {
		dump.Style = yaml.Flow
	} else if given && flow == nil {
		dump.Style = yaml.FlowLeaves
	}
	written := strings.TrimSuffix(strings.TrimSuffix(yaml.Dump(data, dump), "\n"), "\n...")
	if options.Bool("explicit_start") {
		written = "---\n" + written
	}
	return written, nil
}

func writeJSON(data value.Value, given *value.Dict) (string, error) {
	const widest = 64
	options := value.NewDict().Set("indent", value.Int(2)).Set("sort_keys", value.Bool(true)).Update(given)
	separators := append(value.Strings(options.Get("separators")), ",", ": ")
	return value.EncodeJSON(data, value.JSONOptions{
		Multiline: options.Get("indent") != nil, Indent: options.Str("indent") + strings.Repeat(" ", int(max(0, min(options.Int("indent"), widest)))),
		SortKeys: options.Bool("sort_keys"), EnsureASCII: options.Bool("ensure_ascii"), ItemSeparator: separators[0], KeySeparator: separators[1],
	})
}

func writeINI(data value.Value, _ *value.Dict) (string, error) {
	sections, ok := data.(*value.Dict)
	if !ok {
		return "", fmt.Errorf("configparser can only serialize dictionaries, not %s", value.TypeName(data))
	}
	ordered := value.NewDict()
	if sections.Bool("DEFAULT") {
		ordered.Set("DEFAULT", nil)
	}
	var out strings.Builder
	for name, section := range ordered.Update(sections).All() {
		options, ok := section.(*value.Dict)
		if !ok {
			return "", fmt.Errorf("the section %s is not a dictionary", value.Text(name))
		}
		fmt.Fprintf(&out, "[%s]\n", value.Text(name))
		for key, setting := range options.All() {
			fmt.Fprintf(&out, "%s = %s\n", strings.ToLower(value.Text(key)), strings.ReplaceAll(value.Text(setting), "\n", "\n\t"))
		}
		out.WriteString("\n")
	}
	return out.String(), nil
}

func datasetOf(s *step.Step) (value.Value, error) {
	data := s.Value("dataset")
	switch {
	case s.Bool("serializer") && s.Bool("formatter"):
		return nil, errors.New("Only one of serializer and formatter are allowed")
	case s.Bool("dataset") && s.Bool("dataset_pillar"):
		return nil, errors.New("Only one of 'dataset' and 'dataset_pillar' is permitted")
	case s.Bool("dataset_pillar"):
		var found bool
		if data, found = value.Traverse(s.Pillar, s.Text("dataset_pillar"), ""); !found {
			return nil, fmt.Errorf("Pillar %s does not exist", s.Text("dataset_pillar"))
		}
	}
	if data == nil {
		return nil, errors.New("Neither 'dataset' nor 'dataset_pillar' was defined")
	}
	return data, nil
}

func serialize(ctx context.Context, s *step.Step, path string) (step.Result, error) {
	if !s.Bool("create") && !isFile(path) {
		return unchanged("File %s is not present and is not set for creation", path)
	}
	format, lacking := serializerOf(s)
	if len(lacking) > 0 {
		return failed("brine lacks %s", strings.Join(lacking, " and "))
	}
	data, err := datasetOf(s)
	if err != nil {
		return step.Result{}, err
	}
	t := newTarget(s, path, true)
	if t.access, err = askedAccess(ctx, s, s.Value("mode")); err != nil {
		return step.Result{}, err
	}
	existing, err := existingData(s, path, format)
	if err != nil {
		return failed("Failed to deserialize existing data: %w", err)
	}
	update, isMap := data.(*value.Dict)
	if existing != nil && isMap {
		update = value.Merge(existing, update, "recurse", false)
		if data = update; value.Equal(existing, data) && t.access.unmet(t.info).Len() == 0 {
			return unchanged("The file %s is in the correct state", path)
		}
	}
	if t.content, err = format.content(s, data); err != nil {
		return step.Result{}, err
	}
	result, err := t.ensure(ctx)
	if result.Outcome == step.WouldChange {
		result.Comment = "Dataset will be serialized and stored into " + path
	}
	if existing != nil && isMap && result.Changes.Has("diff") && s.Bool("show_changes") {
		result.Changes.Set("diff", dataDiff(existing, update))
	}
	return result, err
}

func existingData(s *step.Step, path string, format serializer) (*value.Dict, error) {
	if !s.Bool("merge_if_exists") || !isFile(path) {
		return nil, nil
	}
	raw, err := safefile.Read(path)
	if err != nil {
		return nil, err
	}
	existing, err := format.read(string(raw))
	if existing == nil {
		return nil, err
	}
	return value.RequireDict(existing, err)
}

func (f serializer) content(s *step.Step, data value.Value) (*content, error) {
	options := value.NewDict().Set("allow_unicode", value.Bool(s.Bool("encoding"))).Update(serializerOptions(s))
	written, err := f.write(data, options)
	if err == nil {
		written, err = textedit.Encode(written+"\n", s.Text("encoding"), s.Text("encoding_errors"))
	}
	return &content{data: []byte(written)}, err
}

// dataDiff gives the old and new value of each key that a merge changed.
func dataDiff(before, after *value.Dict) *value.Dict {
	diff := value.NewDict()
	for key, now := range after.All() {
		old, existed := before.LookupKey(key)
		oldMap, _ := old.(*value.Dict)
		newMap, _ := now.(*value.Dict)
		switch {
		case !existed:
			diff.SetKey(key, value.NewDict().Set("new", now).SetStr("old", "<_null_>"))
		case value.Equal(old, now):
		case oldMap != nil && newMap != nil:
			diff.SetKey(key, dataDiff(oldMap, newMap))
		default:
			diff.SetKey(key, value.NewDict().Set("new", now).Set("old", old))
		}
	}
	return diff
}
