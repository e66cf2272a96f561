package cron

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"brine/agent/fileclient"
	"brine/agent/state/step"
	"brine/agent/system/conffile"
	"brine/agent/system/crontab"
	"brine/agent/system/textedit"
	"brine/internal/function"
	"brine/internal/function/arg"
	"brine/internal/sls"
	"brine/internal/value"
)

func fileState() step.Function {
	return step.Function{
		Name: "cron.file", Doc: "Ensures that a user's whole crontab is the file at `name`. More arguments become a template's variables.", Apply: file,
		Params: function.Params(arg.Text("name"), arg.TextOr("source_hash", ""), arg.MaybeText("source_hash_name"), arg.TextOr("user", "root"), arg.MaybeText("template"),
			function.Optional("context", function.Dict, nil), arg.On("replace"), function.Optional("defaults", function.Dict, nil),
			function.Lacking("backup", value.Str("")), function.Keywords("kwargs")),
		Lacks: func(_ context.Context, s *step.Step) []string {
			if engine := s.Text("template"); engine != "" && engine != "jinja" {
				return []string{"the template engine " + engine}
			}
			return nil
		},
	}
}

func wantedTable(ctx context.Context, s *step.Step) (text string, err error) {
	source := fileclient.Source{URL: s.Name(), Saltenv: s.Saltenv()}
	saltenv, path, inTree := fileclient.SplitURL(s.Name(), s.Saltenv())
	switch {
	case inTree:
	case s.Bool("source_hash"):
		query := fileclient.SumQuery{Hash: s.Text("source_hash"), HashName: s.Text("source_hash_name"), Source: s.Name(), Saltenv: s.Saltenv()}
		if source.Sum, err = s.Files.SourceSum(ctx, query); err != nil {
			return "", err
		}
	case strings.HasPrefix(s.Name(), "http"):
		return "", errors.New("a source on the web needs a source_hash")
	}
	data, err := s.Files.Read(ctx, source)
	if err != nil || !s.Bool("template") {
		return string(data), err
	}
	variables := value.NewDict().Update(s.Keywords).SetStr("source", s.Name()).SetStr("user", s.Text("user")).Update(s.Dict("defaults")).Update(s.Dict("context"))
	return s.RenderText(ctx, sls.File{Path: cmp.Or(path, s.Name()), Saltenv: cmp.Or(saltenv, s.Saltenv()), Source: data, Context: variables})
}

func file(ctx context.Context, s *step.Step) (step.Result, error) {
	user := s.Text("user")
	current, err := crontab.Read(ctx, user)
	if err != nil {
		return step.Result{}, err
	}
	if current != "" && !s.Bool("replace") {
		return step.Unchanged("User " + user + " already has a crontab. No changes made"), nil
	}
	wanted, err := wantedTable(ctx, s)
	if err != nil {
		return step.Result{}, fmt.Errorf("Unable to manage file: %w", err)
	}
	// cron would take a carriage return as part of a command, and refuses a last line without an end.
	if lines := conffile.Parse(wanted).Lines; len(lines) > 0 {
		wanted = strings.Join(lines, "\n") + "\n"
	}
	if wanted == current {
		return step.Unchanged("Crontab for user " + user + " is in the correct state"), nil
	}
	changes := value.NewDict().SetStr("diff", textedit.Diff(cmp.Or(current, "\n"), wanted))
	if s.Test {
		return step.Planned("Crontab for user "+user+" is set to be updated", changes), nil
	}
	if err := crontab.Write(ctx, user, wanted); err != nil {
		return step.Result{}, fmt.Errorf("Unable to update user %s crontab. Error: %w", user, err)
	}
	return step.Changed("Crontab for user "+user+" was updated", changes), nil
}
