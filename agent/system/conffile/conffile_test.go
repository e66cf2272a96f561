package conffile

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestAFileKeepsTheFormThatItWasSavedIn(t *testing.T) {
	for before, after := range map[string]string{
		"a\nb": "a\nb\nc\n", "\ufeffa\r\nb\r\n": "\ufeffa\r\nb\r\nc\r\n", "a\rb\r": "a\rb\rc\r",
	} {
		path := filepath.Join(t.TempDir(), "file")
		if err := os.WriteFile(path, []byte(before), 0o600); err != nil {
			t.Fatal(err)
		}
		file, err := Load(path)
		if err != nil || !slices.Equal(file.Lines, []string{"a", "b"}) {
			t.Fatalf("%q was read as %v: %v", before, file, err)
		}
		file.Lines = append(file.Lines, "c")
		err = file.Save()
		if data, _ := os.ReadFile(path); string(data) != after {
			t.Errorf("%q became %q: %v", before, data, err)
		}
	}
}
