package config

import (
	"embed"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"brine/internal/platform"
	"brine/internal/value"
	"brine/internal/yaml"
)

//go:embed defaults/*.yaml
var defaultFiles embed.FS

const (
	roleMaster = "master"
	roleMinion = "minion"
)

// reader turns raw settings into typed ones and collects what is wrong with
// them. A setting counts as honoured if, and only if, it was asked for here.
type reader struct {
	role     string
	host     host
	mainFile string
	files    []file

	defaults *value.Dict
	written  *value.Dict // what the files say
	opts     *value.Dict // written over defaults
	read     map[string]bool
	// ownDefaults are those of the numbers under brine:, which templates do not see.
	ownDefaults map[string]value.Value

	notices, refusals, errors []Notice
}

func saltDefaults(names ...string) *value.Dict {
	all := value.NewDict()
	for _, name := range names {
		data, _ := defaultFiles.ReadFile("defaults/" + name + ".yaml")
		loaded, _ := yaml.Load(data)
		all.Update(loaded.(*value.Dict))
	}
	return all
}

func newReader(dir, role string, h host) (*reader, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	r := &reader{
		role:        role,
		host:        h,
		mainFile:    filepath.Join(dir, role),
		defaults:    saltDefaults("common", role).Update(systemDefaults(platform.This, DefaultRoot, role)),
		read:        map[string]bool{"include": true, "default_include": true},
		ownDefaults: map[string]value.Value{},
	}
	if r.written, err = r.readFiles(); err != nil {
		return nil, err
	}
	r.resolveSecrets()
	r.opts = r.defaults.Copy().Update(r.written)
	return r, nil
}

func addNotice(list *[]Notice, notice Notice) {
	if !slices.Contains(*list, notice) {
		*list = append(*list, notice)
	}
}

func (r *reader) notice(key, format string, args ...any) {
	addNotice(&r.notices, r.locate(key, fmt.Sprintf(format, args...)))
}

func (r *reader) refuse(key, format string, args ...any) {
	addNotice(&r.refusals, r.locate(key, fmt.Sprintf(format, args...)))
}

// noticeLack and refuseLack are notice and refuse for what Salt would honour.
func (r *reader) noticeLack(key, format string, args ...any) {
	addNotice(&r.notices, r.locateLack(key, fmt.Sprintf(format, args...)))
}

func (r *reader) refuseLack(key, format string, args ...any) {
	addNotice(&r.refusals, r.locateLack(key, fmt.Sprintf(format, args...)))
}

func (r *reader) locateLack(key, message string) Notice {
	notice := r.locate(key, message)
	notice.Lack = true
	return notice
}

// invalid reports a bad value. It fails the load only for a setting that every
// reader of the folder needs, so that a console can watch a master whose other settings are odd.
func (r *reader) invalid(key, format string, args ...any) {
	switch top, _, _ := strings.Cut(key, ":"); top {
	case "brine", "id", "root_dir", "pki_dir", "cachedir", "sock_dir", "interface", "ret_port",
		"timeout", "gather_job_timeout", "nodegroups":
		addNotice(&r.errors, r.locate(key, fmt.Sprintf(format, args...)))
	default:
		r.refuse(key, format, args...)
	}
}

func (r *reader) expected(key, what string, found value.Value) {
	shown := "a " + value.TypeName(found)
	switch found.(type) {
	case nil, value.Bool, value.Int, value.Float, value.Str:
		if !strings.Contains(key, "pass") {
			shown = fmt.Sprintf("%.60s", value.Repr(found))
		}
	}
	r.invalid(key, "expected %s, but found %s", what, shown)
}

func (r *reader) isSet(key string) bool { return r.written.Has(key) }

// get returns a setting, or its default if it is left empty. A key may be "brine:name".
func (r *reader) get(key string) value.Value {
	r.read[key] = true
	if v, _ := value.Traverse(r.opts, key, ":"); v != nil {
		return v
	}
	return r.defaults.Get(key)
}

func (r *reader) text(key string) string { return r.asText(key, r.get(key)) }

func (r *reader) asText(key string, v value.Value) string {
	switch v.(type) {
	case nil:
		return ""
	case *value.Dict, *value.List:
		r.expected(key, "text", v)
		return ""
	}
	return value.Text(v)
}

