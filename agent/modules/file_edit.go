package modules

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"brine/agent/fileclient"
	"brine/agent/system/safefile"
	"brine/agent/system/textedit"
	"brine/internal/function"
	"brine/internal/function/arg"
	"brine/internal/function/common"
	"brine/internal/platform"
	"brine/internal/value"
)

func (m *Modules) fileEditFunctions() []function.Function {
	commenting := function.Params(arg.Text("regex"), arg.TextOr("char", "#"))
	return []function.Function{
		fileFunction("replace", "Replaces what a regular expression matches, and returns the diff.", "path", fileReplace, append(textedit.ReplaceParams(),
			arg.Off("dry_run"), arg.Off("search_only"), arg.On("show_changes"), arg.Off("ignore_if_missing"), arg.On("preserve_inode"), arg.Off("backslash_literal"), arg.MaybeText("encoding"))...),
		fileFunction("line", "Inserts, replaces or deletes a line, and returns the diff.", "path", m.fileLine, textedit.LineParams()...),
		fileFunction("blockreplace", "Replaces the text between two markers, and returns the diff.", "path", func(_ context.Context, c *function.Call, path string) (value.Value, error) {
			file := textedit.File{Path: path, Backup: textedit.BackupSuffix(c), DryRun: c.Bool("dry_run")}
			return fileEdited(c, file, textedit.BlockOf(c, c.Text("content")).Apply)
		}, append(textedit.MarkerParams(), arg.TextOr("content", ""), arg.Off("append_if_not_found"), arg.Off("prepend_if_not_found"), textedit.BackupParam(),
			arg.Off("dry_run"), arg.On("show_changes"), arg.Off("append_newline"), arg.MaybeText("insert_before_match"), arg.MaybeText("insert_after_match"))...),
		fileFunction("comment", "Comments out the lines that match.", "path", fileComment(false), commenting[0], commenting[1], textedit.BackupParam()),
		fileFunction("uncomment", "Uncomments the lines that match.", "path", fileComment(true), commenting[0], commenting[1], textedit.BackupParam()),
		fileFunction("comment_line", "As file.comment, or without `cmnt` as file.uncomment.", "path", func(ctx context.Context, c *function.Call, path string) (value.Value, error) {
			return fileComment(!c.Bool("cmnt"))(ctx, c, path)
		}, commenting[0], commenting[1], arg.On("cmnt"), textedit.BackupParam()),
		fileLines("write", "Replaces a file's content with some lines.", "Wrote", nil),
		fileLines("append", "Adds lines to the end of a file.", "Wrote", func(old, lines string) string { return textedit.Terminated(old) + platform.This.Lines(lines) }),
		fileLines("prepend", "Adds lines to the start of a file.", "Prepended", func(old, lines string) string { return lines + old }),
		{
			Name: "hashutil.base64_decodefile", Doc: "Decodes base64 into a file.", Params: function.Params(arg.Text("instr"), arg.Text("outfile")),
			Run: func(ctx context.Context, c *function.Call) (value.Value, error) {
				content, err := common.DecodeBase64(c.Text("instr"))
				if err != nil {
					return nil, err
				}
				return yes, safefile.Replace(c.Text("outfile"), content, safefile.Defaults(ctx))
			},
		},
	}
}

func fileEdited(c *function.Call, file textedit.File, change func(string) (string, error)) (value.Value, error) {
	before, after, err := file.Edit(change)
	if !c.Bool("show_changes") {
		return value.Bool(before != after), err
	}
	return value.Str(textedit.Diff(before, after)), err
}

func fileReplace(_ context.Context, c *function.Call, path string) (value.Value, error) {
	if _, err := os.Stat(path); err != nil && c.Bool("ignore_if_missing") {
		return no, nil
	}
	replacement, err := textedit.ReplacementOf(c)
	if err != nil {
		return nil, err
	}
	file := textedit.File{Path: path, Backup: textedit.BackupSuffix(c), Encoding: c.Text("encoding"), DryRun: c.Bool("dry_run")}
	if !c.Bool("search_only") {
		return fileEdited(c, file, replacement.Apply)
	}
	found := false
	_, _, err = file.Edit(func(text string) (_ string, err error) {
		found, err = replacement.Finds(replacement.Pattern, text)
		return text, err
	})
	return value.Bool(found), err
}

func (m *Modules) fileLine(_ context.Context, c *function.Call, path string) (value.Value, error) {
	if _, err := os.Stat(path); err != nil && c.Bool("quiet") {
		return no, nil
	}
	diff, err := textedit.EditLine(c, path, m.host.Opts().Bool("test"), time.Now())
	if diff == "" || !c.Bool("show_changes") {
		return value.Bool(diff != ""), err
	}
	return value.Str(diff), err
}

func fileComment(uncomment bool) fileWork {
	return func(_ context.Context, c *function.Call, path string) (value.Value, error) {
		var before, after []string
		_, _, err := textedit.File{Path: path, Backup: textedit.BackupSuffix(c)}.Edit(func(text string) (changed string, err error) {
			changed, before, after, err = textedit.Commenting{Regex: c.Text("regex"), Char: c.Text("char"), Uncomment: uncomment}.Apply(text)
			return changed, err
		})
		if before == nil {
			return no, err
		}
		return value.Str(strings.Join(textedit.Unified(before, after, "", ""), "")), err
	}
}

