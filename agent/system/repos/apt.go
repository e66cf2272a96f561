package repos

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"brine/agent/system/tool"
	"brine/internal/function"
	"brine/internal/value"
)

type aptStore struct {
	machine tool.Machine
	etc     string
	refresh func(ctx context.Context) error
}

func (a aptStore) load(name string) (*sources, Entry, error) {
	if err := checkKind(name); err != nil {
		return nil, Entry{}, err
	}
	named, ok := ParseLine(name)
	if !ok {
		return nil, named, function.Errorf(function.Invalid, "Name %s is not valid. This must be the complete repo entry as seen in the sources file", name)
	}
	s, err := loadSources(a.etc)
	return s, named, err
}

func (a aptStore) List() (*value.Dict, error) {
	s, err := loadSources(a.etc)
	if err != nil {
		return nil, err
	}
	byURI := value.NewDict()
	for _, p := range s.entries() {
		byURI.Set(p.URI, value.NewList(append(byURI.Items(p.URI), p.dict())...))
	}
	return byURI, nil
}

func (a aptStore) Get(name string) (*value.Dict, error) {
	s, named, err := a.load(name)
	if err != nil {
		return nil, err
	}
	if found, ok := s.find(named); ok {
		return found.dict(), nil
	}
	return value.NewDict(), nil
}

// overridden lays settings over the entry that a name gives.
func overridden(e Entry, settings *value.Dict) (Entry, error) {
	e.URI, e.Suite = cmp.Or(settings.Str("uri"), e.URI), cmp.Or(settings.Str("dist"), e.Suite)
	if settings.Bool("comps") {
		e.Components = strings.Fields(strings.Join(tool.List(settings.Get("comps")), " "))
	}
	if settings.Bool("architectures") {
		e.setOption("arch", strings.Join(tool.List(settings.Get("architectures")), ","))
	}
	if settings.Bool("signedby") {
		e.setOption("signed-by", settings.Str("signedby"))
	}
	if trusted := settings.Get("trusted"); tool.IsTrue(trusted) || trusted == value.Str("yes") {
		e.setOption("trusted", "yes")
	} else if trusted != nil {
		e.setOption("trusted", "")
	}
	if disabled := settings.Get("disabled"); disabled != nil {
		e.Disabled = tool.IsTrue(disabled)
	} else if enabled := settings.Get("enabled"); enabled != nil {
		e.Disabled = !tool.IsTrue(enabled)
	}
	if settings.Bool("comments") {
		e.Comment = strings.Join(strings.Fields(strings.Join(texts(settings.Get("comments")), " ")), " ")
	}
	if again, ok := ParseLine(e.Line()); !ok || again.URI != e.URI || again.Suite != e.Suite || !slices.Equal(again.Options, e.Options) {
		return e, fmt.Errorf("the settings do not make a valid entry: %q", e.Line())
	}
	return e, nil
}

// texts reads a list, or a single item.
func texts(v value.Value) []string {
	if _, isList := value.AsItems(v); isList || v == nil {
		return value.Strings(v)
	}
	return []string{value.Text(v)}
}

// keyIDs reads one id or a list. YAML has made a number of one that starts with 0x.
func keyIDs(v value.Value) []string {
	items, isList := value.AsItems(v)
	if !isList && v != nil {
		items = []value.Value{v}
	}
	ids := make([]string, len(items))
	for i, item := range items {
		switch number := item.(type) {
		case value.Int:
			ids[i] = fmt.Sprintf("0x%08X", int64(number))
		case value.BigInt:
			ids[i] = fmt.Sprintf("0x%016X", number.Int)
		default:
			ids[i] = value.Text(item)
		}
	}
	return ids
}

// edit is one repository's change, made in memory.
type edit struct {
	sources *sources
	wanted  Entry
	// before is nil for a new repository.
	before, after *value.Dict
	same          bool
}

func (a aptStore) edit(name string, settings *value.Dict) (*edit, error) {
	s, named, err := a.load(name)
	if err != nil {
		return nil, err
	}
	e := &edit{sources: s}
	if e.wanted, err = overridden(named, settings); err != nil {
		return nil, err
	}
	current, found := s.find(e.wanted)
	if !found {
		current, found = s.find(named)
	}
	home := s.main
	if found {
		e.before, e.same, home = current.dict(), e.adopt(current), current.file.path
	}
	target, err := s.file(cmp.Or(settings.Str("file"), home))
	if err != nil {
		return nil, err
	}
	clean := settings.Bool("clean_file") && settings.Bool("file")
	if clean && slices.ContainsFunc(target.entries(), func(p placed) bool { return !p.Disabled && p.Line() != current.Line() }) {
		e.same = false
	}
	switch {
	case e.same:
		e.after = e.before
		return e, nil
	case found && current.file == target && !clean:
		current.replace(&e.wanted)
	default:
		if found {
			current.replace(nil)
		}
		if clean {
			target.blocks = nil
		}
		target.add(e.wanted)
	}
	written := target.entries()
	e.after = written[slices.IndexFunc(written, func(p placed) bool { return p.overlaps(e.wanted) && p.Disabled == e.wanted.Disabled })].dict()
	return e, nil
}