// choice returns the allowed spelling of a setting, whatever its case.
func (r *reader) choice(key string, allowed ...string) string {
	text := r.text(key)
	i := slices.IndexFunc(allowed, func(option string) bool { return strings.EqualFold(option, text) })
	if i < 0 {
		r.expected(key, "one of "+strings.Join(allowed, ", "), value.Str(text))
		return r.defaults.Str(key)
	}
	r.opts.SetStr(key, allowed[i])
	return allowed[i]
}

func (r *reader) flag(key string) bool { return r.asFlag(key, r.get(key)) }

// asFlag takes no text: Salt reads a quoted 'False' as true, which nobody means.
func (r *reader) asFlag(key string, v value.Value) bool {
	if v != nil && !value.Equal(v, value.Bool(true)) && !value.Equal(v, value.Bool(false)) {
		r.expected(key, "True or False, without quotes", v)
		return false
	}
	return value.Truthy(v)
}

// asNumber also takes a number in quotes, as one from the environment is.
func asNumber(v value.Value) (float64, bool) {
	if text, ok := v.(value.Str); ok {
		f, err := strconv.ParseFloat(strings.TrimSpace(string(text)), 64)
		return f, err == nil
	}
	if v == nil || v == value.Bool(false) {
		return 0, true
	}
	return value.AsFloat(v)
}

const unbounded = 1 << 53

func (r *reader) integer(key string, least, most int64) int {
	v := r.get(key)
	f, ok := asNumber(v)
	if ok && f == math.Trunc(f) && f >= float64(least) && f <= float64(most) {
		return int(min(f, math.MaxInt>>1))
	}
	what := fmt.Sprintf("a whole number from %d to %d", least, most)
	if most == unbounded {
		what = fmt.Sprintf("a whole number, %d or more", least)
	}
	r.expected(key, what, v)
	return int(r.defaults.Int(key))
}

func (r *reader) port(key string) int { return r.integer(key, 0, math.MaxUint16) }

func (r *reader) seconds(key string) time.Duration { return r.asDuration(key, r.get(key), time.Second) }

func (r *reader) asDuration(key string, v value.Value, unit time.Duration) time.Duration {
	const century = 100 * 365 * 24 * time.Hour
	f, ok := asNumber(v)
	if !ok || f < 0 || math.IsNaN(f) {
		r.expected(key, "a number of "+map[time.Duration]string{time.Second: "seconds", time.Hour: "hours"}[unit], v)
		return time.Duration(r.defaults.Int(key)) * unit
	}
	return time.Duration(min(f*float64(unit), float64(century)))
}

// interval is seconds for a setting that paces a loop, and so cannot be zero.
func (r *reader) interval(key string) time.Duration {
	d := r.seconds(key)
	if d < time.Millisecond {
		r.expected(key, "a number of seconds above zero", r.get(key))
		return time.Second
	}
	return d
}

// asStrings takes one item for a list of one.
func asStrings(v value.Value) []string {
	if _, isList := value.AsItems(v); isList || !value.Truthy(v) {
		return value.Strings(v)
	}
	return []string{value.Text(v)}
}

func (r *reader) texts(key string) []string { return r.asTexts(key, r.get(key)) }

func (r *reader) asTexts(key string, v value.Value) []string {
	items, isList := value.AsItems(v)
	if !isList && value.Truthy(v) {
		items = []value.Value{v}
	}
	var texts []string
	for _, item := range items {
		texts = append(texts, r.asText(key, item))
	}
	return texts
}

func (r *reader) dict(key string) *value.Dict {
	v := r.get(key)
	dict, ok := v.(*value.Dict)
	if !ok && value.Truthy(v) {
		r.expected(key, "'name: value' lines", v)
	}
	return dict.Copy()
}

type pair struct {
	name  string
	value value.Value
}

// pairs reads a map, or Salt's ordered form of one: a list of maps. A bare item is a name without a value.
func (r *reader) pairs(key string, v value.Value) []pair {
	items, isList := value.AsItems(v)
	if _, isMap := v.(*value.Dict); isMap {
		items = []value.Value{v}
	} else if !isList && value.Truthy(v) {
		r.expected(key, "a list or 'name: value' lines", v)
	}
	var pairs []pair
	for _, item := range items {
		dict, ok := item.(*value.Dict)
		if !ok {
			pairs = append(pairs, pair{name: r.asText(key, item)})
		}
		for name, v := range dict.All() {
			pairs = append(pairs, pair{value.Text(name), v})
		}
	}
	return pairs
}
