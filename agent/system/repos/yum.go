package repos

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"brine/agent/system/safefile"
	"brine/agent/system/tool"
	"brine/internal/function"
	"brine/internal/value"
)

const (
	linkKeys = "baseurl mirrorlist metalink"
	// aptKeys mean nothing to dnf. Salt writes them to the file all the same, but never misses them there.
	aptKeys = "file dist uri signedby key_url key_text keyserver comps architectures trusted keyid refresh refresh_db clean_file"
)

type yumStore struct{ folders []string }

func openYum(folders []string) (Store, error) {
	if len(folders) > 0 {
		return yumStore{folders}, nil
	}
	conf, err := loadRepoFile("/etc/dnf/dnf.conf")
	if err != nil {
		return nil, err
	}
	if folders = strings.Fields(strings.ReplaceAll(conf.sections.Dict("main").Str("reposdir"), ",", " ")); len(folders) == 0 {
		folders = []string{"/etc/yum/repos.d", "/etc/yum.repos.d"}
	}
	return yumStore{folders}, nil
}

// repoFile maps each section to its settings, with its comments as a list under "comments".
type repoFile struct {
	path, header string
	sections     *value.Dict
}

func loadRepoFile(path string) (*repoFile, error) {
	text, err := tool.ReadText(path)
	f := &repoFile{path: path, sections: value.NewDict()}
	var section *value.Dict
	lastKey, lastIndent := "", 0
	for number, raw := range strings.Split(text, "\n") {
		line := strings.TrimSpace(raw)
		indent, separator := strings.Index(raw, line), strings.IndexAny(line, "=:")
		switch {
		case line == "":
		case (line[0] == '#' || line[0] == ';') && section == nil:
			f.header += line + "\n"
		case line[0] == '#' || line[0] == ';':
			section.Set("comments", value.NewList(append(section.Items("comments"), value.Str(strings.TrimSpace(line[1:])))...))
		case lastKey != "" && indent > lastIndent:
			section.SetStr(lastKey, section.Str(lastKey)+"\n"+line)
		case line[0] == '[' && strings.Contains(line, "]"):
			name := line[1:strings.LastIndexByte(line, ']')]
			if section, lastKey = f.sections.Dict(name), ""; section == nil {
				section = value.NewDict()
				f.sections.Set(name, section)
			}
		case section != nil && separator > 0:
			lastKey, lastIndent = strings.ToLower(strings.TrimSpace(line[:separator])), indent
			section.SetStr(lastKey, strings.TrimSpace(line[separator+1:]))
		default:
			return nil, fmt.Errorf("%s:%d: this is neither a section nor a setting in one", path, number+1)
		}
	}
	return f, err
}

// settingText is a value as a .repo file holds it.
func settingText(key string, v value.Value) string {
	if on, ok := v.(value.Bool); ok && bool(on) {
		return "1"
	} else if ok {
		return "0"
	}
	if key != "comments" {
		return strings.TrimSpace(strings.Join(texts(v), "\n"))
	}
	comments := ""
	for _, comment := range texts(v) {
		for line := range strings.Lines(comment) {
			comments += "# " + strings.TrimSpace(strings.TrimLeft(line, "#")) + "\n"
		}
	}
	return comments
}

func (f *repoFile) save() error {
	text := f.header
	for name, settings := range f.sections.All() {
		section := settings.(*value.Dict)
		text += "[" + value.Text(name) + "]\n"
		for key, v := range section.All() {
			if key := value.Text(key); key != "comments" {
				text += key + "=" + strings.ReplaceAll(settingText(key, v), "\n", "\n ") + "\n"
			}
		}
		text += settingText("comments", section.Get("comments")) + "\n"
	}
	return writeConfig(f.path, []byte(text))
}

func (y yumStore) files() ([]*repoFile, error) {
	var files []*repoFile
	for _, folder := range y.folders {
		entries, _ := os.ReadDir(folder) // few systems have all of the folders
		for _, entry := range entries {
			if filepath.Ext(entry.Name()) != ".repo" {
				continue
			}
			f, err := loadRepoFile(filepath.Join(folder, entry.Name()))
			if err != nil {
				return nil, err
			}
			files = append(files, f)
		}
	}
	return files, nil
}

// find returns nil if no file has the repository.
func (y yumStore) find(name string) (*repoFile, error) {
	if err := checkKind(name); err != nil {
		return nil, err
	}
	files, err := y.files()
	for _, f := range slices.Backward(files) {
		if f.sections.Has(name) {
			return f, nil
		}
	}
	return nil, err
}

