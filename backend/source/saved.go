package source

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"brine/internal/value"
	"brine/internal/yaml"
)

// Saved is a source that the user's config file names.
type Saved struct {
	Name, Where string

	Brine, SSHConfig string // for ssh://: the remote program, and a file for ssh -F

	Eauth, PasswordFile, CAFile string // for salt-api
	AllowHTTP                   bool
}

// UserConfig is what the user's config file holds.
type UserConfig struct {
	Sources []Saved
	Default []string // the names to use when no source is given
}

// UserConfigPath is brine/config.yaml in the user's config folder, unless BRINE_CONFIG names another file.
func UserConfigPath() string {
	if path := os.Getenv("BRINE_CONFIG"); path != "" {
		return path
	}
	dir := os.Getenv("XDG_CONFIG_HOME")
	if !filepath.IsAbs(dir) {
		dir = expandHome("~/.config")
	}
	return filepath.Join(dir, "brine", "config.yaml")
}

// LoadUserConfig reads the file. Without one, nothing is saved.
func LoadUserConfig() (UserConfig, error) {
	path := UserConfigPath()
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) && os.Getenv("BRINE_CONFIG") == "" {
		return UserConfig{}, nil
	} else if err != nil {
		return UserConfig{}, err
	}
	var config UserConfig
	loaded, err := yaml.Load(text)
	if err == nil && loaded != nil {
		config, err = parseUserConfig(loaded, filepath.Dir(path))
	}
	if err != nil {
		return UserConfig{}, fmt.Errorf("%s: %w", path, err)
	}
	return config, nil
}

// lookUp takes a bare word for a saved name before it takes it for a path; ./ says that a path is meant.
func lookUp(where string) (Saved, error) {
	if where == "" || !isName(where) {
		return Saved{}, nil
	}
	config, err := LoadUserConfig()
	if i := slices.IndexFunc(config.Sources, func(s Saved) bool { return s.Name == where }); i >= 0 {
		return config.Sources[i], nil
	}
	return Saved{}, err
}

func isName(text string) bool {
	return !strings.ContainsAny(text, `/\:=`) && !strings.HasPrefix(text, ".")
}

func parseUserConfig(loaded value.Value, dir string) (config UserConfig, _ error) {
	top, err := value.RequireDict(loaded, nil)
	if err != nil {
		return config, errors.New("it must be a mapping, with sources and perhaps default")
	}
	for key, item := range top.All() {
		switch _, isMap := item.(*value.Dict); {
		case key == value.Str("default"), key == value.Str("sources") && (isMap || item == nil):
		case key == value.Str("sources"):
			return config, errors.New("sources must map names to sources")
		default:
			return config, fmt.Errorf("%s is no setting; there are sources and default", value.Text(key))
		}
	}
	for name, item := range top.Dict("sources").All() {
		saved, err := parseSaved(value.Text(name), item, dir)
		if err != nil {
			return config, fmt.Errorf("sources: %s: %w", value.Text(name), err)
		}
		config.Sources = append(config.Sources, saved)
	}
	names, isList := value.AsItems(top.Get("default"))
	if !isList && top.Get("default") != nil {
		names = []value.Value{top.Get("default")}
	}
	for _, item := range names {
		name := value.Text(item)
		if !slices.ContainsFunc(config.Sources, func(s Saved) bool { return s.Name == name }) {
			return config, fmt.Errorf("default: %s is not among the sources", name)
		}
		config.Default = append(config.Default, name)
	}
	return config, nil
}

func parseSaved(name string, item value.Value, dir string) (Saved, error) {
	s := Saved{Name: name}
	fields, isMap := item.(*value.Dict)
	if !isMap {
		fields = value.NewDict().Set("where", item)
	}
	if name == "" || !isName(name) || fields.Str("where") == "" {
		return s, errors.New(`a source needs a where, and a name without / \ : = or a leading dot`)
	}
	texts := map[string]*string{
		"where": &s.Where, "brine": &s.Brine, "ssh_config": &s.SSHConfig, "eauth": &s.Eauth, "password_file": &s.PasswordFile, "ca_file": &s.CAFile,
	}
	scheme, _, isURL := strings.Cut(strings.ToLower(fields.Str("where")), "://")
	api := []string{"eauth", "password_file", "ca_file", "allow_http"}
	takes := append([]string{"where"}, map[string][]string{"ssh": {"brine", "ssh_config"}, "http": api, "https": api}[scheme]...)
	for key, v := range fields.All() {
		text, isText := v.(value.Str)
		flag, isFlag := v.(value.Bool)
		switch key := value.Text(key); {
		case !slices.Contains(takes, key):
			return s, fmt.Errorf("%s is no setting of this kind of source, which takes %s", key, strings.Join(takes, ", "))
		case key == "allow_http" && isFlag:
			s.AllowHTTP = bool(flag)
		case key == "allow_http":
			return s, errors.New("allow_http must be true or false")
		case !isText:
			return s, fmt.Errorf("%s must be text", key)
		default:
			*texts[key] = string(text)
		}
	}
	for _, path := range []*string{&s.Where, &s.SSHConfig, &s.PasswordFile, &s.CAFile} {
		if *path = expandHome(*path); *path != "" && !filepath.IsAbs(*path) && (path != &s.Where || !isURL) {
			*path = filepath.Join(dir, *path)
		}
	}
	return s, nil
}
