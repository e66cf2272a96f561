package file

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"brine/agent/fileclient"
	"brine/agent/state/step"
	"brine/agent/system/safefile"
	"brine/internal/function"
	"brine/internal/function/arg"
	"brine/internal/platform"
	"brine/internal/value"
	"brine/internal/web"
)

func managedState() step.Function {
	no := value.Bool(false)
	state := onPath("managed", "Ensures a file's content, owner and mode.", managed, slices.Concat(
		function.Params(arg.Maybe("source"), arg.MaybeText("source_hash"), arg.MaybeText("source_hash_name"), arg.On("keep_source")), ownerParams(),
		function.Params(arg.Maybe("mode"), arg.Maybe("template"), arg.Off("makedirs"), arg.Maybe("dir_mode"), arg.Maybe("context"), arg.On("replace"),
			arg.Maybe("defaults"), arg.On("create"), arg.Maybe("contents"), arg.Maybe("contents_pillar"), arg.Maybe("contents_grains"),
			arg.On("contents_newline"), arg.TextOr("contents_delimiter", ":"), arg.On("allow_empty"), arg.On("follow_symlinks"),
			arg.Off("skip_verify"), arg.On("verify_ssl"), arg.Off("use_etag"), arg.Off("new_file_diff")), writingParams(),
		function.Params(function.Lacking("attrs", nil), function.Lacking("selinux", nil), function.Lacking("signature", nil), function.Lacking("source_hash_sig", nil),
			function.Lacking("ignore_ordering", no), function.Lacking("ignore_whitespace", no), function.Lacking("ignore_comment_characters", nil),
			function.Lacking("beacon", no), others()),
	)...)
	state.Lacks = lacksForSources
	return state
}

func managed(ctx context.Context, s *step.Step, path string) (step.Result, error) {
	result, err := manage(ctx, s, path)
	if err == nil && s.Keywords.Has("file_mode") {
		result.Extra = result.Extra.Copy().Set("warnings", value.FromStrings([]string{"The 'file_mode' argument will be ignored.  Please use 'mode' instead to set file permissions."}))
	}
	return result, err
}

func checkContentArguments(s *step.Step) error {
	const names = "'contents', 'contents_pillar', or 'contents_grains'"
	inline := slices.DeleteFunc([]string{"contents", "contents_pillar", "contents_grains"}, func(name string) bool { return s.Value(name) == nil })
	switch {
	case platform.IsWindows && s.Value("mode") != nil:
		return errors.New("The 'mode' option is not supported on Windows")
	case len(inline) > 0 && s.Bool("source"):
		return errors.New("'source' cannot be used in combination with " + names)
	case len(inline) > 0 && isKeep(s.Value("mode")):
		return errors.New("Mode preservation cannot be used in combination with " + names)
	case len(inline) > 1:
		return errors.New("Only one of 'contents', 'contents_pillar', and 'contents_grains' is permitted")
	}
	return nil
}

func manage(ctx context.Context, s *step.Step, path string) (result step.Result, err error) {
	if err := checkContentArguments(s); err != nil {
		return result, err
	}
	t := newTarget(s, path, s.Bool("follow_symlinks"))
	if t.content, err = inlineContent(ctx, s); err != nil {
		return result, err
	}
	if !s.Bool("create") && !isFile(path) {
		return unchanged("File %s is not present and is not set for creation", path)
	}
	mode := s.Value("mode")
	if isKeep(mode) {
		mode = nil
	}
	if t.access, err = askedAccess(ctx, s, mode); err != nil {
		return result, err
	}
	if t.info != nil && t.info.IsDir() {
		return failed("Specified target %s is a directory", path)
	}
	if t.info != nil && (!s.Bool("replace") || t.content == nil && !s.Bool("source")) {
		return t.keepContent()
	}
	t.dirMode, t.diffNew = s.Value("dir_mode"), s.Bool("new_file_diff")
	if s.Bool("source") {
		return t.fromSource(ctx)
	}
	return t.ensure(ctx)
}

