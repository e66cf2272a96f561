package files

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"brine/internal/descriptors"
	"brine/internal/value"
)

// ErrOtherCommand is Handle's answer to what is no file request.
var ErrOtherCommand = errors.New("it is not a file request")

// Handle answers a minion's file request in Salt's form. The protocol has no way to say that a read failed,
// so that is logged and answered as a missing file. For want of descriptors the request itself fails:
// every file would seem to be gone, and a state with clean would remove them.
func (s *Server) Handle(cmd string, load *value.Dict) (value.Value, error) {
	r := request{Server: s, ctx: context.Background(), load: load, shortage: new(error)}
	reply, known := r.answer(cmd)
	if !known {
		return nil, ErrOtherCommand
	}
	return reply, *r.shortage
}

func (r request) answer(cmd string) (value.Value, bool) {
	switch cmd {
	case "_file_envs":
		return r.envs(), true
	case "_file_list":
		return value.FromStrings(r.listing().Files), true
	case "_dir_list":
		return value.FromStrings(r.listing().Dirs), true
	case "_file_list_emptydirs":
		return value.FromStrings(r.listing().EmptyDirs), true
	case "_symlink_list":
		return r.symlinks(), true
	case "_file_hash":
		return r.hash(r.file()), true
	case "_file_hash_and_stat":
		file := r.file()
		return value.NewList(r.hash(file), statValue(file)), true
	case "_file_find":
		return r.describe(), true
	case "_serve_file":
		return r.serve(), true
	}
	return nil, false
}

type request struct {
	*Server
	ctx      context.Context
	load     *value.Dict
	shortage *error
}

func (r request) failed(err error) bool {
	if descriptors.Exhausted(err) {
		*r.shortage = err
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		r.log.Error("a file request failed", "minion", r.load.Str("id"), "error", err)
	}
	return err != nil
}

// env may arrive as a number, from a branch named like one.
func (r request) env() string {
	env, given := r.load.Lookup("saltenv")
	if text, ok := value.AsString(env); ok {
		return text
	} else if !given {
		return "base"
	}
	return value.Text(env)
}

func (r request) backendNames(field string) []string {
	if text := r.load.Str(field); text != "" {
		return strings.Split(text, ",")
	}
	return value.Strings(r.load.Get(field))
}

func (r request) envs() value.Value {
	if !r.load.Bool("sources") {
		return value.FromStrings(r.Envs(r.ctx, r.backendNames("back")...))
	}
	byBackend := value.NewDict()
	for _, b := range r.chosen(r.backendNames("back")) {
		byBackend.Set(b.name(), value.FromStrings(r.Envs(r.ctx, b.name())))
	}
	return byBackend
}

func (r request) listing() Listing {
	listing, err := r.List(r.ctx, r.env(), r.load.Str("prefix"), r.backendNames("fsbackend")...)
	r.failed(err)
	return listing
}

func (r request) symlinks() value.Value {
	links, reply := r.listing().Symlinks, value.NewDict()
	for _, name := range slices.Sorted(maps.Keys(links)) {
		reply.SetStr(name, links[name])
	}
	return reply
}

func (r request) file() *File {
	file, err := r.Find(r.ctx, r.env(), r.load.Str("path"))
	r.failed(err)
	return file
}

func (r request) hash(file *File) value.Value {
	if file != nil {
		if digest, err := r.Hash(file); !r.failed(err) {
			return value.NewDict().SetStr("hash_type", r.sources.HashType).SetStr("hsum", digest)
		}
	}
	return value.Str("")
}

func statValue(file *File) value.Value {
	if file == nil {
		return nil
	}
	stat := value.NewList()
	for _, field := range file.Stat {
		stat.Append(value.Int(field))
	}
	return stat
}

func (r request) describe() value.Value {
	file := r.file()
	if file == nil {
		return value.NewDict().SetStr("path", "").SetStr("rel", "")
	}
	return value.NewDict().SetStr("path", file.Location).SetStr("rel", file.Path).Set("stat", statValue(file)).SetStr("back", file.Backend)
}

func (r request) serve() value.Value {
	if file := r.file(); file != nil {
		if data, err := r.Chunk(file, r.load.Int("loc")); !r.failed(err) {
			return value.NewDict().Set("data", value.Bytes(data)).SetStr("dest", file.Path)
		}
	}
	return value.NewDict().SetStr("data", "").SetStr("dest", "")
}
