package modules

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"brine/agent/system/gitcli"
	"brine/agent/system/program"
	"brine/internal/function"
	"brine/internal/function/arg"
	"brine/internal/value"
)

type gitAction func(context.Context, *gitcli.Repo, *function.Call) (value.Value, error)

// gitFunction declares a function on the repository at cwd. Those who run it come by name.
func (m *Modules) gitFunction(name, doc string, act gitAction, params ...function.Param) function.Function {
	params = slices.Concat(params, function.Params(function.ByName(), arg.Off("ignore_retcode")), gitcli.UserParams())
	return declared("git."+name, doc, func(ctx context.Context, c *function.Call) (value.Value, error) {
		var dir, address string
		if global := c.Declares("global") && c.Bool("global"); c.Declares("cwd") && !global {
			if dir = c.Text("cwd"); !filepath.IsAbs(dir) {
				return nil, function.Errorf(function.Invalid, "'cwd' must be an absolute path")
			}
		}
		repo, err := gitcli.Open(ctx, dir, c.Text("user"))
		if err != nil {
			return nil, err
		}
		defer repo.Close()
		if c.Declares("url") {
			address = c.Text("url")
		}
		if c.Declares("identity") {
			if err := repo.Authorize(ctx, c, address, m.files, c.Text("saltenv")); err != nil {
				return nil, err
			}
		}
		return act(ctx, repo, c)
	}, params...)
}

