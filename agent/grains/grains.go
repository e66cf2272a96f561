// Package grains collects the facts about a machine that Salt calls grains.
package grains

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"io/fs"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"brine/internal/platform"
	"brine/internal/process"
	"brine/internal/target"
	"brine/internal/value"
	"brine/internal/version"
)

const (
	// nameTimeout bounds all name resolution together, so that dead DNS cannot hold up a start.
	nameTimeout = 900 * time.Millisecond
	// programTimeout is generous, since on a loaded machine a late answer beats a wrong grain.
	programTimeout = 5 * time.Second
)

// Resolver is the part of *net.Resolver that grains need.
type Resolver interface {
	LookupCNAME(ctx context.Context, host string) (string, error)
	LookupIPAddr(ctx context.Context, host string) ([]net.IPAddr, error)
	LookupAddr(ctx context.Context, addr string) ([]string, error)
}

// Collect returns a minion's grains: the core ones, then the grains file, then the setting
// grains. opts is the configuration under Salt's names, with id and conf_file.
//
// The grains are always usable. An error says that the grains file was left out, and why.
func Collect(ctx context.Context, opts *value.Dict, resolver Resolver) (*value.Dict, error) {
	all := core(ctx, opts, resolver)
	stored, err := FileOf(opts).Read()
	overlay(all, stored, opts)
	for _, key := range all.Keys() {
		if blocked(value.Text(key), opts) {
			all.DeleteKey(key)
		}
	}
	overlay(all, opts.Dict("grains").Clone(), opts)
	return all, err
}

func overlay(all, over, opts *value.Dict) {
	if opts.Bool("grains_deep_merge") {
		value.DeepUpdate(all, over, false)
	} else {
		all.Update(over)
	}
}

func blocked(name string, opts *value.Dict) bool {
	return slices.ContainsFunc(value.Strings(opts.Get("grains_blacklist")), func(pattern string) bool { return target.GlobOrRegexp(pattern)(name) })
}

func core(ctx context.Context, opts *value.Dict, resolver Resolver) *value.Dict {
	return identity(opts).Update(processGrains()).Update(together(
		func() *value.Dict { return systemGrains(ctx) },
		func() *value.Dict {
			return networkGrains(ctx, resolver, opts.Get("enable_fqdns_grains") != value.Bool(false))
		},
	))
}

// together joins parts that wait on DNS or on other programs, so that they wait together.
func together(parts ...func() *value.Dict) *value.Dict {
	results := make([]*value.Dict, len(parts))
	var waiting sync.WaitGroup
	for i, part := range parts {
		waiting.Go(func() { results[i] = part() })
	}
	waiting.Wait()
	all := value.NewDict()
	for _, result := range results {
		all.Update(result)
	}
	return all
}

func identity(opts *value.Dict) *value.Dict {
	sum := sha256.Sum256([]byte(opts.Str("id")))
	grains := value.NewDict().SetStr("id", opts.Str("id")).Set("master", value.Clone(opts.Get("master"))).
		Set("server_id", value.Int(binary.BigEndian.Uint32(sum[len(sum)-4:])%(1<<31))).
		SetStr("saltversion", version.Salt).Set("saltversioninfo", value.NewList(value.Int(version.SaltMajor), value.Int(version.SaltMinor))).
		SetStr("brineversion", version.Brine)
	// Formulas index this to choose between Python 2 and 3 packages, and fail without it.
	grains.Set("pythonversion", value.NewList(value.Int(3), value.Int(11), value.Int(0), value.Str("final"), value.Int(0)))
	if opts.Bool("append_domain") {
		grains.Set("append_domain", opts.Get("append_domain"))
	}
	return grains
}

func processGrains() *value.Dict {
	cwd, _ := os.Getwd()
	path := strings.TrimSpace(os.Getenv("PATH"))
	grains := value.NewDict().SetStr("cwd", cwd).SetStr("path", path).Set("systempath", value.FromStrings(filepath.SplitList(path))).SetStr("shell", process.Shell()).
		Set("username", nil).Set("groupname", nil).Set("pid", value.Int(os.Getpid())).Set("locale_info", localeInfo())
	if platform.IsWindows {
		return grains
	}
	grains.Set("uid", value.Int(os.Geteuid())).Set("gid", value.Int(os.Getegid()))
	if account, err := user.LookupId(strconv.Itoa(os.Geteuid())); err == nil {
		grains.SetStr("username", account.Username)
	}
	if group, err := user.LookupGroupId(strconv.Itoa(os.Getegid())); err == nil {
		grains.SetStr("groupname", group.Name)
	}
	return grains
}

func localeInfo() *value.Dict {
	zone, _ := time.Now().Zone()
	info := value.NewDict().SetStr("defaultlanguage", "en_US").SetStr("defaultencoding", "UTF-8").SetStr("detectedencoding", "utf-8").SetStr("timezone", zone)
	for _, variable := range []string{"LANG", "LC_CTYPE", "LC_ALL"} {
		if language, encoding, ok := strings.Cut(os.Getenv(variable), "."); ok && language != "C" {
			info.SetStr("defaultlanguage", language).SetStr("defaultencoding", encoding)
		}
	}
	return info
}

// machine reads facts from the files under a root.
type machine struct{ root fs.FS }

// read returns a file's trimmed content, or "".
func (m machine) read(name string) string {
	content, _ := fs.ReadFile(m.root, name)
	return strings.ToValidUTF8(strings.TrimSpace(strings.TrimPrefix(string(content), "\ufeff")), "\ufffd")
}

func (m machine) exists(name string) bool {
	_, err := fs.Stat(m.root, name)
	return err == nil
}

func find(program string) string {
	return process.Which(program, os.Getenv("PATH")+":/usr/sbin:/usr/bin:/sbin:/bin")
}

// ask returns what a program prints, or "" if it is absent or fails.
func ask(ctx context.Context, program string, args ...string) string {
	path := find(program)
	if path == "" {
		return ""
	}
	result, err := process.Run(ctx, process.Command{Args: append([]string{path}, args...), Timeout: programTimeout})
	if err != nil || result.Status != 0 {
		return ""
	}
	return strings.TrimSpace(result.Stdout)
}
