package config

import (
	"cmp"
	"os"
	"path/filepath"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"
)

const dirBelowRoot = "conf"

// defaultRoot is what Salt's installer noted, or else the folder of an old installation, or else that of a new one.
func defaultRoot() string {
	if key, err := registry.OpenKey(registry.LOCAL_MACHINE, `SOFTWARE\Salt Project\salt`, registry.QUERY_VALUE); err == nil {
		defer key.Close()
		noted, _, _ := key.GetStringValue("root_dir")
		if root, _ := registry.ExpandString(noted); root != "" {
			return filepath.Clean(root)
		}
	}
	old := cmp.Or(os.Getenv("SystemDrive"), "C:") + `\salt`
	if info, err := os.Stat(filepath.Join(old, dirBelowRoot)); err == nil && info.IsDir() {
		return old
	}
	shared, _ := windows.KnownFolderPath(windows.FOLDERID_ProgramData, 0)
	return filepath.Join(cmp.Or(shared, `C:\ProgramData`), "Salt Project", "Salt")
}
