package file

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"brine/agent/fileclient"
	"brine/agent/state/step"
	"brine/agent/system/safefile"
	"brine/internal/function"
	"brine/internal/function/arg"
	"brine/internal/function/common"
	"brine/internal/value"
	"brine/internal/web"
)

func cacheStates() []step.Function {
	saltenv := arg.TextOr("saltenv", "base")
	return []step.Function{{
		Name: "file.cached", Doc: "Ensures that a source is in the minion's cache.", Apply: cached,
		Params: function.Params(arg.Text("name"), arg.MaybeText("source_hash"), arg.MaybeText("source_hash_name"), arg.Off("skip_verify"), saltenv, arg.Off("use_etag"),
			function.Lacking("source_hash_sig", nil)),
		Lacks: func(_ context.Context, s *step.Step) []string { return fileclient.Lacks(s.Value("name")) },
	}, {
		Name: "file.not_cached", Doc: "Ensures that a source is not in the minion's cache.", Params: function.Params(arg.Text("name"), saltenv), Apply: notCached,
	}, onPath("decode", "Writes a file from base64.", decode, arg.MaybeText("encoded_data"), arg.MaybeText("contents_pillar"),
		function.Lacking("encoding_type", value.Str("base64")), arg.TextOr("checksum", "md5"))}
}

// verifiedSource is a source with the checksum that source_hash promises. A download needs one, or a waiver.
func verifiedSource(ctx context.Context, s *step.Step, chosen fileclient.Candidate, saltenv string) (source fileclient.Source, err error) {
	source = fileclient.Source{URL: chosen.URL, Saltenv: saltenv, UseETag: s.Declares("use_etag") && s.Bool("use_etag")}
	switch {
	case s.Bool("skip_verify"):
	case chosen.Hash != "":
		source.Sum, err = s.Files.SourceSum(ctx, fileclient.SumQuery{Hash: chosen.Hash, HashName: s.Text("source_hash_name"), Source: chosen.URL, Saltenv: saltenv})
	case fileclient.IsWeb(chosen.URL) && !source.UseETag:
		err = fmt.Errorf("Unable to verify upstream hash of source file %s, please set source_hash or set skip_verify or use_etag to True", web.Redact(chosen.URL))
	}
	return source, err
}

// fetchVerified words a wrong checksum as Salt's file.cached does.
func fetchVerified(ctx context.Context, s *step.Step, source fileclient.Source) (string, error) {
	path, err := s.Files.Cache(ctx, source)
	if wrong, isWrong := errors.AsType[*fileclient.MismatchError](err); isWrong {
		return "", fmt.Errorf("The hash of %s (%s) does not match the specified hash (%s)", web.Redact(source.URL), wrong.Got.Hex, wrong.Want.Hex)
	}
	return path, sourceFailure(source, err)
}

func cached(ctx context.Context, s *step.Step) (step.Result, error) {
	source, err := verifiedSource(ctx, s, fileclient.Candidate{URL: s.Name(), Hash: sourceHash(s)}, s.Text("saltenv"))
	if err != nil {
		return step.Result{}, err
	}
	if path, isLocal := fileclient.LocalPath(source.URL); isLocal {
		return cachedLocally(ctx, s, source, common.ExpandUser(path))
	}
	hashType := cmp.Or(source.Sum.Type, "sha256")
	before, _ := fileclient.SumFile(s.Files.Cached(source.URL, source.Saltenv), hashType)
	switch shown := web.Redact(source.URL); {
	case s.Test && before.Hex != "" && before == source.Sum:
		return unchanged("File already cached: %s", shown)
	case s.Test:
		return planned(nil, "File will be cached: %s", shown)
	}
	path, err := fetchVerified(ctx, s, source)
	if err != nil {
		return step.Result{}, err
	}
	after, err := fileclient.SumFile(path, hashType)
	if err != nil {
		return step.Result{}, err
	}
	changes := value.NewDict()
	if before != after {
		changes.Set("hash", oldAndNew(before.Hex, after.Hex))
	}
	if source.Sum != (fileclient.Sum{}) {
		return changed(changes, "File is already cached to %s with hash %s", path, after.Hex)
	}
	return changed(changes, "File is cached to %s", path)
}

func oldAndNew(old, now string) *value.Dict {
	if old == "" {
		return value.NewDict().Set("old", nil).SetStr("new", now)
	}
	return one("old", old).SetStr("new", now)
}

func cachedLocally(ctx context.Context, s *step.Step, source fileclient.Source, path string) (step.Result, error) {
	if source.URL = path; !exists(path) {
		return failed("File %s is not present on the minion", path)
	}
	if source.Sum == (fileclient.Sum{}) {
		return unchanged("File %s is present on the minion", path)
	}
	_, err := fetchVerified(ctx, s, source)
	return step.Unchanged("File " + path + " is present on the minion and has hash " + source.Sum.Hex), err
}

func notCached(_ context.Context, s *step.Step) (step.Result, error) {
	if path, isLocal := fileclient.LocalPath(s.Name()); isLocal {
		return unchanged("File %s is a local path, no action taken", path)
	}
	path, changes := s.Files.Cached(s.Name(), s.Text("saltenv")), value.NewDict().Set("deleted", value.Bool(true))
	if path == "" {
		return unchanged("%s is not cached", web.Redact(s.Name()))
	}
	if s.Test {
		return planned(changes, "%s would be deleted", path)
	}
	return step.Changed(path+" was deleted", changes), os.Remove(path)
}

func decode(ctx context.Context, s *step.Step, path string) (step.Result, error) {
	encoded := s.Text("encoded_data")
	switch fromPillar, found := value.Traverse(s.Pillar, s.Text("contents_pillar"), ""); {
	case encoded == "" && !s.Bool("contents_pillar"):
		return failed("Specify either the 'encoded_data' or 'contents_pillar' argument.")
	case encoded != "" && s.Bool("contents_pillar"):
		return failed("Specify only one 'encoded_data' or 'contents_pillar' argument.")
	case encoded == "" && !found:
		return failed("Pillar data not found.")
	case encoded == "":
		encoded = value.Text(fromPillar)
	}
	data, err := common.DecodeBase64(encoded)
	if err != nil {
		return step.Result{}, err
	}
	before, err := fileclient.SumFile(path, s.Text("checksum"))
	if err != nil && !isMissing(err) {
		return step.Result{}, err
	}
	after := fileclient.SumBytes(data, s.Text("checksum"))
	switch changes := oldAndNew(before.Hex, after.Hex); {
	case before == after:
		return unchanged("File is in the correct state.")
	case s.Test && before.Hex == "":
		return planned(nil, "File is set to be updated.")
	case s.Test:
		return planned(changes, "File is set to be updated.")
	default:
		return step.Changed("File was updated.", changes), safefile.Replace(path, data, safefile.Defaults(ctx))
	}
}
