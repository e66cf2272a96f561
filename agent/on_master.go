package agent

import (
	"context"
	"os"
	"time"

	"brine/agent/modules"
	"brine/internal/config"
	"brine/internal/function"
	"brine/internal/onmaster"
	"brine/internal/value"
	"brine/internal/wire"
)

// CallOnMaster is an onmaster.Caller. It works as salt-call --local would, with the master's id, settings, files and pillar.
func CallOnMaster(ctx context.Context, master *onmaster.Master, call onmaster.Call) function.Result {
	settings := &config.Minion{Common: master.Config.Common, FileClient: "local", RequestChannelTimeout: time.Minute}
	settings.Opts = settings.Opts.Copy().SetStr("file_client", "local")
	shared, err := newMinion(ctx, settings, Options{Log: master.Log})
	c := &caller{minion: shared, ctx: ctx, tree: master.Files, local: master.Pillar, pillar: value.NewDict()}
	if err == nil && call.WithPillar {
		err = c.loadPillar(ctx, false)
	}
	if err != nil {
		return function.Result{Return: value.Str(err.Error()), Retcode: 1, Err: err}
	}
	jid := master.JID
	if jid == "" {
		jid = wire.JobID(time.Now())
	}
	job := value.NewDict().SetStr("fun", call.Fun).SetStr("jid", jid).Set("pid", value.Int(os.Getpid()))
	return modules.New(c).Run(ctx, job, call.Fun, call.Arg)
}
