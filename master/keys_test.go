package master

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"brine/internal/function"
	"brine/internal/keys"
	"brine/internal/pki"
	"brine/internal/testfleet"
	"brine/internal/value"
	"brine/internal/wire"
	"brine/master/runners"
)

func TestAutosigning(t *testing.T) {
	b := newBench(t, "autosign_file: sign\nautoreject_file: reject\nautosign_grains_dir: grains\n")
	offer := func(id, key, grains string) error {
		v := b.visitor(id, key)
		v.identity.AutosignGrains = dict(t, grains)
		return v.signIn(wire.Trust{})
	}
	testfleet.ExpectError(t, "before any rule", offer("web1", "minion", "{}"), wire.Pending)
	testfleet.ExpectError(t, "before any rule", offer("web-old", "minion", "{}"), wire.Pending)
	b.write("sign", "\ufeffweb*\r\n# db1\r\n\r\n  mail[0-9]+  \r\n")
	b.write("reject", "\xff\xfe*\x00-\x00o\x00l\x00d\x00") // UTF-16
	b.write("grains/uuid", "# serials\n\n1234\n")
	b.write("grains/loose", "yes\n")
	testfleet.Must(t, os.Chmod(filepath.Join(b.dir, "grains/loose"), 0o666))
	b.write("pki/minions_autosign/once", "")
	b.write("pki/minions_autosign/late", "")
	testfleet.Must(t, os.Chtimes(filepath.Join(b.dir, "pki/minions_autosign/late"), time.Time{}, time.Now().Add(-3*time.Hour)))
	for _, c := range []struct {
		id, key, grains string
		want            error
	}{
		{"web1", "master", "{}", wire.Denied},
		{"web1", "minion", "{}", nil},
		{"mail12", "minion", "{}", nil},
		{"mail12x", "minion", "{}", wire.Pending},
		{"web-old", "minion", "{}", wire.Rejected},
		{"new-old", "minion", "{uuid: 1234}", wire.Rejected},
		{"db1", "minion", "{uuid: 123}", wire.Pending},
		{"db1", "minion", "{uuid: ''}", wire.Pending},
		{"db1", "minion", "{loose: 'yes'}", wire.Pending},
		{"db1", "minion", "{uuid: 1234}", nil},
		{"once", "minion", "{}", nil},
		{"late", "minion", "{}", wire.Pending},
	} {
		testfleet.ExpectError(t, c.id+" with "+c.grains, offer(c.id, c.key, c.grains), c.want)
	}
	testfleet.Expect(t, "accepted", b.listed(pki.Accepted), "[db1 mail12 once web1]")
	testfleet.Expect(t, "rejected", b.listed(pki.Rejected), "[new-old web-old]")
	testfleet.Expect(t, "files left to be used", b.listed("minions_autosign"), "[]")
}

func TestARemovalCanWaiveTheRotation(t *testing.T) {
	b := newBench(t, "")
	b.minion("web1")
	b.minion("web2")
	for id, rotate := range map[string]bool{"web1": false, "web2": true} {
		before := b.keyring.sharedKey()
		change := keys.NewChange(b.config, keys.Delete)
		change.Rotate = rotate
		_, err := change.Apply(t.Context(), []keys.Entry{{Folder: pki.Accepted, ID: id}})
		testfleet.Must(t, err)
		b.guardKeys(time.Now())
		if kept := b.keyring.sharedKey().Equal(before); kept == rotate || b.keyring.lookup(id) != nil {
			t.Errorf("with Rotate %v, the shared key was kept: %v, and the session is %v", rotate, kept, b.keyring.lookup(id))
		}
	}
}

func TestKeyWheel(t *testing.T) {
	b := newBench(t, "")
	public := testfleet.Key(t, "minion").Public.PEM
	for _, file := range []string{"minions_pre/a", "minions_pre/b", "minions_rejected/c", "minions/d", "minions_denied/d"} {
		b.write("pki/"+file, public)
	}
	wheel := func(words ...string) value.Value {
		return b.run(t.Context(), runners.Wheel, b.jobIDs.Next(time.Now()), words[0], function.ParseArgs(words[1:]), "test").Get("return")
	}
	for _, step := range []struct {
		words []string
		want  string
	}{
		{[]string{"key.list_all"}, "{'minions_pre': ['a', 'b'], 'minions_rejected': ['c'], 'minions': ['d'], 'minions_denied': ['d'], 'local': ['master.pem', 'master.pub']}"},
		{[]string{"key.list", "unaccepted"}, "{'minions_pre': ['a', 'b']}"},
		{[]string{"key.accept", "a,c"}, "{'minions_rejected': ['c'], 'minions': ['a']}"},
		{[]string{"key.accept_dict", "{minions_rejected: [c]}", "include_rejected=True"}, "{'minions': ['c']}"},
		{[]string{"key.reject", "[a, b]"}, "{'minions_rejected': ['b'], 'minions': ['a']}"},
		{[]string{"key.delete_dict", "{minions_denied: [d]}"}, "{'minions': ['d']}"},
		{[]string{"key.delete", "b"}, "{}"},
		{[]string{"key.finger", "a", "md5"}, "{'minions': {'a': '" + pki.Fingerprint(public, "md5") + "'}}"},
		{[]string{"key.finger_master"}, "{'local': {'master.pub': '" + pki.Fingerprint(b.keyring.pair.Public.PEM, "sha256") + "'}}"},
		{[]string{"key.print", "a"}, "{'minions': {'a': " + value.Repr(value.Str(public)) + "}}"},
	} {
		testfleet.Expect(t, step.words[0], wheel(step.words...), step.want)
	}
	made, _ := wheel("key.gen_accept", "new").(*value.Dict)
	stored, err := b.keyring.dir.Read(keys.Entry{Folder: pki.Accepted, ID: "new"})
	testfleet.Must(t, err)
	testfleet.Expect(t, "the accepted key", stored+"\n", made.Str("pub"))
	testfleet.ExpectText(t, "the private key", made.Str("priv"), "PRIVATE KEY")
	for e := b.next("salt/wheel/*/ret"); ; e = b.next("salt/wheel/*/ret") {
		if e.Data.Str("fun") == "wheel.key.gen_accept" {
			testfleet.Expect(t, "the private key on the bus", e.Data.Dict("return").Str("priv"), "**********")
			break
		}
	}
}
