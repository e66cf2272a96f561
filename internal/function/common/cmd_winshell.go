package common

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"
	"unicode/utf16"

	"brine/internal/process"
)

// windowsProgram is a program's name without its folder, its .exe and its capitals.
func windowsProgram(name string) string {
	return strings.TrimSuffix(path.Base(strings.ToLower(strings.ReplaceAll(name, `\`, "/"))), ".exe")
}

// IsPowerShell reports whether a name or a path is that of Windows PowerShell or of its successor.
func IsPowerShell(name string) bool {
	return windowsProgram(name) == "powershell" || windowsProgram(name) == "pwsh"
}

// PowerShell starts the arguments of a PowerShell that asks nothing and runs any script.
func PowerShell(program string, more ...string) []string {
	return append([]string{program, "-NonInteractive", "-NoProfile", "-ExecutionPolicy", "Bypass"}, more...)
}

// windowsCommand says how to start words, which are a list of arguments or else one line.
// A program on Windows gets a single line and splits it by its own rules, so a line is passed on as it was written.
func windowsCommand(shell string, words []string, isList, inShell bool) (command process.Command, err error) {
	line := strings.Join(words, " ")
	switch {
	case IsPowerShell(shell):
		return process.Command{Args: PowerShell(shell, "-Command", line)}, nil
	case windowsProgram(shell) != "cmd":
		return command, fmt.Errorf("unsupported shell type: %s", shell)
	case !inShell && isList:
		return process.Command{Args: words}, nil
	case !inShell:
		args, err := SplitWindowsWords(line)
		return process.Command{Args: args[:min(len(args), 1)], Line: strings.TrimSpace(line)}, err
	case isList:
		line = joinWindowsWords(words)
	default:
		// cmd.exe would stop at the first line's end.
		line = encodeScriptBlock(strings.NewReplacer("\r\n", " ", "\n", " ").Replace(strings.TrimRight(line, "\r\n")))
	}
	// With /s it takes off the outer quotes and no others.
	return process.Command{Args: []string{shell}, Line: `"` + shell + `" /s /c "` + line + `"`}, nil
}

// encodeScriptBlock has "powershell -Command { ... }" run its block. Called from cmd.exe, it would only print it.
func encodeScriptBlock(line string) string {
	parts := regexp.MustCompile(`(?is)^((?:.*[\\/])?(?:powershell|pwsh)\b.*?)-Command\s+\{(.*)\}\s*$`).FindStringSubmatch(line)
	if parts == nil {
		return line
	}
	script, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune(parts[2]))) // it fails only for other types
	return parts[1] + "-EncodedCommand " + base64.StdEncoding.EncodeToString(script)
}

// joinWindowsWords is Python's subprocess.list2cmdline.
func joinWindowsWords(words []string) string {
	quote, quoted := regexp.MustCompile(`(\\*)"`), make([]string, len(words))
	for i, word := range words {
		if quoted[i] = quote.ReplaceAllString(word, `$1$1\"`); word == "" || strings.ContainsAny(word, " \t") {
			quoted[i] = `"` + quoted[i] + word[len(strings.TrimRight(word, `\`)):] + `"`
		}
	}
	return strings.Join(quoted, " ")
}

// SplitWindowsWords splits a line as most programs on Windows do: only double quotes group, and backslashes count only before one.
func SplitWindowsWords(line string) (words []string, _ error) {
	var word []byte // nil between words
	quoted, backslashes := false, 0
	for _, c := range []byte(line) {
		switch {
		case c == '"':
			if word == nil {
				word = []byte{}
			}
			if word = word[:len(word)-(backslashes+1)/2]; backslashes%2 == 1 {
				word = append(word, c)
			} else {
				quoted = !quoted
			}
		case quoted || strings.IndexByte(" \t\r\n", c) < 0:
			word = append(word, c)
		case word != nil:
			words, word = append(words, string(word)), nil
		}
		if backslashes++; c != '\\' {
			backslashes = 0
		}
	}
	if quoted {
		return nil, errors.New("No closing quotation")
	}
	if word != nil {
		words = append(words, string(word))
	}
	return words, nil
}
