package e2e

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"brine/internal/client"
	"brine/internal/event"
	"brine/internal/testfleet"
	"brine/internal/value"
)

func TestAClusterKeepsUsersAndPeersToTheirOwn(t *testing.T) {
	f := newFleet(t)
	a, b, _ := f.clusterOf(postgres.Database(t), "sharedsecret: right\nexternal_auth: {sharedsecret: {ops: [{far: [test.echo]}]}}\npeer: {other: [{far: [test.echo]}]}\n")
	f.minion("far", "", b.address)
	f.minion("other", "", b.address)
	a.reach("far")
	a.reach("other")

	// This is how a user who cannot read the bus hears returns.
	ctx, cancel := context.WithTimeout(t.Context(), testfleet.Patience)
	defer cancel()
	token, err := a.client.LogIn(ctx, "sharedsecret", "ops", "right")
	testfleet.Must(t, err)
	returns, err := event.Subscribe(ctx, filepath.Join(a.dir, "run", client.LoginSocket))
	testfleet.Must(t, err)
	defer returns.Close()
	testfleet.Must(t, returns.Introduce(token))
	a.ask("far", "test.echo", "root's")
	echo := func(through *master, target string) error {
		_, err := through.client.WithToken(token).Publish(ctx, client.Job{Target: value.Str(target), Fun: value.Str("test.echo"), Arg: []value.Value{value.Str("mine")}})
		return err
	}
	testfleet.ExpectText(t, "another member's minion outside the list", fmt.Sprint(echo(a, "*")), "Authorization error")
	testfleet.ExpectText(t, "the token on another member", fmt.Sprint(echo(b, "far")), "Authentication error")
	testfleet.Must(t, echo(a, "f*"))
	heard, err := returns.Next()
	testfleet.Must(t, err)
	testfleet.Expect(t, "the first return heard", heard.Data.Str("return"), "mine")

	testfleet.Expect(t, "a peer's job", a.ask("other", "publish.publish", "far", "test.echo", "hi"), "{'far': 'hi'}")
	testfleet.Expect(t, "a job of a minion that is no peer", a.ask("far", "publish.publish", "other", "test.echo", "hi"), "{}")
	a.ask("far", "event.send", "salt/job/1/ret/other")
	a.ask("far", "event.send", "last")
	a.await("last")
	if slices.ContainsFunc(a.events("*"), func(e event.Event) bool {
		return strings.HasPrefix(e.Tag, "salt/job/1/") || strings.Contains(value.Repr(e.Data), token)
	}) {
		t.Error("a forged return or a token is on the bus")
	}
}
