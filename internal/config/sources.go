package config

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"brine/internal/pyre"
	"brine/internal/target"
	"brine/internal/value"
)

// AnyEnv, as the name of an environment or a branch, stands for the one that is asked for.
const AnyEnv = "__env__"

// Sources says where files and pillar come from, on a master or for salt-call --local.
type Sources struct {
	successor successor[Sources]

	CacheDir   string
	HashType   string
	Nodegroups *value.Dict
	Opts       *value.Dict // the same as Common.Opts

	Backends       []string // "roots" and "gitfs", in order of precedence
	FileRoots      Roots
	GitFS          []GitRemote
	ignoreGlobs    []string
	ignoreRegexes  []*pyre.Regexp
	FollowSymlinks bool
	IgnoreSymlinks bool
	FileBufferSize int

	PillarRoots          Roots
	ExtPillar            []ExtPillar
	ExtPillarFirst       bool
	GitPillarIncludes    bool
	Saltenv, Pillarenv   string
	PillarenvFromSaltenv bool
	EnvOrder             []string
	TopFile              string
	MergeStrategy        string
	MergeLists           bool
	IncludesOverrideSLS  bool
	SafeRenderError      bool
	PillarOpts           bool
	DecryptPaths         [][]string // the keys under which decrypt_pillar applies gpg
}

// Ignores reports whether file_ignore_glob or file_ignore_regex hides a path.
func (s *Sources) Ignores(path string) bool {
	return slices.ContainsFunc(s.ignoreGlobs, func(glob string) bool { return target.Glob(glob, path) }) ||
		slices.ContainsFunc(s.ignoreRegexes, func(re *pyre.Regexp) bool {
			match, err := re.Search(path)
			return match != nil || err != nil
		})
}

// Root is the folders of one environment, in order of precedence.
type Root struct {
	Env  string
	Dirs []string
}

// Roots is file_roots or pillar_roots, in the order written.
type Roots []Root

// Dirs returns the folders of env, or else those of __env__ with its name filled in.
func (roots Roots) Dirs(env string) (dirs []string, found bool) {
	if i := slices.IndexFunc(roots, func(root Root) bool { return root.Env == env }); i >= 0 && env != AnyEnv {
		return roots[i].Dirs, true
	}
	i := slices.IndexFunc(roots, func(root Root) bool { return root.Env == AnyEnv })
	// A minion chooses the name, so it must not lead out of the folder.
	if i < 0 || !filepath.IsLocal(env) || strings.Contains(env, "..") || filepath.Clean(env) == "." {
		return nil, false
	}
	for _, dir := range roots[i].Dirs {
		dirs = append(dirs, strings.ReplaceAll(dir, AnyEnv, env))
	}
	return dirs, true
}

// ExtPillar is one entry of ext_pillar. Kind says which other field is set; a kind that brine lacks sets none.
type ExtPillar struct {
	Kind     string
	Git      []GitRemote // git
	Command  string      // cmd_yaml, cmd_json
	FileTree FileTree    // file_tree
}

// FileTree holds the arguments of the file_tree ext_pillar.
type FileTree struct {
	RootDir        string
	FollowDirLinks bool
	KeepNewline    []string // globs of the files whose last newline stays
	Template       bool
	Renderer       string
}

func (r *reader) sources(c Common) Sources {
	s := Sources{
		successor:            newSuccessor[Sources](),
		CacheDir:             c.CacheDir,
		HashType:             c.HashType,
		Nodegroups:           c.Nodegroups,
		Opts:                 c.Opts,
		Backends:             r.backends(),
		FileRoots:            r.roots("file_roots"),
		ignoreGlobs:          r.texts("file_ignore_glob"),
		ignoreRegexes:        r.ignoreRegexes(),
		FollowSymlinks:       r.flag("fileserver_followsymlinks"),
		IgnoreSymlinks:       r.flag("fileserver_ignoresymlinks"),
		FileBufferSize:       r.integer("file_buffer_size", 1, 16<<20),
		PillarRoots:          r.roots("pillar_roots"),
		ExtPillar:            r.extPillars(),
		ExtPillarFirst:       r.flag("ext_pillar_first"),
		GitPillarIncludes:    r.flag("git_pillar_includes"),
		Saltenv:              r.saltenv(),
		Pillarenv:            r.text("pillarenv"),
		PillarenvFromSaltenv: r.flag("pillarenv_from_saltenv"),
		EnvOrder:             r.texts("env_order"),
		TopFile:              strings.TrimLeft(strings.TrimPrefix(r.text("state_top"), "salt://"), "/"),
		MergeStrategy:        r.choice("pillar_source_merging_strategy", "smart", "recurse", "overwrite", "aggregate", "list", "none"),
		MergeLists:           r.flag("pillar_merge_lists"),
		IncludesOverrideSLS:  r.flag("pillar_includes_override_sls"),
		SafeRenderError:      r.get("pillar_safe_render_error") == nil || r.flag("pillar_safe_render_error"),
		PillarOpts:           r.flag("pillar_opts"),
		DecryptPaths:         r.decryptPaths(),
	}
	s.GitFS = r.gitfs(slices.Contains(s.Backends, "gitfs"))
	return s
}