// adopt keeps what the current entry says and the wanted one leaves open, and reports whether they then agree.
func (e *edit) adopt(current placed) bool {
	options := e.wanted.Options
	if current.file.deb822() {
		// A stanza's key may be written out in it, which no line could repeat.
		e.wanted.setOption("signed-by", cmp.Or(e.wanted.Option("signed-by"), current.Option("signed-by")))
		options = stanza("").describing(e.wanted).entries()[0].Options
	}
	commented := current.file.deb822() || e.wanted.Comment == "" || strings.TrimSpace(e.wanted.Comment) == strings.TrimSpace(current.Comment)
	e.wanted.Comment = cmp.Or(e.wanted.Comment, current.Comment)
	normal := func(options []string) []string {
		entry := Entry{Options: options}
		entry.setOption("arch", strings.Join(slices.Sorted(slices.Values(entry.architectures())), ","))
		return entry.Options
	}
	return commented && current.URI == e.wanted.URI && current.Suite == e.wanted.Suite && current.Disabled == e.wanted.Disabled &&
		sameSet(current.Components, e.wanted.Components) && sameSet(normal(current.Options), normal(options))
}

func (a aptStore) Compare(name string, settings *value.Dict) (Difference, error) {
	e, err := a.edit(name, settings)
	if err != nil {
		return Difference{}, err
	}
	wanted := e.after.Copy()
	wanted.Delete("enabled")
	return Difference{Current: e.before, Wanted: wanted, Same: e.same}, nil
}

func (a aptStore) Set(ctx context.Context, name string, settings *value.Dict) (*value.Dict, error) {
	e, err := a.edit(name, settings)
	if err != nil {
		return nil, err
	}
	keys := Keys{Machine: a.machine, AptKey: settings.Get("aptkey") != value.Bool(false), Keyring: e.wanted.Option("signed-by")}
	if e.before == nil && !keys.useAptKey() && keys.Keyring == "" && e.wanted.Option("trusted") != "yes" {
		return nil, errors.New("missing 'signedby' or 'trusted' option when apt-key is missing")
	}
	if err := keys.Add(ctx, Key{settings.Str("key_url"), settings.Str("key_text"), settings.Str("keyserver"), keyIDs(settings.Get("keyid"))}); err != nil {
		return nil, err
	}
	if err := e.sources.save(); err != nil {
		return nil, err
	}
	if refresh := cmp.Or(settings.Get("refresh_db"), settings.Get("refresh")); refresh == nil || value.Truthy(refresh) {
		err = a.refresh(ctx)
	}
	return value.NewDict().Set(name, e.after), err
}

// deletable finds an entry for the same architectures.
func (s *sources) deletable(named Entry) (placed, bool) {
	for _, p := range s.entries() {
		if p.overlaps(named) && sameSet(p.architectures(), named.architectures()) {
			return p, true
		}
	}
	return placed{}, false
}

func (a aptStore) Has(name string) (bool, error) {
	if _, ok := ParseLine(name); !ok && checkKind(name) == nil {
		return false, nil // trees name a repository by its id, too, for the sake of dnf
	}
	s, named, err := a.load(name)
	if err != nil {
		return false, err
	}
	_, found := s.deletable(named)
	return found, nil
}

func (a aptStore) Delete(ctx context.Context, name string) (string, error) {
	s, named, err := a.load(name)
	if err != nil {
		return "", err
	}
	for p, found := s.deletable(named); found; p, found = s.deletable(named) {
		rest := p.Entry
		rest.Components = slices.DeleteFunc(slices.Clone(p.Components), func(c string) bool { return slices.Contains(named.Components, c) })
		if len(rest.Components) == 0 || len(named.Components) == 0 {
			p.replace(nil)
		} else {
			p.replace(&rest)
		}
	}
	account := ""
	for _, f := range s.files {
		if f.edited && f.path != s.main && len(f.entries()) == 0 {
			account += fmt.Sprintf("File %s containing repo '%s' has been removed.", f.path, name)
		} else if f.edited {
			account += fmt.Sprintf("Repo '%s' has been removed from %s.\n", name, f.path)
		}
	}
	if account == "" {
		return "", fmt.Errorf("Repo %s doesn't exist in the sources.list(s)", name)
	}
	if err := s.save(); err != nil {
		return "", err
	}
	return account, a.refresh(ctx)
}