func (y yumStore) List() (*value.Dict, error) {
	files, err := y.files()
	all := value.NewDict()
	for _, f := range files {
		for name, settings := range f.sections.All() {
			all.SetKey(name, settings.(*value.Dict).SetStr("file", f.path))
		}
	}
	return all, err
}

func (y yumStore) Get(name string) (*value.Dict, error) {
	f, err := y.find(name)
	if f == nil {
		return value.NewDict(), err
	}
	return f.sections.Dict(name), nil
}

func (y yumStore) Has(name string) (bool, error) {
	f, err := y.find(name)
	return f != nil, err
}

func fileSettings(settings *value.Dict) *value.Dict {
	settings = settings.Copy()
	for _, key := range []string{"aptkey", "basedir", "saltenv"} {
		settings.Delete(key)
	}
	return settings
}

func (y yumStore) Compare(name string, settings *value.Dict) (Difference, error) {
	d := Difference{Wanted: fileSettings(settings)}
	f, err := y.find(name)
	if f == nil {
		return d, err
	}
	d.Current, d.Same = f.sections.Dict(name), true
	for key, wanted := range d.Wanted.All() {
		key := value.Text(key)
		current, present := d.Current.Lookup(key)
		_, isSwitch := wanted.(value.Bool)
		switch {
		case !present && (key == "enabled" && tool.IsTrue(wanted) || slices.Contains(strings.Fields(aptKeys), key)):
		case present && isSwitch:
			d.Same = d.Same && value.Truthy(wanted) == (tool.IsTrue(current) || slices.Contains([]string{"yes", "on"}, value.Text(current)))
		default:
			d.Same = d.Same && settingText(key, wanted) == settingText(key, current)
		}
	}
	return d, nil
}

func (y yumStore) newFile(name string, settings *value.Dict) (*repoFile, error) {
	const cannot = "The repo does not exist and needs to be created, but "
	folder := slices.IndexFunc(y.folders, func(path string) bool {
		_, err := os.Stat(path)
		return err == nil
	})
	switch {
	case name == "" || strings.ContainsAny(name, "/[] \t\r\n"):
		return nil, fmt.Errorf("%q is not a valid name for a repository", name)
	case folder < 0:
		return nil, errors.New(cannot + "none of the following basedir directories exist: " + value.Repr(value.FromStrings(y.folders)))
	case !settings.Bool("name"):
		return nil, errors.New(cannot + "a name was not given")
	case !slices.ContainsFunc(strings.Fields(linkKeys), settings.Bool):
		return nil, errors.New(cannot + "none of baseurl, mirrorlist, metalink was given")
	}
	f, err := loadRepoFile(filepath.Join(y.folders[folder], name+".repo"))
	if err != nil {
		return nil, err
	}
	f.sections.Set(name, value.NewDict())
	return f, nil
}

func (y yumStore) Set(_ context.Context, name string, settings *value.Dict) (*value.Dict, error) {
	links := slices.DeleteFunc(strings.Fields(linkKeys), func(key string) bool { return !settings.Bool(key) })
	if len(links) > 1 {
		return nil, function.Errorf(function.Invalid, "One and only one of baseurl, mirrorlist, metalink can be used")
	}
	f, err := y.find(name)
	if f == nil && err == nil {
		f, err = y.newFile(name, settings)
	}
	if err != nil {
		return nil, err
	}
	section := f.sections.Dict(name)
	for key := range strings.FieldsSeq(linkKeys) {
		if len(links) > 0 && key != links[0] {
			section.Delete(key)
		}
	}
	for key, v := range fileSettings(settings).All() {
		if strings.ContainsAny(value.Text(key), "=:[# \t\r\n") {
			return nil, fmt.Errorf("%s is not a valid setting of a repository", value.Repr(key))
		}
		if section.SetKey(key, v); settingText(value.Text(key), v) == "" {
			section.DeleteKey(key)
		}
	}
	if !slices.ContainsFunc(strings.Fields(linkKeys), section.Has) {
		return nil, function.Errorf(function.Invalid, "A repo cannot be left without one of baseurl, mirrorlist, metalink")
	}
	return value.NewDict().Set(f.path, f.sections), f.save()
}

func (y yumStore) Delete(_ context.Context, name string) (string, error) {
	f, err := y.find(name)
	if err != nil {
		return "", err
	} else if f == nil {
		return fmt.Sprintf("Error: the %s repo does not exist in %s", name, value.Repr(value.FromStrings(y.folders))), nil
	}
	if f.sections.Delete(name); f.sections.Len() == 0 {
		return fmt.Sprintf("File %s containing repo %s has been removed", f.path, name), safefile.Remove(f.path)
	}
	return fmt.Sprintf("Repo %s has been removed from %s", name, f.path), f.save()
}
