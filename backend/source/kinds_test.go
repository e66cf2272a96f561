package source

import (
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"brine/internal/client"
	"brine/internal/event"
	"brine/internal/value"
)

func TestAStockMinionsBusComesWithoutItsCredentials(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.write("minion", "id: web1\nsock_dir: "+s.dir)
	var err error
	s.listener, err = net.Listen("unix", filepath.Join(s.dir, "minion_event_659a7fb2af_pub.ipc")) // as Salt names it for web1
	check(t, err)
	r := watch(t, Options{}, filepath.Join(s.dir, "minion"))
	s.fire("salt/auth/creds", `{"creds": {"aes": "secret"}}`)
	s.fire("fire_master", `{"tok": "secret", "tag": "x"}`)
	if line := r.expect("Description", "Connected").next().JSON(); !strings.Contains(line, `"source":"web1","tag":"fire_master","data":{"tag":"x"}`) {
		t.Errorf("got %s", line)
	}
}

func TestSavedSources(t *testing.T) {
	s := newSite(t)
	t.Setenv("BRINE_CONFIG", filepath.Join(s.dir, "config.yaml"))
	s.write("config.yaml", "\ufeffsources:\r\n  here: .\r\n  far: {where: \"ssh://me@salt1:22/it's here\", brine: /opt/b in}\r\ndefault: far\r\n")
	sources, err := Open([]string{"here", "other=far"})
	check(t, err)
	args := sources[1].master.remote.args
	got := fmt.Sprintf("%s %s %s %q", sources[0].name, sources[0].Settings().SockDir, sources[1].name, args[len(args)-7:])
	if want := fmt.Sprintf("here %s other %q", s.dir, []string{"-p", "22", "-l", "me", "--", "salt1", `'/opt/b in' serve-source -- '/it'\''s here'`}); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	s.write("open", "secret")
	check(t, os.Chmod(filepath.Join(s.dir, "open"), 0o604))
	for text, want := range map[string]string{
		"source: {}":                  "source is no setting",
		"sources: [a]":                "must map names",
		"sources: {a: {eauth: pam}}":  "a: a source needs a where",
		"sources: {a: .}\ndefault: b": "b is not among",
		"sources: {a: {where: 'https://me@h', password: x}}":         "password is no setting",
		"sources: {a: {where: 'ssh://h', ca_file: x}}":               "ca_file is no setting",
		"sources: {a: {where: 'https://me@h', password_file: open}}": "open to every user",
		"sources: {a: 'https://me:pw@h'}":                            "may not be in a URL",
	} {
		s.write("config.yaml", text)
		if _, err := Open([]string{"a"}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestAFarMastersHistoryComesByOurClock(t *testing.T) {
	t.Parallel()
	s, now := newSite(t), time.Now()
	s.storeEvent("just now", now.Add(time.Hour))
	theirIn, ourOut := io.Pipe()
	ourIn, theirOut := io.Pipe()
	defer ourOut.Close()
	served := make(chan error, 1)
	go func() {
		served <- Serve(t.Context(), s.dir, theirIn, theirOut, func() time.Time { return time.Now().Add(time.Hour) })
	}()
	far := &session{in: ourOut, out: event.NewReader(ourIn)}
	check(t, far.readClock())
	check(t, far.send(opHistory, value.NewDict()))
	frame, err := far.receive()
	check(t, err)
	check(t, <-served)
	if e := far.storedEvent(frame.Data); e.Tag != "just now" || e.Received.Sub(now).Abs() > far.skew.Within+time.Millisecond {
		t.Errorf("got %v at %v, with skew %+v", e.Tag, e.Received.Sub(now), far.skew)
	}
}

func TestPredictingFromAStockCache(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	for _, id := range []string{"new", "old", "other", "silent"} {
		s.write("pki/minions/"+id, "key")
	}
	s.write("cache/grains/new.p", string(s.packed(`{"role": "web"}`)))
	s.write("cache/grains/other.p", string(s.packed(`{"role": "db"}`)))
	s.write("cache/minions/old/data.p", string(s.packed(`{"grains": {"role": "web"}, "pillar": {"v": 1}}`)))
	m, err := openFolder(s.dir)
	check(t, err)
	for expression, want := range map[string]string{"G@role:web": "{[new old] [silent] []}", "I@v:1": "{[old] [silent] []}", "L@new,gone": "{[new] [] [gone]}"} {
		got, err := m.Predict(t.Context(), client.Job{Target: value.Str(expression), TargetType: "compound"})
		if fmt.Sprint(got) != want {
			t.Errorf("%s: got %v, %v; want %s", expression, got, err, want)
		}
	}
}

func TestSearchingFindsTheNewestAndNoMaskedValue(t *testing.T) {
	t.Parallel()
	s, now := newSite(t), time.Now()
	for i, tag := range []string{"app/a", "app/b", "other", "app/c", "app/late"} {
		s.store("INSERT INTO events (time, tag, data) VALUES (?, ?, ?)", now.UnixMicro()+int64(i), tag, s.packed(`{"pillar": {"key": "secret"}}`))
	}
	sources, err := Open([]string{s.dir})
	check(t, err)
	for word, want := range map[string]string{"APP": "app/b app/c ", "secret": ""} {
		found, err := sources[0].Stored(t.Context(), Query{Before: now.Add(4 * time.Microsecond), Words: []string{word}, Limit: 2})
		got := ""
		for _, o := range found {
			got += gist(o) + " "
		}
		if got != want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", word, got, err, want)
		}
	}
}