func (t *target) fromSource(ctx context.Context) (step.Result, error) {
	s := t.step
	chosen, err := s.Files.Choose(ctx, s.Value("source"), sourceHash(s), s.Saltenv())
	if err != nil {
		return failed("Unable to manage file: %w", err)
	}
	source := fileclient.Source{URL: chosen.URL, Saltenv: s.Saltenv(), Insecure: !s.Bool("verify_ssl"), UseETag: s.Bool("use_etag")}
	if !s.Bool("keep_source") && !s.Test {
		defer func() { _ = os.Remove(s.Files.Cached(source.URL, source.Saltenv)) }()
	}
	source.Sum, err = t.promisedSum(ctx, chosen)
	if err == nil && fileclient.IsWeb(source.URL) && !s.Bool("template") && source.Sum != (fileclient.Sum{}) && source.Sum.Matches(t.path) {
		return t.keepContent()
	}
	if err == nil {
		err = t.load(ctx, source)
	}
	if _, isMismatch := errors.AsType[mismatch](err); err != nil && !s.Test && !isMismatch {
		return failed("Unable to manage file: %w", err)
	} else if err != nil {
		return step.Result{}, err
	}
	return t.ensure(ctx)
}

// sourceHash takes False, which formulas pass, for none.
func sourceHash(s *step.Step) string {
	if hash := s.Text("source_hash"); hash != "False" {
		return hash
	}
	return ""
}

// promisedSum reads source_hash. The master's own hash vouches for salt://.
func (t *target) promisedSum(ctx context.Context, chosen fileclient.Candidate) (fileclient.Sum, error) {
	s := t.step
	_, _, inTree := fileclient.SplitURL(chosen.URL, "")
	switch {
	case inTree || s.Bool("skip_verify"):
	case chosen.Hash != "":
		return s.Files.SourceSum(ctx, fileclient.SumQuery{
			Hash: chosen.Hash, HashName: s.Text("source_hash_name"), Destination: t.path, Source: chosen.URL, Saltenv: s.Saltenv(), Insecure: !s.Bool("verify_ssl"),
		})
	case fileclient.IsWeb(chosen.URL) && !s.Bool("use_etag"):
		return fileclient.Sum{}, fmt.Errorf("Unable to verify upstream hash of source file %s, please set source_hash or set skip_verify to True", web.Redact(chosen.URL))
	}
	return fileclient.Sum{}, nil
}

// load sets the target's content, and its mode if that is to be the source's.
func (t *target) load(ctx context.Context, source fileclient.Source) (err error) {
	s := t.step
	variables := t.variables(source.URL)
	if cached := s.Files.Cached(source.URL, source.Saltenv); cached != "" && fileclient.IsWeb(source.URL) && s.Bool("skip_verify") && !source.UseETag {
		source.URL = cached // with nothing to compare, Salt downloads once
	} else if isKeep(s.Value("mode")) {
		t.keepModeOf(ctx, source)
	}
	if s.Bool("template") {
		t.content = &content{}
		t.content.data, err = renderSource(ctx, s, source, variables)
		t.sourced = true
		return err
	}
	t.content, t.sourced = &content{source: &source, sum: source.Sum}, true
	if saltenv, path, inTree := fileclient.SplitURL(source.URL, source.Saltenv); inTree {
		info, err := s.Files.Stat(ctx, saltenv, path)
		t.content.sum = info.Sum
		return sourceFailure(source, err)
	}
	if err := t.content.fetch(ctx, s); err != nil || source.Sum != (fileclient.Sum{}) {
		return err
	}
	t.content.sum, err = fileclient.SumFile(t.content.cached, "sha256")
	return err
}

// keepModeOf leaves a source that is missing to be reported by whatever reads it.
func (t *target) keepModeOf(ctx context.Context, source fileclient.Source) {
	if saltenv, path, inTree := fileclient.SplitURL(source.URL, source.Saltenv); inTree {
		if info, err := t.step.Files.Stat(ctx, saltenv, path); err == nil && info.Mode != 0 {
			t.access.Mode = new(safefile.ModeOf(info.Mode))
		}
	} else if path, isLocal := fileclient.LocalPath(source.URL); isLocal && exists(path) {
		t.access.Mode = safefile.PermsOf(look(path, true)).Mode
	}
}

// variables are what a source template sees of its state, which includes any argument that Salt does not know.
func (t *target) variables(url string) *value.Dict {
	if !t.step.Bool("template") {
		return nil
	}
	variables := t.step.Keywords.Copy().SetStr("name", t.path).SetStr("source", url).
		Set("user", t.access.user).Set("group", t.access.group).Set("mode", nil).Set("attrs", nil)
	if t.access.Mode != nil {
		variables.SetStr("mode", safefile.FormatMode(*t.access.Mode))
	}
	for _, key := range []string{"__id__", "__sls__", "__env__"} {
		variables.Set(key, t.step.Low.Get(key))
	}
	if gathered := step.Shared[accumulators](t.step.Run).of(t.path); gathered != nil {
		variables.Set("accumulator", gathered)
	}
	return variables
}
