package master

import (
	"cmp"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"strings"
	"sync"

	"brine/internal/acl"
	"brine/internal/bus"
	"brine/internal/value"
	"brine/internal/wire"
)

// A user hears the returns of this many of their latest jobs.
const jobsHeard = 10000

// restrictedField marks a publish command that a permission list has let through.
const restrictedField = "brine_restricted"

var errNotAllowed = errors.New("publisher_acl or publisher_acl_blacklist does not allow it")

// guests are the users of publisher_acl. Each has a secret, and a socket that carries only the returns of their own jobs.
type guests struct {
	bySecret map[[sha256.Size]byte]*guest
	byName   map[string]*guest

	mu    sync.Mutex
	byJob map[string]*guest
}

type guest struct {
	name, keyFile string
	bus           *bus.Bus
	jobs          []string
}

// own has the returns of a job go to the user who published it, if that is a guest.
func (g *guests) own(user, jid string) {
	owner := g.byName[user]
	if owner == nil {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.byJob[jid], owner.jobs = owner, append(owner.jobs, jid)
	if len(owner.jobs) > jobsHeard {
		delete(g.byJob, owner.jobs[0])
		owner.jobs = owner.jobs[1:]
	}
}

func (g *guests) ownerOf(jid string) *guest {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.byJob[jid]
}

// offer passes a return on to the guest whose job it is.
func (g *guests) offer(tag string, packed []byte) {
	if len(g.byName) == 0 {
		return
	}
	if rest, ofJob := strings.CutPrefix(tag, "salt/job/"); ofJob {
		jid, _, isReturn := strings.Cut(rest, "/ret/")
		if owner := g.ownerOf(jid); isReturn && owner != nil {
			owner.bus.Publish(tag, packed)
		}
	}
}

// identify returns whether a command's secret is known, and if it is a guest's, whose.
// The secret alone says who calls: the user that a command names is its own claim.
func (m *Master) identify(secret string) (_ *guest, known bool) {
	if subtle.ConstantTimeCompare([]byte(secret), []byte(m.secret)) == 1 {
		return nil, true
	}
	caller := m.guests.bySecret[sha256.Sum256([]byte(secret))]
	return caller, caller != nil
}

// permit checks a local command against publisher_acl and its blacklist. It may narrow load.
func (m *Master) permit(caller *guest, load *value.Dict) error {
	rules := m.config.Current().Publishers
	user, restricted := strings.CutPrefix(load.Str("user"), "sudo_")
	restricted = restricted && rules.SudoACL && len(rules.ACL) > 0
	if caller != nil {
		user, restricted = caller.name, true
		load.SetStr("user", user)
		// The master names the job, so that nobody can join another's and hear its returns.
		load.Delete("jid")
		load.SetStr(wire.RequestField, user+":"+cmp.Or(load.Str(wire.RequestField), wire.NewNonce()))
	}
	command, publishes := load.Str("cmd"), load.Str("cmd") == "publish"
	switch {
	case publishes && rules.Blacklist.Forbids(load.Str("user"), load.Get("fun")), restricted && rules.Blacklist.Forbids(load.Str("user"), nil):
		return errNotAllowed
	case !restricted:
		return nil
	case publishes:
		return m.permitJob(caller, rules.ACL.ForPublisher(user), load)
	case !rules.ACL.ForPublisher(user).AllowsCall(command, load.Str("fun"), argumentsOf(load)):
		return errNotAllowed
	}
	return nil
}

func (m *Master) permitJob(caller *guest, list acl.List, load *value.Dict) error {
	job, err := m.jobOf(load)
	if err != nil {
		return err
	}
	arg := job.Items("arg")
	if len(list) > 0 && len(arg) == 1 && m.guests.ownerOf(value.Text(arg[0])) == caller {
		list = list.WithFindJob()
	}
	minions, _, err := m.predict(job)
	if err != nil {
		return err
	}
	scoped := false
	allowed, err := list.AllowsJob(acl.Job{Fun: job.Get("fun"), Arg: arg, Minions: minions}, func(compound string) ([]string, error) {
		scoped = true
		permitted, _, err := m.predict(value.NewDict().SetStr("tgt", compound).SetStr("tgt_type", "compound"))
		return permitted, err
	})
	if !allowed {
		return cmp.Or(err, errNotAllowed)
	}
	// Minions judge a target themselves, by newer data or, on Windows, without regard to case. More could match than were checked.
	if _, isList := value.AsItems(job.Get("tgt")); scoped && (!isList || job.Str("tgt_type") != "list") {
		load.Set("tgt", value.FromStrings(minions)).SetStr("tgt_type", "list")
	}
	load.Set(restrictedField, value.Bool(true))
	return nil
}
