// Package repos edits the lists of repositories that apt and dnf install from.
package repos

import (
	"context"
	"fmt"
	"strings"

	"brine/agent/system/packages"
	"brine/agent/system/tool"
	"brine/internal/function"
	"brine/internal/lack"
	"brine/internal/value"
)

// Store is a machine's repositories. Settings are the keywords of pkg.mod_repo, which for dnf are any that a .repo file takes.
type Store interface {
	List() (*value.Dict, error)
	// Get returns an empty map for a repository that is not there.
	Get(name string) (*value.Dict, error)
	// Compare tells what Set would change.
	Compare(name string, settings *value.Dict) (Difference, error)
	// Set returns Salt's account of the outcome.
	Set(ctx context.Context, name string, settings *value.Dict) (*value.Dict, error)
	// Has reports whether Delete would find something.
	Has(name string) (bool, error)
	// Delete returns a sentence on what it did.
	Delete(ctx context.Context, name string) (string, error)
}

// Difference is how a repository is and how it should be, under the keys that Salt compares.
type Difference struct {
	// Current is nil if the repository is not there.
	Current, Wanted *value.Dict
	Same            bool
}

// Open returns the store of the machine's package manager. Folders, if any, replace those in which dnf looks.
func Open(machine tool.Machine, memory *packages.Memory, folders []string) (Store, error) {
	manager, err := packages.New(machine, memory)
	if err != nil {
		return nil, err
	}
	if !manager.IsApt() {
		return openYum(folders)
	}
	return aptStore{machine: machine, etc: "/etc/apt", refresh: func(ctx context.Context) error {
		_, err := manager.Refresh(ctx, packages.Options{})
		return err
	}}, nil
}

const (
	textSettings  = "file dist uri signedby key_url key_text keyserver"
	otherSettings = "enabled disabled comps architectures trusted comments keyid refresh refresh_db clean_file basedir"
)

// SettingsOf gathers the settings that a call with Params was given.
func SettingsOf(c *function.Call) *value.Dict {
	settings := c.Keywords.Copy()
	for name := range strings.FieldsSeq(textSettings + " " + otherSettings + " aptkey") {
		if c.Given(name) {
			settings.Set(name, c.Value(name))
		}
	}
	return settings
}

// Params are the settings that brine reads itself. They end with the keywords that go into a .repo file.
func Params() []function.Param {
	var params []function.Param
	for name := range strings.FieldsSeq(textSettings) {
		params = append(params, function.Optional(name, function.Text, nil))
	}
	for name := range strings.FieldsSeq(otherSettings) {
		params = append(params, function.Optional(name, function.Any, nil))
	}
	return append(params, function.Optional("aptkey", function.Bool, value.Bool(true)), function.Lacking("consolidate", value.Bool(false)),
		function.Lacking("ppa_auth", nil), function.Lacking("types", nil), function.Lacking("uris", nil), function.Lacking("suites", nil),
		function.Keywords("kwargs"))
}

// Lacks names the kind of repository that a name stands for, if brine cannot add it.
func Lacks(name string) string {
	if kind, _, _ := strings.Cut(name, ":"); kind == "ppa" || kind == "copr" {
		return fmt.Sprintf("'%s:' repositories (give the repository's own address and key)", kind)
	}
	return ""
}

func checkKind(name string) error {
	if missing := Lacks(name); missing != "" {
		return lack.Errorf("brine lacks %s", missing)
	}
	return nil
}
