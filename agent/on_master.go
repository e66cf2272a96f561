package agent

import (
	"cmp"
	"context"
	"os"
	"time"

	"brine/agent/modules"
	"brine/internal/client"
	"brine/internal/config"
	"brine/internal/event"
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
	jid := cmp.Or(master.JID, wire.JobID(time.Now()))
	job := value.NewDict().SetStr("fun", call.Fun).SetStr("jid", jid).Set("pid", value.Int(os.Getpid()))
	return modules.New(masterHost{c, client.New(master.Config)}).Run(ctx, job, call.Fun, call.Arg)
}

// masterHost fires its events, such as those of fire_event, on its master's bus.
type masterHost struct {
	*caller
	client *client.Client
}

func (h masterHost) SendEvent(ctx context.Context, tag string, data value.Value) error {
	fields, isMap := data.(*value.Dict)
	if !isMap {
		fields = value.NewDict().Set("data", data)
	}
	return h.client.Fire(ctx, event.Event{Tag: tag, Data: fields.Copy()})
}
