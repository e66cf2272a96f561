package textedit

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"brine/agent/system/safefile"
	"brine/internal/jinja/builtin"
	"brine/internal/jinja/py"
)

// File is a text file to edit.
type File struct {
	Path string
	// Backup is added to the name of a copy that keeps the old content. Empty keeps none.
	Backup string
	// Encoding is one of Python's names. Without it the file is edited as bytes, and must not look binary.
	Encoding string
	DryRun   bool
}

// Edit passes the file's text through change, and writes it back if it differs.
func (f File) Edit(change func(text string) (string, error)) (before, after string, err error) {
	var raw []byte
	real, err := safefile.RealPath(f.Path)
	if err == nil {
		raw, err = safefile.Read(real)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return "", "", fmt.Errorf("File not found: %s", f.Path)
	} else if err != nil {
		return "", "", err
	}
	if f.Encoding == "" && IsBinary(raw) {
		return "", "", fmt.Errorf("Cannot perform string replacements on a binary file: %s", f.Path)
	}
	if before, err = recode(py.Decode, string(raw), f.Encoding, "strict"); err != nil {
		return "", "", err
	}
	if after, err = change(before); err != nil || after == before || f.DryRun {
		return before, after, err
	}
	encoded, err := Encode(after, f.Encoding, "strict")
	if err == nil && f.Backup != "" {
		err = backUp(real, f.Backup, raw)
	}
	if err == nil {
		err = safefile.Replace(f.Path, []byte(encoded), safefile.Perms{})
	}
	return before, after, err
}

func backUp(real, suffix string, content []byte) error {
	info, err := os.Stat(real)
	if err != nil {
		return err
	}
	return safefile.Write(real+suffix, bytes.NewReader(content), safefile.Preserved(info), false)
}

// Encode is Python's text.encode. An empty encoding leaves text as it is.
func Encode(text, encoding, onError string) (string, error) {
	return recode(py.Encode, text, encoding, onError)
}

func recode(codec func(text, encoding, onError string) string, text, encoding, onError string) (out string, err error) {
	if encoding == "" {
		return text, nil
	}
	defer func() {
		if fault := recover(); fault != nil {
			err = errors.New(strings.TrimPrefix(fmt.Sprint(fault), "Jinja error: "))
		}
	}()
	return codec(text, encoding, onError), nil
}

// IsBinary is Salt's guess, from how content starts.
func IsBinary(content []byte) bool { return builtin.LooksBinary(content[:min(len(content), 512)]) }

// Sample reads as much of a file as Compare needs.
func Sample(path string) ([]byte, error) {
	file, err := safefile.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, MaxDiff+1))
}

// Compare describes the change between two contents that differ: by a diff if both are text.
func Compare(before, after []byte, beforeName, afterName string) string {
	switch wasBinary, isBinary := IsBinary(before), IsBinary(after); {
	case wasBinary && isBinary:
		return "Replace binary file"
	case wasBinary:
		return "Replace binary file with text file"
	case isBinary:
		return "Replace text file with binary file"
	case max(len(before), len(after)) > MaxDiff:
		return TooLarge
	}
	return strings.Join(Unified(Lines(string(before)), Lines(string(after)), beforeName, afterName), "")
}
