package file

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"brine/agent/fileclient"
	"brine/agent/state/step"
	"brine/agent/system/safefile"
	"brine/agent/system/unpack"
	"brine/internal/function"
	"brine/internal/function/arg"
	"brine/internal/function/common"
	"brine/internal/value"
	"brine/internal/web"
)

func archiveState() step.Function {
	return step.Function{
		Name: "archive.extracted", Doc: "Extracts a tar or zip archive into a folder, if any of its files is missing there.", Apply: extracted,
		Params: function.Params(arg.Text("name"), arg.Any("source"), arg.MaybeText("source_hash"), arg.MaybeText("source_hash_name"), arg.Off("source_hash_update"),
			arg.Off("skip_files_list_verify"), arg.Off("skip_verify"), arg.MaybeText("options"), arg.MaybeText("list_options"), arg.Off("force"), arg.Off("overwrite"),
			arg.Off("clean"), arg.Off("clean_parent"), arg.Maybe("user"), arg.Maybe("group"), arg.MaybeText("if_missing"), function.Optional("trim_output", function.Any, value.Bool(false)),
			arg.Maybe("use_cmd_unzip"), arg.On("extract_perms"), arg.On("enforce_toplevel"), arg.MaybeText("enforce_ownership_on"), arg.MaybeText("archive_format"),
			arg.Off("use_etag"), arg.On("keep_source"), arg.On("keep"),
			function.Lacking("password", nil), function.Lacking("signature", nil), function.Lacking("source_hash_sig", nil), others()),
		Lacks: func(_ context.Context, s *step.Step) []string {
			format := cmp.Or(strings.ToLower(s.Text("archive_format")), unpack.Guess(append(texts(s.Value("source")), "")[0]))
			_, lacking := unpack.ParseOptions(format, s.Text("options"))
			return append(lacking, fileclient.Lacks(s.Value("source"))...)
		},
	}
}

// extraction is one archive.extracted.
type extraction struct {
	step *step.Step
	// dir ends in a separator.
	dir     string
	owner   access
	source  fileclient.Source
	shown   string
	options unpack.Options
	// archive is the file on this machine.
	archive  string
	contents unpack.Listing
	changes  *value.Dict
}

func checkArchiveArguments(s *step.Step) error {
	name, owned := s.Name(), s.Text("enforce_ownership_on")
	switch {
	case s.Bool("skip_files_list_verify") && s.Bool("skip_verify"):
		return errors.New(`Only one of "skip_files_list_verify" and "skip_verify" can be set to True`)
	case !filepath.IsAbs(name):
		return fmt.Errorf("%s is not an absolute path", name)
	case isFile(filepath.Clean(name)):
		return fmt.Errorf("%s exists and is not a directory", filepath.Clean(name))
	case s.Bool("if_missing") && !filepath.IsAbs(s.Text("if_missing")):
		return errors.New("Value for 'if_missing' is not an absolute path")
	case owned != "" && !filepath.IsAbs(owned):
		return errors.New("Value for 'enforce_ownership_on' is not an absolute path")
	case owned != "" && !safefile.Contains(name, owned):
		return fmt.Errorf("Value for 'enforce_ownership_on' must be within %s/", filepath.Clean(name))
	case s.Bool("clean") && s.Bool("clean_parent"):
		return errors.New("Only one of 'clean' and 'clean_parent' can be set to True")
	}
	return nil
}

func extracted(ctx context.Context, s *step.Step) (step.Result, error) {
	if err := checkArchiveArguments(s); err != nil {
		return step.Result{}, err
	}
	if s.Bool("if_missing") && exists(s.Text("if_missing")) {
		return unchanged("Path %s exists", s.Text("if_missing"))
	}
	const separator = string(filepath.Separator)
	e := &extraction{step: s, dir: strings.TrimRight(s.Name(), separator) + separator, owner: askedOwner(ctx, s), changes: value.NewDict()}
	if err := e.owner.mustExist(s); err != nil {
		return step.Result{}, err
	}
	if err := e.chooseSource(ctx); err != nil {
		return step.Result{}, err
	}
	if s.Bool("skip_files_list_verify") && e.source.Sum.Hex != "" && strings.Contains(e.recordedSums(), e.source.Sum.Hex) {
		return unchanged("Archive %s existing source sum is the same as the expected one and skip_files_list_verify argument was set to True. Extraction is not needed", e.shown)
	}
	if _, isLocal := fileclient.LocalPath(e.source.URL); !isLocal && s.Test {
		return e.planRemote(ctx)
	}
	result, err := e.run(ctx)
	if keep := s.Bool("keep_source") && (s.Given("keep_source") || s.Bool("keep")); !keep && !s.Test {
		_ = os.Remove(s.Files.Cached(e.source.URL, e.source.Saltenv))
	}
	if err != nil {
		return step.Result{Comment: err.Error(), Changes: e.changes}, nil
	}
	return result, nil
}