// fileLines declares a function that writes its arguments as lines, and with combine keeps the old content.
func fileLines(name, doc, verb string, combine func(old, lines string) string) function.Function {
	return fileFunction(name, doc, "path", func(ctx context.Context, c *function.Call, path string) (value.Value, error) {
		lines, content := value.Strings(value.Tuple(c.Rest)), ""
		if c.Given("args") {
			lines = arg.Texts(c.Value("args"))
		}
		if len(lines) > 0 {
			content = strings.Join(lines, "\n") + "\n"
		}
		if combine != nil {
			old, err := safefile.Read(path)
			if err != nil && (name == "append" || !errors.Is(err, fs.ErrNotExist)) {
				return nil, err
			}
			content = combine(string(old), content)
		}
		return value.Str(fmt.Sprintf(`%s %d lines to "%s"`, verb, len(lines), path)), safefile.Replace(path, []byte(content), safefile.Defaults(ctx))
	}, function.Rest("lines"), arg.Maybe("args"))
}

func fileSumValue(sum fileclient.Sum) value.Value {
	return value.NewDict().SetStr("hsum", sum.Hex).SetStr("hash_type", sum.Type)
}

func (m *Modules) fileSourceFunctions() []function.Function {
	saltenv := arg.TextOr("saltenv", "base")
	return []function.Function{
		fileFunction("check_hash", "Reports whether a file has a checksum, given with or without its type.", "path", func(_ context.Context, c *function.Call, path string) (value.Value, error) {
			wanted, err := fileclient.ParseSum(strings.Replace(c.Text("file_hash"), ":", "=", 1))
			if err != nil {
				return nil, err
			}
			actual, err := fileclient.SumFile(path, wanted.Type)
			return value.Bool(actual == wanted), err
		}, arg.Text("file_hash")), {
			Name: "file.get_source_sum", Doc: "Returns the checksum that a `source_hash` gives a source.",
			Params: function.Params(arg.TextOr("file_name", ""), arg.TextOr("source", ""), arg.MaybeText("source_hash"), arg.MaybeText("source_hash_name"), saltenv,
				arg.On("verify_ssl"), function.Lacking("source_hash_sig", nil)),
			Run: func(ctx context.Context, c *function.Call) (value.Value, error) {
				sum, err := m.files.SourceSum(ctx, fileclient.SumQuery{
					Hash: c.Text("source_hash"), HashName: c.Text("source_hash_name"), Destination: c.Text("file_name"), Source: c.Text("source"),
					Saltenv: c.Text("saltenv"), Insecure: !c.Bool("verify_ssl"),
				})
				return fileSumValue(sum), err
			},
		}, {
			Name: "file.source_list", Doc: "Returns the first of some sources that exists, and its hash.", Params: function.Params(arg.Any("source"), arg.Any("source_hash"), arg.Text("saltenv")),
			Run: func(ctx context.Context, c *function.Call) (value.Value, error) {
				chosen, err := m.files.Choose(ctx, c.Value("source"), c.Text("source_hash"), c.Text("saltenv"))
				return value.Tuple{value.Str(chosen.URL), value.Str(chosen.Hash)}, err
			},
		}, {
			Name: "file.get_diff", Doc: "Returns the unified diff of two files or sources.", Run: m.fileDiff,
			Params: function.Params(arg.Text("file1"), arg.Text("file2"), saltenv, arg.On("show_filenames"), arg.On("show_changes"), function.Lacking("template", no),
				arg.MaybeText("source_hash_file1"), arg.MaybeText("source_hash_file2")),
		}, {
			Name: "file.apply_template_on_contents", Doc: "Renders text as a template.",
			Params: function.Params(arg.Text("contents"), arg.Text("template"), arg.Any("context"), arg.Any("defaults"), arg.Text("saltenv")),
			Run: func(ctx context.Context, c *function.Call) (value.Value, error) {
				text, err := m.cpRender(ctx, c, "<contents>", []byte(c.Text("contents")), c.Dict("defaults").Copy().Update(c.Dict("context")))
				return value.Str(text), err
			},
		},
	}
}

func (m *Modules) fileDiff(ctx context.Context, c *function.Call) (value.Value, error) {
	var contents [2][]byte
	var names [2]string
	for i, name := range []string{"file1", "file2"} {
		path, err := m.cpCache(ctx, fileclient.Source{URL: c.Text(name), Saltenv: c.Text("saltenv")}, c.Text("source_hash_"+name))
		if err == nil {
			contents[i], err = safefile.Read(cmp.Or(path, c.Text(name)))
		}
		if err != nil {
			return nil, err
		}
		if c.Bool("show_filenames") {
			names[i] = path
		}
	}
	switch {
	case slices.Equal(contents[0], contents[1]):
		return value.Str(""), nil
	case !c.Bool("show_changes"):
		return value.Str("<show_changes=False>"), nil
	}
	return value.Str(textedit.Compare(contents[0], contents[1], names[0], names[1])), nil
}
