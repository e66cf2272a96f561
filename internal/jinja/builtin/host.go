package builtin

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"unicode/utf8"

	"brine/internal/jinja/py"
	"brine/internal/value"
)

// These filters look at the machine that renders.
func defineHost(t py.Table) {
	t.Def("is_empty", "", func(c py.Call) value.Value {
		info, err := os.Stat(c.SelfText())
		return value.Bool(err == nil && info.Size() == 0)
	})
	t.Def("is_text_file", "blocksize=512", func(c py.Call) value.Value {
		head, err := readHead(c.SelfText(), py.Times(c.Int(0), 1))
		return value.Bool(err == nil && !LooksBinary(head))
	})
	t.Def("is_bin_file", "", func(c py.Call) value.Value {
		head, err := readHead(c.SelfText(), 2048)
		return value.Bool(err == nil && LooksBinary(head))
	})
	t.Def("file_hashsum", "form='sha256', chunk_size=65536", func(c py.Call) value.Value {
		h, file := newHash(c.Str(0)), py.Must(openRegular(c.SelfText()))
		defer file.Close()
		for py.Must(io.Copy(h, io.LimitReader(file, 1<<20))) > 0 {
			c.Step()
		}
		return digest(h, nil)
	})
	t.Def("list_files", "", listFiles)
	t.Def("dns_check", "port, safe=False, ipv6=None", dnsCheck)
	t.Def("which", "", func(c py.Call) value.Value {
		if path, err := exec.LookPath(c.SelfText()); err == nil {
			return value.Str(path)
		}
		return nil
	})
	t.Def("get_uid", "", func(c py.Call) value.Value {
		if c.Self == nil {
			return value.Int(os.Geteuid())
		}
		if account, err := user.Lookup(c.SelfText()); err == nil {
			return py.IndexOrName(account.Uid)
		}
		return nil
	})
}

// openRegular refuses a pipe or a device, which could block for ever.
func openRegular(path string) (*os.File, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	return os.Open(path)
}

func readHead(path string, size int) ([]byte, error) {
	file, err := openRegular(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, int64(size)))
}

// LooksBinary is Salt's guess: a NUL, or over 30% of bytes that text does not have.
func LooksBinary(head []byte) bool {
	isUTF8 := false
	for cut := range min(utf8.UTFMax, len(head)) {
		isUTF8 = isUTF8 || utf8.Valid(head[:len(head)-cut]) && !utf8.FullRune(head[len(head)-cut:])
	}
	odd := 0
	for _, b := range head {
		if b < ' ' && !bytes.ContainsRune([]byte("\n\r\t\f\b"), rune(b)) || b == 0x7f || b > 0x7f && !isUTF8 {
			odd++
		}
	}
	return bytes.IndexByte(head, 0) >= 0 || 10*odd > 3*len(head)
}

func listFiles(c py.Call) value.Value {
	paths := []value.Value{c.Self}
	// As in Salt, what cannot be read is left out.
	_ = fs.WalkDir(os.DirFS(c.SelfText()), ".", func(path string, _ fs.DirEntry, err error) error {
		if c.Step(); err == nil && path != "." {
			paths = c.Push(paths, c.Made(value.Str(filepath.Join(c.SelfText(), path))))
		}
		return nil
	})
	return value.NewList(paths...)
}