func (e *extraction) chooseSource(ctx context.Context) error {
	s := e.step
	chosen, err := s.Files.Choose(ctx, s.Value("source"), sourceHash(s), s.Saltenv())
	if err != nil {
		return err
	}
	if path, isLocal := fileclient.LocalPath(chosen.URL); isLocal {
		if chosen.URL = common.ExpandUser(path); !isFile(chosen.URL) {
			return fmt.Errorf("Source file '%s' does not exist", chosen.URL)
		}
	}
	format := cmp.Or(strings.ToLower(s.Text("archive_format")), unpack.Guess(chosen.URL))
	if format == "" {
		return errors.New("Could not guess archive_format from the value of the 'source' argument. Please set this archive_format to one of the following: tar, rar, zip")
	}
	var lacking []string
	if e.options, lacking = unpack.ParseOptions(format, s.Text("options")); len(lacking) > 0 {
		return fmt.Errorf("brine lacks %s", strings.Join(lacking, " and "))
	}
	e.options.DefaultModes = format == "zip" && !s.Bool("extract_perms")
	e.shown = web.Redact(chosen.URL)
	e.source, err = verifiedSource(ctx, s, chosen, s.Saltenv())
	return err
}

// planRemote fetches nothing, so it can only tell that all is well from a copy in the cache that is known to be current.
func (e *extraction) planRemote(ctx context.Context) (step.Result, error) {
	s, current := e.step, e.source.Sum
	if saltenv, path, inTree := fileclient.SplitURL(e.source.URL, e.source.Saltenv); inTree && current.Hex == "" {
		info, _ := s.Files.Stat(ctx, saltenv, path)
		current = info.Sum
	}
	if current.Matches(s.Files.Cached(e.source.URL, e.source.Saltenv)) {
		return e.run(ctx)
	}
	return planned(nil, "Archive %s would be cached (if necessary) and checked to discover if extraction is needed", e.shown)
}

// sumsFile is where Salt notes which archive it last extracted.
func (e *extraction) sumsFile() string {
	files := e.step.Files
	cached, _ := files.CachePath(e.source.URL, e.source.Saltenv)
	if relative, err := filepath.Rel(files.CacheDir(), cached); err == nil && filepath.IsLocal(relative) {
		return filepath.Join(files.CacheDir(), "archive_hash", relative+".hash")
	}
	return filepath.Join(files.CacheDir(), "archive_hash", "local", cached[len(filepath.VolumeName(cached)):])
}

func (e *extraction) recordedSums() string {
	sums, _ := os.ReadFile(e.sumsFile())
	return string(sums)
}

// isNewArchive returns the line that notes this archive, and whether another one was noted before.
func (e *extraction) isNewArchive() (line string, isNew bool, err error) {
	if e.source.Sum.Hex == "" || !e.step.Bool("source_hash_update") {
		return "", false, nil
	}
	sum, err := fileclient.SumFile(e.archive, cmp.Or(e.step.Opts.Str("hash_type"), "sha256"))
	recorded := e.recordedSums()
	return sum.Type + ":" + sum.Hex + "\n", strings.Contains(recorded, sum.Type+":") && !strings.Contains(recorded, sum.Hex), err
}

func (e *extraction) run(ctx context.Context) (result step.Result, err error) {
	s := e.step
	if e.archive, err = fetchVerified(ctx, s, e.source); err != nil {
		return result, err
	}
	if e.contents, err = unpack.List(ctx, e.archive, e.options); err != nil {
		return result, fmt.Errorf("Unable to list contents of %s: %w", e.shown, err)
	}
	if s.Bool("enforce_toplevel") && (len(e.contents.TopDirs) > 1 || len(e.contents.TopFiles) > 0) {
		return failed("Archive does not have a single top-level directory. To allow this archive to be extracted, set 'enforce_toplevel' to False. "+
			"To avoid a '%s-bomb' it may also be advisable to set a top-level directory by adding it to the 'name' value (for example, setting 'name' to %ssome_dir instead of %[2]s).", e.options.Format, e.dir)
	}
	note, isNew, err := e.isNewArchive()
	if err != nil {
		return result, err
	}
	missing, misfits := e.survey()
	switch {
	case len(misfits) > 0 && !s.Bool("force") && !s.Bool("clean") && !s.Bool("clean_parent"):
		return failed("The below paths (relative to %s) exist, but are the incorrect type (file instead of directory, symlink instead of file, etc.). "+
			"To proceed with extraction, set 'force' to True. Note that this will remove these paths before extracting.\n\n- %s", e.dir, strings.Join(misfits, "\n- "))
	case missing:
		result, err = e.extract(ctx, misfits, ", due to absence of one or more files/dirs")
	case s.Bool("overwrite") || len(misfits) > 0:
		result, err = e.extract(ctx, misfits, "")
	case isNew:
		result, err = e.extract(ctx, misfits, ", due to source_hash update")
	default:
		result, err = e.leave(ctx)
	}
	if err == nil && note != "" && !s.Test && e.recordedSums() != note {
		err = cmp.Or(os.MkdirAll(filepath.Dir(e.sumsFile()), 0o700), safefile.Replace(e.sumsFile(), []byte(note), safefile.Perms{}))
	}
	return result, err
}

func (e *extraction) trimmed(names []string) (kept []string, limit string) {
	count, err := strconv.Atoi(value.Text(e.step.Value("trim_output")))
	if !e.step.Bool("trim_output") {
		return names, "False"
	} else if err != nil || count < 0 {
		count = 100
	}
	if limit = strconv.Itoa(count); len(names) > count && e.options.Format == "zip" {
		return append(names[:count], "List trimmed after "+limit+" files."), limit
	}
	return names[:min(count, len(names))], limit
}