// gitWords reads opts, which are options on purpose.
func gitWords(c *function.Call) ([]string, error) {
	if _, isList := value.AsItems(c.Value("opts")); isList {
		return value.Strings(c.Value("opts")), nil
	}
	text := arg.Word(c.Value("opts"))
	if strings.ContainsAny(text, `'"\`) {
		return nil, errors.New("give opts that need quotes as a list")
	}
	return strings.Fields(text), nil
}

// gitPlain runs words, then opts and rev where the function has them, and returns what git prints.
func gitPlain(words ...string) gitAction {
	return func(ctx context.Context, repo *gitcli.Repo, c *function.Call) (value.Value, error) {
		args := slices.Clone(words)
		if c.Declares("opts") {
			options, err := gitWords(c)
			if err != nil {
				return nil, err
			}
			args = append(args, options...)
		}
		for _, flag := range []string{"force", "short"} {
			if c.Declares(flag) && c.Bool(flag) {
				args = append(args, "--"+flag)
			}
		}
		if c.Declares("rev") && c.Bool("rev") {
			if err := program.Operands("revision", c.Text("rev")); err != nil {
				return nil, err
			}
			args = append(args, c.Text("rev"))
		}
		text, err := repo.Reach(ctx, args...)
		return value.FromRaw(text), err
	}
}

func (m *Modules) gitFunctions() []function.Function {
	cwd, opts, head, rev := arg.Text("cwd"), arg.Maybe("opts"), arg.TextOr("rev", "HEAD"), arg.MaybeText("rev")
	gitOpts, key, maybeCwd, global := function.Lacking("git_opts", value.Str("")), arg.Text("key"), arg.MaybeText("cwd"), arg.Off("global")
	online := func(params ...function.Param) []function.Param {
		return slices.Concat(params, function.Params(function.ByName(), arg.TextOr("saltenv", "base")), gitcli.AccessParams())
	}
	refs := func(kind string) gitAction {
		return func(ctx context.Context, repo *gitcli.Repo, _ *function.Call) (value.Value, error) {
			names, err := repo.Refs(ctx, kind)
			return value.FromStrings(names), err
		}
	}
	return []function.Function{
		m.gitFunction("revision", "Returns a revision's id.", gitPlain("rev-parse"), cwd, head, arg.Off("short")),
		m.gitFunction("rev_parse", "Runs git rev-parse.", gitPlain("rev-parse"), cwd, rev, opts, gitOpts),
		m.gitFunction("describe", "Describes a revision by the nearest tag.", gitPlain("describe", "--always"), cwd, head),
		m.gitFunction("current_branch", "Names the branch that is checked out.", gitPlain("rev-parse", "--abbrev-ref", "HEAD"), cwd),
		m.gitFunction("checkout", "Runs git checkout.", gitPlain("checkout"), cwd, rev, arg.Off("force"), opts, gitOpts),
		m.gitFunction("reset", "Runs git reset.", gitPlain("reset"), cwd, opts, gitOpts),
		m.gitFunction("pull", "Runs git pull.", gitPlain("pull"), online(cwd, opts, gitOpts)...),
		m.gitFunction("list_branches", "Names the local branches.", refs("heads"), cwd, function.Lacking("remote", no)),
		m.gitFunction("list_tags", "Names the tags.", refs("tags"), cwd),
		m.gitFunction("status", "Lists the changed files, by kind.", gitStatus, cwd),
		m.gitFunction("version", "Returns git's version.", func(ctx context.Context, repo *gitcli.Repo, _ *function.Call) (value.Value, error) {
			text, err := repo.Git(ctx, "--version")
			return value.Str(strings.TrimPrefix(text, "git version ")), err
		}, function.Lacking("versioninfo", no)),
		m.gitFunction("clone", "Clones a repository into `cwd`, or `name` below it.", func(ctx context.Context, repo *gitcli.Repo, c *function.Call) (value.Value, error) {
			options, err := gitWords(c)
			if err != nil {
				return nil, err
			}
			repo.Dir = filepath.Join(repo.Dir, c.Text("name"))
			return yes, repo.Clone(ctx, c.Text("url"), options...)
		}, online(cwd, arg.Text("url"), arg.MaybeText("name"), opts, gitOpts)...),
		m.gitFunction("init", "Makes a repository.", func(ctx context.Context, repo *gitcli.Repo, c *function.Call) (value.Value, error) {
			text, err := repo.Init(ctx, gitcli.InitOptions(c)...)
			return value.FromRaw(text), err
		}, cwd, arg.Off("bare"), arg.MaybeText("template"), arg.MaybeText("separate_git_dir"), arg.Maybe("shared"), function.Lacking("opts", value.Str("")), gitOpts),
		m.gitFunction("remote_refs", "Returns the refs at an address.", gitRemoteRefs, online(arg.Text("url"), arg.Off("heads"), arg.Off("tags"), function.Lacking("filter", nil))...),
		m.gitFunction("config_get", "Returns a key's last value, or with `all` each.", gitConfigGet, key, maybeCwd, function.ByName(), global, arg.Off("all")),
		m.gitFunction("config_set", "Sets a key, and returns its values.", gitConfigSet, key, arg.MaybeText("value"), arg.Maybe("multivar"), maybeCwd, function.ByName(), global, arg.Off("add")),
	}
}

func gitStatus(ctx context.Context, repo *gitcli.Repo, _ *function.Call) (value.Value, error) {
	text, err := repo.Git(ctx, "status", "-z", "--porcelain", "--no-renames")
	kinds, files := map[string]string{"M": "modified", "A": "new", "D": "deleted", "??": "untracked"}, value.NewDict()
	for entry := range strings.SplitSeq(text, "\x00") {
		if len(entry) > 3 {
			kind := strings.TrimSpace(entry[:2])
			kind = cmp.Or(kinds[kind], kind)
			files.Set(kind, value.NewList(append(files.Items(kind), value.FromRaw(entry[3:]))...))
		}
	}
	return files, err
}

func gitRemoteRefs(ctx context.Context, repo *gitcli.Repo, c *function.Call) (value.Value, error) {
	var options []string
	for _, kind := range []string{"heads", "tags"} {
		if c.Bool(kind) {
			options = append(options, "--"+kind)
		}
	}
	return repo.RemoteRefs(ctx, c.Text("url"), options...)
}

func gitConfigGet(ctx context.Context, repo *gitcli.Repo, c *function.Call) (value.Value, error) {
	values, err := repo.Config(ctx, c.Text("key"))
	if values == nil {
		return nil, err
	}
	if c.Declares("all") && !c.Bool("all") {
		return value.FromRaw(values[len(values)-1]), nil
	}
	return value.FromStrings(values), nil
}

func gitConfigSet(ctx context.Context, repo *gitcli.Repo, c *function.Call) (value.Value, error) {
	values, err := gitcli.ConfigValues(c)
	if err == nil {
		err = repo.SetConfig(ctx, c.Text("key"), values, c.Bool("add"))
	}
	if err != nil {
		return nil, err
	}
	return gitConfigGet(ctx, repo, c)
}
