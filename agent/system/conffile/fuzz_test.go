package conffile_test

import (
	"slices"
	"strings"
	"testing"

	"brine/agent/system/conffile"
	"brine/agent/system/crontab"
	"brine/agent/system/ini"
	"brine/agent/system/repos"
	"brine/agent/system/sshkeys"
	"brine/internal/function"
	"brine/internal/testfleet"
	"brine/internal/value"
)

// Setting an option changes no other, and setting it again changes nothing.
func FuzzINI(f *testing.F) {
	call, err := (&function.Function{Params: ini.Params()}).Bind(nil, nil)
	testfleet.Must(f, err)
	empty, err := ini.Load(f.TempDir()+"/none", call)
	testfleet.Must(f, err)
	f.Add("top = 1\r\n[a]\r\n  k = v\r\n    more\r\n#new = 0\r\n; c\r\n[b]\r\nk=w\r\n", "a", "new", "x")
	f.Fuzz(func(t *testing.T, text, section, key, setting string) {
		file := *empty
		file.File = conffile.Parse(text)
		before := file.All()
		if _, err := file.SetOption(section, key, value.Str(setting)); err != nil {
			return
		}
		if change, err := file.SetOption(section, key, value.Str(setting)); change != nil || err != nil {
			t.Errorf("the second time: %s, %v", value.Repr(change), err)
		}
		for name := range before.All() {
			for option, want := range before.Dict(value.Text(name)).All() {
				isSet := name == value.Str(section) && option == value.Str(key)
				if got := file.Get(value.Text(name), value.Text(option)); !isSet && got != want {
					t.Errorf("%s in [%s] went from %s to %s:\n%s", option, name, value.Repr(want), value.Repr(got), strings.Join(file.Lines, "\n"))
				}
			}
		}
	})
}

// A crontab that is written back runs the same commands at the same times, with the same variables.
func FuzzCrontab(f *testing.F) {
	f.Add("0 0 * * * own\n# Lines below here are managed by Salt, do not edit\nA=b\n# note SALT_CRON_IDENTIFIER:x\n#DISABLED#*/5 * * * 1 a=b c\n@reboot d\n")
	f.Fuzz(func(t *testing.T, text string) {
		meaning := func(table *crontab.Table) (jobs []string) {
			for _, job := range table.Jobs {
				if !job.Disabled {
					jobs = append(jobs, strings.Join(append(job.Times, job.Command), " "))
				}
			}
			slices.Sort(jobs)
			return slices.Concat(table.Before, jobs)
		}
		table := crontab.Parse(text)
		if back := crontab.Parse(table.String()); !slices.Equal(meaning(back), meaning(table)) || !slices.Equal(back.Variables, table.Variables) {
			t.Errorf("%+v came back as %+v", table, back)
		}
	})
}

// A line of sources.list or authorized_keys means the same once it is written back.
func FuzzLines(f *testing.F) {
	f.Add("# deb [arch=amd64 signed-by=/k.gpg] cdrom:[a b]/ stable main contrib # note")
	f.Add(`from="a b",command="x \" y" ssh-ed25519 AAAA me@host`)
	f.Fuzz(func(t *testing.T, line string) {
		if entry, ok := repos.ParseLine(line); ok {
			if back, ok := repos.ParseLine(entry.Line()); !ok || back.Line() != entry.Line() || back.URI != entry.URI {
				t.Errorf("%q came back as %q", entry.Line(), back.Line())
			}
		}
		if key, ok := sshkeys.ParseKey(line); ok {
			if back, _ := sshkeys.ParseKey(strings.Join([]string{key.Options, key.Type, key.Data, key.Comment}, " ")); back.Options != key.Options || back.Type != key.Type {
				t.Errorf("%q came back as %q", key, back)
			}
		}
	})
}
