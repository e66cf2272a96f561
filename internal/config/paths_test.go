package config

import (
	"testing"

	"brine/internal/platform"
)

func TestWindowsPaths(t *testing.T) {
	const usual = `C:\ProgramData\Salt Project\Salt`
	keys := systemDefaults(platform.Windows, usual, roleMinion).Str("pki_dir")
	for _, c := range [][3]string{
		{usual, keys, usual + `\conf\pki\minion`},
		{`D:\salt`, keys, `D:\salt\conf\pki\minion`},
		{`D:\`, keys, `D:\conf\pki\minion`},
		{`C:\ProgramData`, keys, `C:\ProgramData\conf\pki\minion`},
		{usual + `\second`, usual + `\second\pki`, usual + `\second\pki`},
		{`c:\salt`, "/conf/pki/minion", `c:\salt\conf\pki\minion`},
		{`c:\salt`, `C:\Salt\keys`, `C:\Salt\keys`},
		{usual, "E:/keys", `E:\keys`},
		{`D:\salt`, usual + `ed\keys`, usual + `ed\keys`},
		{usual, `\\files\logs\minion`, `\\files\logs\minion`},
	} {
		equal(t, c[1]+" under "+c[0], windowsPath(usual, c[0], c[1]), c[2])
	}
	equal(t, "what Linux changes", systemDefaults(platform.Linux, "/", roleMinion).Len(), 0)
}
