package source

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"brine/internal/client"
	"brine/internal/pki"
	"brine/internal/target"
	"brine/internal/value"
	"brine/internal/wire"
)

func (a *api) run(ctx context.Context, low *value.Dict) (*value.Dict, error) {
	return authorized(ctx, a, func(token apiToken) (*value.Dict, error) { return a.post(ctx, "/", token.text, value.NewList(low)) })
}

func (a *api) wheel(ctx context.Context, fun string, args *value.Dict) (*value.Dict, error) {
	result, err := a.run(ctx, args.Copy().SetStr("client", "wheel").SetStr("fun", fun))
	if data := result.Dict("data"); err == nil && (!data.Bool("success") || data.Dict("return") == nil) {
		said, _, _ := strings.Cut(strings.TrimSpace(value.Text(data.Get("return"))), "\n")
		err = fmt.Errorf("%s failed on the master: %s", fun, said)
	}
	return result.Dict("data").Dict("return"), err
}

// tellKeys reads the keys once for each connection. Their events tell of later changes.
func (a *api) tellKeys(ctx context.Context, tell func(Fact)) {
	texts, err := a.wheel(ctx, "key.print", value.NewDict().SetStr("match", "*"))
	if err != nil {
		tell(Notice{"cannot read the keys: " + err.Error()})
		return
	}
	prints := Fingerprints{}
	for _, f := range keyFolders() {
		for id, text := range texts.Dict(string(f.folder)).All() {
			if several, _ := value.AsItems(text); len(several) > 0 {
				text = several[0]
			}
			prints[value.Text(id)] = append(prints[value.Text(id)], Fingerprint{f.state, fingerprint(value.Text(text))})
		}
	}
	tell(prints.states())
	tell(prints)
	tell(Notice{})
}

func (a *api) Predict(ctx context.Context, job client.Job) (Prediction, error) {
	if job.TargetType == "nodegroup" || job.TargetType == "compound" && strings.Contains(value.Text(job.Target), "N@") {
		return Prediction{}, errors.New("salt-api does not show the master's nodegroups, so whom one names is unknown")
	}
	matcher, err := target.Compile(job.Target, job.TargetType, target.Options{Delimiter: job.Delimiter})
	if err != nil {
		return Prediction{}, err
	}
	listed, err := a.wheel(ctx, "key.list_all", nil)
	accepted := value.Strings(listed.Get(string(pki.Accepted)))
	slices.Sort(accepted)
	return predict(matcher, accepted, nil), err
}

func (a *api) Publish(ctx context.Context, job client.Job) (client.Published, error) {
	low := value.NewDict().SetStr("client", "local_async").Set("tgt", job.Target).Set("fun", job.Fun).Set("arg", value.NewList(job.Arg...))
	for _, option := range [][2]string{{"tgt_type", job.TargetType}, {"delimiter", job.Delimiter}, {"jid", job.JID}, {"ret", job.Returner}} {
		if option[1] != "" {
			low.SetStr(option[0], option[1])
		}
	}
	if job.Once != "" {
		job.Metadata = job.Metadata.Copy().SetStr(wire.OnceField, job.Once)
	}
	if job.Metadata != nil {
		low.Set("metadata", job.Metadata)
	}
	return published(a.run(ctx, low))
}

// ChangeKeys uses the functions that take exact ids, and so must first learn where each key lies.
func (a *api) ChangeKeys(ctx context.Context, action KeyAction, ids []string) error {
	listed, err := a.wheel(ctx, "key.list_all", nil)
	if err != nil {
		return err
	}
	match, found := value.NewDict(), map[string]bool{}
	for _, folder := range action.takesFrom() {
		held := slices.DeleteFunc(value.Strings(listed.Get(string(folder))), func(id string) bool { return !slices.Contains(ids, id) })
		for _, id := range held {
			found[id] = true
		}
		match.Set(string(folder), value.FromStrings(held))
	}
	var problems []error
	for _, id := range ids {
		if !found[id] {
			problems = append(problems, action.noKey(id))
		}
	}
	args := value.NewDict().Set("match", match)
	if also, has := map[KeyAction]string{AcceptKey: "include_rejected", RejectKey: "include_accepted"}[action]; has {
		args.Set(also, value.Bool(true))
	}
	if len(found) > 0 {
		_, err = a.wheel(ctx, "key."+string(action)+"_dict", args)
	}
	return errors.Join(append(problems, err)...)
}
