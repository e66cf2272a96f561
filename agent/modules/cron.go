package modules

import (
	"context"
	"math/rand/v2"
	"slices"
	"strings"

	"brine/agent/system/crontab"
	"brine/agent/system/program"
	"brine/agent/system/safefile"
	"brine/internal/function"
	"brine/internal/function/arg"
	"brine/internal/value"
)

func cronEditor(name, doc string, edit func(*function.Call, *crontab.Table) (crontab.Edit, error), params ...function.Param) function.Function {
	return declared(name, doc, func(ctx context.Context, c *function.Call) (value.Value, error) {
		did, err := crontab.Change(ctx, c.Text("user"), false, func(t *crontab.Table) (crontab.Edit, error) { return edit(c, t) })
		if program.Status(err) != 0 {
			return trueOrComplaint(c, err)
		}
		return value.Str(did), err
	}, append(function.Params(arg.Text("user")), params...)...)
}

func (m *Modules) cronFunctions() []function.Function {
	user, cmd, identifier := arg.Text("user"), arg.Text("cmd"), arg.MaybeText("identifier")
	job := function.Params(cmd, arg.Off("commented"), arg.MaybeText("comment"), identifier)
	var times, maybeTimes []function.Param
	for _, field := range crontab.TimeFields() {
		times, maybeTimes = append(times, arg.Text(field)), append(maybeTimes, arg.MaybeText(field))
	}
	set := func(c *function.Call, t *crontab.Table) (crontab.Edit, error) {
		return t.SetJob(crontab.JobFrom(c, c.Text("cmd")), rand.IntN)
	}
	list := declared("cron.list_tab", "Returns a user's crontab in parts.", cronList, user)
	remove := cronEditor("cron.rm_job", "Removes a job.", cronRemove, slices.Concat(function.Params(cmd), maybeTimes, function.Params(identifier))...)
	return []function.Function{
		list, list.Alias("cron.ls"), remove, remove.Alias("cron.rm"),
		declared("cron.raw_cron", "Returns a user's crontab as text.", func(ctx context.Context, c *function.Call) (value.Value, error) {
			text, err := crontab.Read(ctx, c.Text("user"))
			return value.FromRaw(text), err
		}, user),
		declared("cron.get_entry", "Returns the job with an identifier or a command, or False.", cronEntry, user, identifier, arg.MaybeText("cmd")),
		cronEditor("cron.set_job", "Adds or updates a job.", set, append(times, job...)...),
		cronEditor("cron.set_special", "Adds or updates a job for a time such as `@reboot`.", set, append(function.Params(arg.Text("special")), job...)...),
		cronEditor("cron.rm_special", "Removes a job for a time such as `@reboot`.", func(c *function.Call, t *crontab.Table) (crontab.Edit, error) {
			return t.RemoveJob(c.Text("cmd"), c.Text("identifier"), func(times []string) bool {
				return len(times) == 1 && (!c.Bool("special") || times[0] == c.Text("special"))
			}), nil
		}, cmd, arg.MaybeText("special"), identifier),
		cronEditor("cron.set_env", "Sets a variable.", func(c *function.Call, t *crontab.Table) (crontab.Edit, error) {
			return t.SetVariable(c.Text("name"), c.Text("value"))
		}, arg.Text("name"), arg.MaybeText("value")),
		cronEditor("cron.rm_env", "Removes a variable.", func(c *function.Call, t *crontab.Table) (crontab.Edit, error) {
			return t.RemoveVariable(c.Text("name")), nil
		}, arg.Text("name")),
		m.attempted("cron.write_cron_file", "Installs a file as a user's crontab.", func(ctx context.Context, c *function.Call) error {
			data, err := safefile.Read(c.Text("path"))
			if err != nil {
				return err
			}
			return crontab.Write(ctx, c.Text("user"), string(data))
		}, user, arg.Text("path")),
	}
}

func cronRemove(c *function.Call, t *crontab.Table) (crontab.Edit, error) {
	return t.RemoveJob(c.Text("cmd"), c.Text("identifier"), func(times []string) bool {
		for i, field := range crontab.TimeFields() {
			wanted := strings.ToLower(c.Text(field))
			if len(times) == 1 || wanted != "" && wanted != times[i] && (wanted != "random" || times[i] == "*") {
				return false
			}
		}
		return true
	}), nil
}

func cronJob(job crontab.Job) *value.Dict {
	row := value.NewDict().SetStr("spec", job.Times[0])
	if !job.Special() {
		row = wordsAs(strings.Join(crontab.TimeFields(), " "), job.Times)
	}
	row.Set("identifier", arg.TextOrNone(job.Identifier)).SetStr("cmd", job.Command).Set("comment", nil).Set("commented", value.Bool(job.Disabled))
	if job.Comment != nil {
		row.SetStr("comment", *job.Comment)
	}
	return row
}

func cronList(ctx context.Context, c *function.Call) (value.Value, error) {
	table, err := crontab.Load(ctx, c.Text("user"))
	crons, special, env := value.NewList(), value.NewList(), value.NewList()
	for _, job := range table.Jobs {
		if job.Special() {
			special.Append(cronJob(job))
		} else {
			crons.Append(cronJob(job))
		}
	}
	for _, v := range table.Variables {
		env.Append(value.NewDict().SetStr("name", v.Name).SetStr("value", v.Value))
	}
	return value.NewDict().Set("pre", value.FromStrings(table.Before)).Set("crons", crons).Set("special", special).Set("env", env), err
}

func cronEntry(ctx context.Context, c *function.Call) (value.Value, error) {
	table, err := crontab.Load(ctx, c.Text("user"))
	for _, job := range table.Jobs {
		if c.Bool("identifier") && job.Identifier == c.Text("identifier") || !c.Bool("identifier") && job.Command == c.Text("cmd") {
			return cronJob(job), nil
		}
	}
	return no, err
}
