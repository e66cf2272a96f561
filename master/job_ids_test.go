package master

import (
	"os"
	"strconv"
	"testing"

	"brine/internal/client"
	"brine/internal/function"
	"brine/internal/value"
)

func TestUniqueJIDEndsTheMastersIDsWithItsPID(t *testing.T) {
	b := newBench(t, reactToDeploy+"unique_jid: true")
	b.write("react.sls", "echo: {local.test.ping: [{tgt: web1}]}")
	b.minion("web1").request("{cmd: _minion_event, tag: deploy/app, data: {}}")
	reaction := b.next("salt/job/*/new").Data.Str("jid")
	publish := func(jid string) string {
		published, err := b.client.Publish(t.Context(), client.Job{Target: value.Str("web1"), Fun: value.Str("test.ping"), JID: jid})
		expectError(t, "publishing", err, nil)
		return published.JID
	}
	for _, jid := range []string{reaction, publish("")} {
		expect(t, "the suffix", jid[20:], "_"+strconv.Itoa(os.Getpid()))
		expect(t, "typed as an argument", value.Tuple(function.ParseArgs([]string{jid})), "('"+jid+"',)")
	}
	expect(t, "an id that was asked for", publish("mine"), "mine")
}
