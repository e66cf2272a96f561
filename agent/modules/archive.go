package modules

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"brine/agent/fileclient"
	"brine/agent/system/safefile"
	"brine/agent/system/textedit"
	"brine/agent/system/unpack"
	"brine/internal/function"
	"brine/internal/function/arg"
	"brine/internal/function/common"
	"brine/internal/lack"
	"brine/internal/value"
	"brine/internal/web"
)

func (m *Modules) archiveFunctions() []function.Function {
	template, runas := arg.MaybeText("template"), arg.MaybeText("runas")
	compressor := func(program, first string) function.Function {
		return function.Function{
			Name: "archive." + program, Doc: "Runs the system's " + program + " on a file.", Params: function.Params(arg.Text(first), template, runas, arg.TextOr("options", "")),
			Run: func(ctx context.Context, c *function.Call) (value.Value, error) {
				return m.archiveCommand(ctx, c, slices.Concat([]string{program}, strings.Fields(c.Text("options")), []string{c.Text(first)}))
			},
		}
	}
	return []function.Function{compressor("gzip", "sourcefile"), compressor("gunzip", "gzipfile"), {
		Name: "archive.list", Doc: "Lists what a tar or zip archive holds.", Run: m.archiveList,
		Params: function.Params(arg.Text("name"), arg.MaybeText("archive_format"), function.Lacking("options", nil), arg.MaybeInt("strip_components"), arg.Off("clean"), arg.Off("verbose"),
			arg.TextOr("saltenv", "base"), arg.MaybeText("source_hash"), arg.Off("use_etag")),
	}, {
		Name: "archive.unzip", Doc: "Extracts a zip archive, and never outside `dest`.", Run: archiveUnzip,
		Params: function.Params(arg.Text("zip_file"), arg.Text("dest"), arg.Maybe("excludes"), arg.TextOr("options", ""), function.Lacking("template", nil), function.Lacking("runas", nil),
			function.Lacking("trim_output", no), function.Lacking("password", nil), arg.On("extract_perms")),
	}, {
		Name: "archive.tar", Doc: "Runs the system's tar, and returns its lines of output.",
		Params: function.Params(arg.Text("options"), arg.Text("tarfile"), arg.Maybe("sources"), arg.MaybeText("dest"), arg.MaybeText("cwd"), template, runas),
		Run: func(ctx context.Context, c *function.Call) (value.Value, error) {
			words := slices.Concat([]string{"tar"}, strings.Fields(c.Text("options")), []string{c.Text("tarfile")})
			if c.Bool("dest") {
				words = append(words, "-C", c.Text("dest"))
			}
			for _, source := range arg.Commas(c.Value("sources")) {
				matches := common.Glob(source)
				if words = append(words, matches...); len(matches) == 0 {
					words = append(words, source)
				}
			}
			return m.archiveCommand(ctx, c, words)
		},
	}}
}

func (m *Modules) archiveCommand(ctx context.Context, c *function.Call, words []string) (value.Value, error) {
	options := value.NewDict().Set("python_shell", no).Set("redirect_stderr", yes)
	for _, name := range []string{"cwd", "template", "runas"} {
		if c.Declares(name) {
			options.Set(name, c.Value(name))
		}
	}
	outcome, err := value.RequireDict(m.registry.Call(ctx, "cmd.run_all", []value.Value{value.FromStrings(words)}, options))
	c.Retcode = int(outcome.Int("retcode"))
	return value.FromStrings(textedit.SplitLines(outcome.Str("stdout"))), err
}

func (m *Modules) archiveList(ctx context.Context, c *function.Call) (value.Value, error) {
	source := fileclient.Source{URL: c.Text("name"), Saltenv: c.Text("saltenv"), UseETag: c.Bool("use_etag")}
	options, lacking := unpack.ParseOptions(cmp.Or(c.Text("archive_format"), unpack.Guess(source.URL)), "")
	if options.Strip = c.Int("strip_components"); options.Format == "" {
		return nil, errors.New("Unable to guess archive format, please pass an 'archive_format' argument.")
	} else if len(lacking) > 0 {
		return nil, lack.Errorf("brine lacks %s", lacking[0])
	}
	cached, err := m.cpCache(ctx, source, c.Text("source_hash"))
	if cached == "" || err != nil {
		return nil, cmp.Or(err, fmt.Errorf("Failed to cache %s", web.Redact(source.URL)))
	}
	l, err := unpack.List(ctx, cached, options)
	if c.Bool("clean") {
		_ = os.Remove(m.files.Cached(source.URL, source.Saltenv))
	}
	if !c.Bool("verbose") {
		return value.FromStrings(slices.Sorted(slices.Values(slices.Concat(l.Dirs, l.Files, l.Links)))), err
	}
	return value.NewDict().Set("dirs", value.FromStrings(l.Dirs)).Set("files", value.FromStrings(l.Files)).Set("links", value.FromStrings(l.Links)).
		Set("top_level_dirs", value.FromStrings(l.TopDirs)).Set("top_level_files", value.FromStrings(l.TopFiles)).Set("top_level_links", value.FromStrings(l.TopLinks)), err
}

func archiveUnzip(ctx context.Context, c *function.Call) (value.Value, error) {
	options, lacking := unpack.ParseOptions("zip", c.Text("options"))
	if len(lacking) > 0 {
		return nil, lack.Errorf("brine lacks %s", lacking[0])
	}
	options.Exclude, options.DefaultModes = arg.Commas(c.Value("excludes")), !c.Bool("extract_perms")
	if _, err := unpack.List(ctx, c.Text("zip_file"), options); err != nil {
		return nil, fmt.Errorf("Exception encountered unpacking zipfile: %w", err)
	}
	if err := safefile.MakeDirs(c.Text("dest"), safefile.Defaults(ctx)); err != nil {
		return nil, err
	}
	names, err := unpack.Extract(ctx, c.Text("zip_file"), c.Text("dest"), options)
	return value.FromStrings(names), err
}
