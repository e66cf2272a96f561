package config

import (
	"fmt"
	"path/filepath"
	"testing"

	"brine/internal/testfleet"
)

func TestAReloadLeavesEarlierValuesAndUnsafeSettingsAlone(t *testing.T) {
	dir := t.TempDir()
	write := func(brine, text string) {
		testfleet.Write(t, filepath.Join(dir, "master"), "id: m\nbrine: {cluster: 'postgres://u:p@db/x', "+brine+"}\n"+text)
	}
	write("", "ret_port: 1\nfile_roots: {a: [/a], b: [/b]}\nnodegroups: {web: x}")
	first, err := LoadMaster(dir)
	testfleet.Must(t, err)
	reload := func() string {
		changes, err := first.Reload()
		return fmt.Sprint(changes.Applied, changes.NeedRestart, err)
	}
	testfleet.Expect(t, "no change", reload(), "[] [] <nil>")

	write("log_format: json, max_pending_keys: 5", "ret_port: 2\nfile_roots: {b: [/b], a: [/a]}\npub_hwm: 1000")
	testfleet.Expect(t, "changes", reload(), "[brine:log_format file_roots nodegroups] [brine:max_pending_keys ret_port] <nil>")
	testfleet.Expect(t, "again", reload(), "[] [brine:max_pending_keys ret_port] <nil>")
	now := first.Current()
	testfleet.Expect(t, "in force", fmt.Sprint(now.RetPort, now.Brine.MaxPendingKeys, now.Daemon.LogAsJSON, now.Nodegroups.Len(), first.Sources.Current().FileRoots), "1 10000 true 0 [{b [/b]} {a [/a]}]")
	testfleet.Expect(t, "the first value", fmt.Sprint(first.Nodegroups.Len(), first.Sources.FileRoots), "1 [{a [/a]} {b [/b]}]")

	write("", "open_mode: true")
	testfleet.ExpectText(t, "a setting that stops a daemon", reload(), "master:3: open_mode")
	testfleet.Expect(t, "in force after that", first.Current() == now, "true")
}
