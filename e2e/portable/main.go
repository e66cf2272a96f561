// Command portable checks brine's types for other systems. It generates no code, so it takes seconds where a build takes minutes.
package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

func main() {
	for _, platform := range os.Args[1:] {
		if err := check(platform); err != nil {
			fmt.Fprintf(os.Stderr, "%s: %v\n", platform, err)
			os.Exit(1)
		}
	}
}

// listed is a package as go list gives it.
type listed struct {
	ImportPath, Dir string
	GoFiles         []string
	ImportMap       map[string]string
	checked         map[string]*types.Package
}

func (p listed) Import(path string) (*types.Package, error) {
	if vendored := p.ImportMap[path]; vendored != "" {
		path = vendored
	}
	return p.checked[path], nil
}

// check takes a platform such as windows_amd64.
func check(platform string) error {
	system, arch, _ := strings.Cut(platform, "_")
	list := exec.Command("go", "list", "-deps", "-json=ImportPath,Dir,GoFiles,ImportMap", "brine/cmd/brine")
	list.Env, list.Stderr = append(os.Environ(), "GOOS="+system, "GOARCH="+arch, "CGO_ENABLED=0"), os.Stderr
	listing, err := list.Output()
	files, checked := token.NewFileSet(), map[string]*types.Package{"unsafe": types.Unsafe}
	for packages := json.NewDecoder(bytes.NewReader(listing)); err == nil && packages.More(); {
		p := listed{checked: checked}
		if err = packages.Decode(&p); err == nil && checked[p.ImportPath] == nil {
			checked[p.ImportPath], err = p.check(files)
		}
	}
	return err
}

func (p listed) check(files *token.FileSet) (*types.Package, error) {
	var parsed []*ast.File
	for _, name := range p.GoFiles {
		file, err := parser.ParseFile(files, filepath.Join(p.Dir, name), nil, parser.SkipObjectResolution)
		if err != nil {
			return nil, err
		}
		parsed = append(parsed, file)
	}
	config := types.Config{Importer: p, IgnoreFuncBodies: !strings.HasPrefix(p.ImportPath, "brine/")}
	return config.Check(p.ImportPath, files, parsed, nil)
}