func (r *reader) decryptPaths() [][]string {
	const key = "decrypt_pillar"
	delimiter := cmp.Or(r.text("decrypt_pillar_delimiter"), ":")
	var paths [][]string
	for _, entry := range r.pairs(key, r.get(key)) {
		if renderer := cmp.Or(r.asText(key, entry.value), r.opts.Str("decrypt_pillar_default")); renderer != "gpg" {
			r.noticeLack(key, "'%s' stays encrypted: brine decrypts with gpg, but not with '%s'", entry.name, renderer)
			continue
		}
		paths = append(paths, strings.Split(entry.name, delimiter))
	}
	return paths
}

// saltenv falls back on the setting's old name.
func (r *reader) saltenv() string {
	if old := r.get("environment"); r.get("saltenv") == nil {
		r.opts.Set("saltenv", old)
	}
	return r.text("saltenv")
}

func (r *reader) backends() []string {
	var backends []string
	for _, name := range r.texts("fileserver_backend") {
		switch name {
		case "roots":
			backends = append(backends, name)
		case "git", "gitfs":
			backends = append(backends, "gitfs")
		default:
			r.noticeLack("fileserver_backend", "brine has the backends roots and gitfs, but not '%s'", name)
		}
	}
	return backends
}

func (r *reader) roots(key string) Roots {
	var roots Roots
	expanded := value.NewDict()
	for env, dirs := range r.dict(key).All() {
		root := Root{Env: value.Text(env)}
		if _, isText := dirs.(value.Str); isText {
			r.expected(key+":"+root.Env, "a list of folders, each after a dash", dirs)
		}
		for _, dir := range r.asTexts(key+":"+root.Env, dirs) {
			dir, _ = filepath.Abs(dir)
			if strings.ContainsAny(dir, "*?[") {
				root.Dirs = append(root.Dirs, expandGlob(dir)...)
			} else {
				root.Dirs = append(root.Dirs, dir)
			}
		}
		roots = append(roots, root)
		expanded.Set(root.Env, value.FromStrings(root.Dirs))
	}
	r.opts.Set(key, expanded)
	return roots
}

func (r *reader) ignoreRegexes() []*pyre.Regexp {
	var compiled []*pyre.Regexp
	for _, pattern := range r.texts("file_ignore_regex") {
		if re, err := pyre.Compile(pattern, 0); err != nil {
			r.invalid("file_ignore_regex", "%v", err)
		} else {
			compiled = append(compiled, re)
		}
	}
	return compiled
}

func (r *reader) extPillars() []ExtPillar {
	const key = "ext_pillar"
	gitDefaults := r.gitDefaults("git_pillar", gitPillarShared)
	var all []ExtPillar
	for _, entry := range r.pairs(key, r.get(key)) {
		ext := ExtPillar{Kind: entry.name}
		switch ext.Kind {
		case "git":
			ext.Git = r.gitPillar(gitDefaults, entry.value)
		case "cmd_yaml", "cmd_json":
			ext.Command = r.extCommand(entry)
		case "file_tree":
			ext.FileTree = r.fileTree(entry.value)
		default:
			r.noticeLack(key, "brine has git, cmd_yaml, cmd_json and file_tree, but not '%s'; every pillar will carry an error", ext.Kind)
		}
		all = append(all, ext)
	}
	return all
}

func (r *reader) extCommand(entry pair) string {
	if arguments, ok := entry.value.(*value.Dict); ok {
		entry.value = arguments.Get("command")
	}
	commands := r.asTexts("ext_pillar", entry.value)
	if len(commands) != 1 {
		r.invalid("ext_pillar", "%s takes one command", entry.name)
		return ""
	}
	return commands[0]
}

func (r *reader) fileTree(arguments value.Value) FileTree {
	const key = "ext_pillar"
	if dir, ok := arguments.(value.Str); ok {
		return FileTree{RootDir: string(dir)}
	}
	var tree FileTree
	for _, argument := range r.pairs(key, arguments) {
		switch v := argument.value; argument.name {
		case "root_dir":
			tree.RootDir = r.asText(key, v)
		case "follow_dir_links":
			tree.FollowDirLinks = r.asFlag(key, v)
		case "keep_newline":
			if tree.KeepNewline = r.asTexts(key, v); v == value.Bool(true) {
				tree.KeepNewline = []string{"*"}
			}
		case "template":
			tree.Template = r.asFlag(key, v)
		case "render_default":
			tree.Renderer = r.asText(key, v)
		case "debug":
		default:
			r.refuseLack(key, "brine's file_tree has no argument '%s'", argument.name)
		}
	}
	if tree.RootDir == "" {
		r.invalid(key, "file_tree needs a root_dir")
	}
	return tree
}
