package config

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"brine/internal/value"
	"brine/internal/yaml"
)

// Whatever is wrong with a file is said with the file's name.
func FuzzLoad(f *testing.F) {
	for _, name := range []string{"common", roleMaster, roleMinion} {
		for key, v := range saltDefaults(name).All() {
			if _, nested := v.(*value.Dict); nested {
				f.Add(yaml.Dump(value.NewDict().SetKey(key, v), yaml.DumpOptions{}), name != roleMinion)
			}
		}
	}
	f.Add("master: [a:1, '[::1]:2']\nmaster_type: failover\nid: sdb://env/TOKEN\nbrine: {outbox_max_bytes: 1}\nbeacons: {load: [interval: 1]}\nmine_functions: {a.b: []}", false)
	f.Add("schedule: {a: {function: test.ping, when: [Monday 5:00pm], splay: {start: 1, end: 2}, range: {start: 8am, end: 5pm}}, b: {function: a.b, cron: '* * * * *'}}", false)
	f.Add("external_auth: {file: {^filename: x, ops%: ['web*': [test.*: {args: [a], kwargs: {b: c}}], '@runner']}}\npeer: {.*: [test.ping]}\nrest_cherrypy: {port: 1}", true)
	f.Add("ext_pillar: [git: ['main file:///x': [env: base]], cmd_yaml: x]\ngitfs_remotes: [file:///y: [root: a]]\nreactor: [a/*: [/b.sls]]\nnodegroups: {a: [b]}\npublisher_acl: {a: [.*]}", true)
	dir := f.TempDir()
	placed := regexp.MustCompile(`^` + regexp.QuoteMeta(dir) + `.(master|minion)(:\d+)?: `)
	f.Fuzz(func(t *testing.T, text string, isMaster bool) {
		if written, _ := value.RequireDict(yaml.Load([]byte(text))); written.Has("include") || written.Has("default_include") {
			t.Skip("it would read other files")
		}
		role := map[bool]string{true: roleMaster, false: roleMinion}[isMaster]
		if err := os.WriteFile(filepath.Join(dir, role), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		var common Common
		var err error
		if isMaster {
			var m *Master
			if m, err = loadMaster(dir, testHost()); err == nil {
				common = m.Common
			}
		} else {
			var m *Minion
			if m, err = loadMinion(dir, testHost()); err == nil {
				common = m.Common
			}
		}
		if err != nil && !placed.MatchString(err.Error()) {
			t.Errorf("no file is named: %v", err)
		}
		for _, notice := range slices.Concat(common.Notices, common.Refusals) {
			if !placed.MatchString(notice.Error()) || notice.Message == "" {
				t.Errorf("no file is named: %v", notice)
			}
		}
	})
}
