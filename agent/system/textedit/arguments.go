package textedit

import (
	"errors"
	"strings"
	"time"

	"brine/internal/function"
	"brine/internal/function/arg"
	"brine/internal/function/common"
	"brine/internal/pyre"
	"brine/internal/value"
)

// The states and the functions of the same names take these arguments alike.

// BackupParam is the suffix of a copy to keep, or False.
func BackupParam() function.Param {
	return function.Optional("backup", function.Any, value.Str(".bak"))
}

// BackupSuffix reads BackupParam.
func BackupSuffix(c *function.Call) string {
	if !c.Bool("backup") {
		return ""
	}
	return value.Text(c.Value("backup"))
}

// ReplaceParams are those of file.replace from pattern to backup.
func ReplaceParams() []function.Param {
	return function.Params(function.Required("pattern", function.Text), function.Required("repl", function.Any),
		function.Optional("count", function.Int, value.Int(0)), function.Optional("flags", function.Any, value.Int(pyre.Multiline)),
		function.Optional("bufsize", function.Any, value.Int(1)), arg.Off("append_if_not_found"), arg.Off("prepend_if_not_found"),
		arg.MaybeText("not_found_content"), BackupParam())
}

// ReplacementOf reads ReplaceParams, backslash_literal and encoding.
func ReplacementOf(c *function.Call) (Replacement, error) {
	flags, err := common.RegexFlags(c.Value("flags"))
	r := Replacement{
		Pattern: c.Text("pattern"), Repl: value.Text(c.Value("repl")), Flags: flags, Count: c.Int("count"), Literal: c.Bool("backslash_literal"),
		Append: c.Bool("append_if_not_found"), Prepend: c.Bool("prepend_if_not_found"), Unicode: c.Bool("encoding"),
	}
	if c.Value("not_found_content") != nil {
		r.Missing = new(c.Text("not_found_content"))
	}
	return r, err
}

// LineParams are those of file.line from content to indent.
func LineParams() []function.Param {
	return function.Params(arg.MaybeText("content"), arg.MaybeText("match"), arg.MaybeText("mode"), arg.MaybeText("location"), arg.MaybeText("before"), arg.MaybeText("after"),
		arg.On("show_changes"), arg.Off("backup"), arg.Off("quiet"), arg.On("indent"))
}

// EditLine does what LineParams ask to the file at path, and returns the diff.
func EditLine(c *function.Call, path string, dryRun bool, now time.Time) (string, error) {
	line := Line{
		Mode: strings.ToLower(c.Text("mode")), Location: c.Text("location"), Content: c.Text("content"),
		Match: c.Text("match"), Before: c.Text("before"), After: c.Text("after"), Indent: c.Bool("indent"),
	}
	if line.Mode == "" {
		return "", errors.New("Mode was not defined. How to process the file?")
	}
	if line.Mode != "delete" && c.Value("content") == nil {
		return "", errors.New("Content can only be empty if mode is ['delete']")
	}
	file := File{Path: path, DryRun: dryRun}
	if c.Bool("backup") {
		file.Backup = now.Format(".2006-01-02-15-04-05")
	}
	before, after, err := file.Edit(line.Apply)
	return Diff(before, after), err
}

// MarkerParams are marker_start and marker_end.
func MarkerParams() []function.Param {
	return function.Params(function.Optional("marker_start", function.Text, value.Str("#-- start managed zone --")),
		function.Optional("marker_end", function.Text, value.Str("#-- end managed zone --")))
}

// BlockOf reads the arguments of file.blockreplace, apart from its content.
func BlockOf(c *function.Call, content string) Block {
	return Block{
		Start: c.Text("marker_start"), End: c.Text("marker_end"), Content: content,
		EndOnOwnLine: c.Bool("append_newline") || c.Value("append_newline") == nil && !strings.HasSuffix(content, "\n"),
		Append:       c.Bool("append_if_not_found"), Prepend: c.Bool("prepend_if_not_found"),
		BeforeMatch: c.Text("insert_before_match"), AfterMatch: c.Text("insert_after_match"),
	}
}
