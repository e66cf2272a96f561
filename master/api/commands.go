package api

import (
	"archive/tar"
	"cmp"
	"mime"
	"net/http"
	"slices"
	"strings"

	"brine/internal/value"
	"brine/master/runners"
)

const maxCommands = 1000

func clientNames() []string {
	return []string{"local", "local_async", "local_batch", "local_subset", "runner", "runner_async", "wheel", "wheel_async"}
}

func returning(results ...value.Value) *value.Dict {
	return value.NewDict().Set("return", value.NewList(results...))
}

// commands reads the body as Salt's lowstate: one map, or a list of them.
func (x *exchange) commands() ([]*value.Dict, error) {
	_, document, err := x.body()
	if err != nil {
		return nil, err
	}
	items, isList := value.AsItems(document)
	if one, _ := document.(*value.Dict); one.Len() > 0 {
		items = []value.Value{one}
	} else if !isList {
		return nil, refuse(http.StatusBadRequest, "Lowstates must be a list")
	}
	if len(items) > maxCommands {
		return nil, refuse(http.StatusBadRequest, "A request may hold %d commands", maxCommands)
	}
	commands := make([]*value.Dict, len(items))
	for i, item := range items {
		if commands[i], _ = item.(*value.Dict); commands[i] == nil {
			return nil, refuse(http.StatusBadRequest, "A command must be a map, not a %s", value.TypeName(item))
		}
	}
	return commands, nil
}

// runBody runs the body's commands in order, and stops at the first that is refused. client, unless empty, replaces theirs.
func (x *exchange) runBody(client string) (results []value.Value, _ error) {
	commands, err := x.commands()
	for i := 0; err == nil && i < len(commands); i++ {
		if client != "" {
			commands[i].SetStr("client", client)
		}
		var more []value.Value
		more, err = x.run(commands[i])
		results = append(results, more...)
	}
	return results, err
}

// run returns one result, but for a batch one for each minion.
func (x *exchange) run(command *value.Dict) ([]value.Value, error) {
	client := value.Text(command.Get("client"))
	enabled := slices.Contains(x.Config.Current().APIClients, client)
	switch {
	case !slices.Contains(clientNames(), client) && client != "ssh":
		return nil, refuse(http.StatusBadRequest, "Invalid client specified: '%s'", client)
	case !enabled:
		return nil, refuse(http.StatusBadRequest, "Client disabled: '%s'. Add to 'netapi_enable_clients' master config option to enable.", client)
	case client == "ssh":
		return nil, refuse(http.StatusBadRequest, "brine lacks the client 'ssh'")
	}
	who, release, err := x.callerOf(command)
	if err != nil {
		return nil, err
	}
	defer release()
	if !command.Bool("fun") {
		return nil, refuse(http.StatusBadRequest, "The command has no 'fun'")
	}
	family, manner, _ := strings.Cut(client, "_")
	if family == "local" {
		return x.runJob(who, manner, command)
	}
	result, err := x.call(who, runners.Kind(family), manner == "async", command)
	return []value.Value{result}, err
}

// runOne is for a command that the API makes up, and whose result is a map.
func (x *exchange) runOne(client, fun string, fields *value.Dict) (*value.Dict, error) {
	results, err := x.run(fields.Copy().SetStr("client", client).SetStr("fun", fun))
	if err != nil {
		return nil, err
	}
	result, isMap := results[0].(*value.Dict)
	if !isMap {
		return nil, refuse(http.StatusBadRequest, "%s", value.Text(results[0]))
	}
	return result, nil
}

func (x *exchange) welcome() error {
	return x.answer(value.NewDict().SetStr("return", "Welcome").Set("clients", value.FromStrings(clientNames())))
}

func (x *exchange) runInSession() error {
	if err := x.needSession(); err != nil {
		return err
	}
	return x.answerBody()
}

func (x *exchange) runWithCredentials() error {
	x.token = ""
	return x.answerBody()
}

func (x *exchange) answerBody() error {
	results, err := x.runBody("")
	if err != nil {
		return err
	}
	return x.answer(returning(results...))
}

func (x *exchange) minions() error {
	if err := x.needSession(); err != nil {
		return err
	}
	grains, err := x.runOne("local", "grains.items", value.NewDict().SetStr("tgt", cmp.Or(x.rest, "*")))
	if err != nil {
		return err
	}
	return x.answer(returning(grains))
}

func (x *exchange) startJobs() error {
	if err := x.needSession(); err != nil {
		return err
	}
	results, err := x.runBody("local_async")
	if err != nil {
		return err
	}
	links := value.NewList()
	for _, result := range results {
		if job, _ := result.(*value.Dict); job.Has("jid") {
			links.Append(value.NewDict().SetStr("href", "/jobs/"+job.Str("jid")))
		}
	}
	x.status = http.StatusAccepted
	return x.answer(returning(results...).Set("_links", value.NewDict().Set("jobs", links)))
}

func (x *exchange) jobs() error {
	if err := x.needSession(); err != nil {
		return err
	}
	if x.rest == "" {
		all, err := x.runOne("runner", "jobs.list_jobs", nil)
		if err != nil {
			return err
		}
		return x.answer(returning(all))
	}
	job, err := x.runOne("runner", "jobs.list_job", value.NewDict().SetStr("jid", x.rest))
	if err != nil {
		return err
	}
	returns := value.NewDict()
	for minion, result := range job.Dict("Result").All() {
		fields, _ := result.(*value.Dict)
		returns.SetKey(minion, fields.Get("return"))
	}
	return x.answer(value.NewDict().Set("info", value.NewList(job)).Update(returning(returns)))
}

func (x *exchange) keys() error {
	fun, fields := "key.list_all", value.NewDict()
	if x.rest != "" {
		fun, fields = "key.finger", fields.SetStr("match", x.rest)
	}
	result, err := x.runOne("wheel", fun, fields)
	if err != nil {
		return err
	}
	return x.answer(value.NewDict().Set("return", result.Dict("data").Get("return")))
}

// newKey makes and accepts a minion's key, and answers with a tar of it.
func (x *exchange) newKey() error {
	commands, err := x.commands()
	if err != nil {
		return err
	}
	if len(commands) != 1 || !commands[0].Bool("mid") {
		return refuse(http.StatusBadRequest, "Require one \"mid\" param")
	}
	id := value.Text(commands[0].Get("mid"))
	x.token = "" // as in Salt, a session is not enough
	result, err := x.runOne("wheel", "key.gen_accept", commands[0].SetStr("id_", id))
	if err != nil {
		return err
	}
	if !result.Dict("data").Bool("success") {
		return refuse(http.StatusBadRequest, "%s", value.Text(result.Dict("data").Get("return")))
	}
	pair := result.Dict("data").Dict("return")
	var archive strings.Builder
	writer := tar.NewWriter(&archive)
	for _, file := range [][2]string{{"minion.pub", pair.Str("pub")}, {"minion.pem", pair.Str("priv")}} {
		// Writing to memory does not fail.
		_ = writer.WriteHeader(&tar.Header{Name: file[0], Size: int64(len(file[1])), Mode: 0o600})
		_, _ = writer.Write([]byte(file[1]))
	}
	_ = writer.Close()
	x.w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": "saltkeys-" + id + ".tar"}))
	x.send("application/x-tar", archive.String())
	return nil
}
