package common

import (
	"slices"
	"strings"
	"testing"
)

func TestWindowsCommandLines(t *testing.T) {
	const cmd, start = `C:\Windows\CMD.EXE`, `"C:\Windows\CMD.EXE" /s /c `
	for _, c := range []struct {
		shell   string
		words   []string
		inShell bool
		want    string // the arguments, then the line
	}{
		{cmd, []string{`"C:\a b\x.exe" "y" & dir`}, true, cmd + ">" + start + `""C:\a b\x.exe" "y" & dir"`},
		{cmd, []string{"echo a\r\nb\n"}, true, cmd + ">" + start + `"echo a b"`},
		{cmd, []string{"dir", `C:\a b\`, `"`, ""}, true, cmd + ">" + start + `"dir "C:\a b\\" \" """`},
		{cmd, []string{"powershell -NoProfile -command {ls}"}, true, cmd + ">" + start + `"powershell -NoProfile -EncodedCommand bABzAA=="`},
		{cmd, []string{"other -Command {ls}"}, true, cmd + ">" + start + `"other -Command {ls}"`},
		{cmd, []string{`"C:\a b\x.exe" /D="y z"`}, false, `C:\a b\x.exe>"C:\a b\x.exe" /D="y z"`},
		{cmd, []string{"x", "a b"}, false, "x|a b>"},
		{`C:\7\pwsh.exe`, []string{"a\n\"b\""}, true, `C:\7\pwsh.exe|-NonInteractive|-NoProfile|-ExecutionPolicy|Bypass|-Command|a` + "\n\"b\">"},
	} {
		command, err := windowsCommand(c.shell, c.words, len(c.words) > 1, c.inShell)
		if got := strings.Join(command.Args, "|") + ">" + command.Line; got != c.want || err != nil {
			t.Errorf("%q: got %s, %v, want %s", c.words, got, err, c.want)
		}
	}
	if _, err := windowsCommand(`C:\bash.exe`, []string{"ls"}, false, true); err == nil {
		t.Error("a shell whose quoting is unknown was accepted")
	}
}

func TestWindowsWordsSurviveJoiningAndSplitting(t *testing.T) {
	words := []string{`C:\dir\`, `C:\a b\`, "", `say "hi"`, `\"`, `\\host\share`, `a\\"b c`, "it's", "Жук"}
	if got, err := SplitWindowsWords(joinWindowsWords(words)); !slices.Equal(got, words) || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := SplitWindowsWords(`a "b`); err == nil {
		t.Error("an open quotation was accepted")
	}
}
