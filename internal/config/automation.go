package config

import (
	"strings"
	"time"

	"brine/internal/acl"
	"brine/internal/schedule"
	"brine/internal/value"
)

// Peers says what minions may ask of a master besides their own work. The zero value allows only the mine.
type Peers struct {
	Publish, Run acl.Table // peer and peer_run
	// MineGet is nil unless mine_get restricts who reads what.
	MineGet *acl.Table
	// UploadBytes bounds a file of cp.push. It is 0 unless file_recv is on.
	UploadBytes int64
}

// Routines is what a minion does without being asked.
type Routines struct {
	Schedule, Beacons *value.Dict
	// LoopInterval is how often a beacon without an interval looks.
	LoopInterval                                 time.Duration
	SchedulerBeforeConnect, BeaconsBeforeConnect bool

	MineInterval  time.Duration // 0 with mine_enabled: False
	MineReturnJob bool

	// StartupFun is empty without startup_states.
	StartupFun string
	StartupArg []value.Value
}

func (r *reader) peers() Peers {
	table := func(key string) acl.Table {
		parsed, problems := acl.ParseTable(r.dict(key))
		for _, problem := range problems {
			r.notice(key, "%v", problem)
		}
		return parsed
	}
	p := Peers{Publish: table("peer"), Run: table("peer_run")}
	if readers := table("mine_get"); r.isSet("mine_get") {
		p.MineGet = &readers
	}
	const mebibyte, most = 1 << 20, 1 << 30
	if size := r.integer("file_recv_max_size", 0, most); r.flag("file_recv") {
		p.UploadBytes = int64(size) * mebibyte
	}
	return p
}

func (r *reader) routines() Routines {
	routines := Routines{
		Schedule: r.schedule(), Beacons: r.dict("beacons"), LoopInterval: r.interval("loop_interval"),
		SchedulerBeforeConnect: r.flag("scheduler_before_connect"), BeaconsBeforeConnect: r.flag("beacons_before_connect"),
		MineReturnJob: r.flag("mine_return_job"),
	}
	r.dict("mine_functions")
	if every := r.asDuration("mine_interval", r.get("mine_interval"), time.Minute); r.flag("mine_enabled") {
		routines.MineInterval = max(every, time.Second)
	}
	list, top := r.get("sls_list"), r.get("top_file")
	switch kind := r.get("startup_states"); {
	case !value.Truthy(kind):
	case kind == value.Str("sls"):
		routines.StartupFun, routines.StartupArg = "state.sls", []value.Value{list}
	case kind == value.Str("top"):
		routines.StartupFun, routines.StartupArg = "state.top", []value.Value{top}
	default:
		routines.StartupFun = "state.highstate"
	}
	return routines
}

// schedule returns the jobs, less those that a stock minion saved for its own housekeeping.
func (r *reader) schedule() *value.Dict {
	jobs := r.dict("schedule")
	for _, key := range jobs.Keys() {
		if name := value.Text(key); schedule.IsHousekeeping(name) {
			jobs.Delete(name)
		} else if !schedule.IsOption(name) {
			r.checkJob(jobs, name)
		}
	}
	if len(r.files) == 0 || r.files[0].path != r.mainFile {
		return jobs
	}
	main, _ := r.files[0].document.Value.(*value.Dict)
	for _, name := range main.Dict("schedule").Keys() {
		if _, kept := jobs.LookupKey(name); !kept && !schedule.IsHousekeeping(value.Text(name)) {
			r.notice("schedule:"+value.Text(name), "this job does not run: as in Salt, the schedule in %s replaces this file's", r.locate("schedule", "").File)
		}
	}
	return jobs
}

func (r *reader) checkJob(jobs *value.Dict, name string) {
	job, err := schedule.Schedule{Entries: jobs}.Parse(name)
	if err == nil {
		for _, notice := range job.Notices {
			r.notice("schedule:"+name, "%s", notice)
		}
		return
	}
	option, _, _ := strings.Cut(err.Error(), ":")
	// A minion's times may be names that pillar or grains explain.
	if option != "when" || r.role == roleMaster {
		notice := r.locate("schedule:"+name+":"+option, "this job will not run: "+err.Error())
		notice.Key = "schedule:" + name
		addNotice(&r.notices, notice)
	}
}
