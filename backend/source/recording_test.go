package source

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"brine/internal/event"
	"brine/internal/value"
)

const fixture = "testdata/recording-v1.jsonl"

func replayAll(t *testing.T, spec string) (all []Observation) {
	feed := watch(t, Options{}, spec).feed
	for {
		batch, err := feed.Next(t.Context())
		if errors.Is(err, io.EOF) {
			return all
		}
		check(t, err)
		all = append(all, batch...)
	}
}

func rerecord(t *testing.T, spec string, reveal bool) (path, text string) {
	path = filepath.Join(t.TempDir(), "copy")
	recorder, err := Record(path, reveal)
	check(t, err)
	for _, o := range replayAll(t, spec) {
		recorder.Write(o)
	}
	check(t, recorder.Close())
	written, err := os.ReadFile(path)
	check(t, err)
	return path, string(written)
}

func TestVersion1IsReadAndWrittenUnchanged(t *testing.T) {
	want, err := os.ReadFile(fixture)
	check(t, err)
	edited := filepath.Join(t.TempDir(), "edited")
	check(t, os.WriteFile(edited, []byte("\ufeff"+strings.ReplaceAll(string(want), "\n", " \r\n\r\n")), 0o600))
	for _, path := range []string{fixture, edited} {
		if _, got := rerecord(t, path, true); got != string(want) {
			t.Errorf("%s came back as:\n%s", path, got)
		}
	}
}

func TestRecordingIsPrivateAndHoldsNoPillarValue(t *testing.T) {
	path, text := rerecord(t, fixture, false)
	if info, _ := os.Stat(path); info.Mode().Perm() != 0o600 || strings.Contains(text, "hunter") || strings.Contains(text, "0d1ge57") {
		t.Errorf("mode %v, text:\n%s", info.Mode(), text)
	}
	var pillars []*value.Dict
	for _, o := range replayAll(t, path) {
		if p, ok := o.Fact.(Pillar); ok && p.Masked {
			pillars = append(pillars, p.Data)
		}
	}
	if pillars[0].Str("user") != pillars[1].Str("user") || pillars[0].Str("password") == pillars[1].Str("password") {
		t.Errorf("the stand-ins lose the diff: %s, %s", value.JSON(pillars[0]), value.JSON(pillars[1]))
	}
	if _, err := Record(path, false); err == nil {
		t.Error("an existing recording was overwritten")
	}
}

func TestPlainJSONOutputAndATornEndReplay(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out.json")
	const start = `{"time":"2026-01-02T03:04:05Z","source":"a",`
	lines := start + `"tag":"one","data":{}}` + "\n" + start + `"gap":true,"down":true}` + "\n" + start + `"tag":"two","data":{}}` + "\n" + start
	check(t, os.WriteFile(path, []byte(lines), 0o600))
	r := watch(t, Options{}, "old="+path).expect("Description", "Connected", "one", "gap true", "Connected", "two")
	if last := r.next(); gist(last) != "gap false" || last.Source != "old" {
		t.Errorf("got %s", last.JSON())
	}
}

func TestMasked(t *testing.T) {
	for given, want := range map[string]string{
		`{"fun":"pillar.items","return":{"a":[1,"s"]}}`:                                    `{"fun":"pillar.items","return":{"a":["*","*"]}}`,
		`{"fun":["test.ping","pillar.get"],"return":{"pillar.get":"s"}}`:                   `{"fun":["test.ping","pillar.get"],"return":{"pillar.get":"*"}}`,
		`{"fun":"runner.cache.pillar","return":{"web":{"a":1}}}`:                           `{"fun":"runner.cache.pillar","return":{"web":{"a":"*"}}}`,
		`{"fun":"config.get","return":"s"}`:                                                `{"fun":"config.get","return":"*"}`,
		`{"arg":["web",{"__kwarg__":true,"pillar":{"a":"s"}}]}`:                            `{"arg":["web",{"__kwarg__":true,"pillar":{"a":"*"}}]}`,
		`{"fun_args":["pillar={a: s}"],"return":true}`:                                     `{"fun_args":["pillar=*"],"return":true}`,
		`{"fun":"runner.salt.execute","fun_args":["*","pillar.items"],"return":{"a":"s"}}`: `{"fun":"runner.salt.execute","fun_args":["*","pillar.items"],"return":{"a":"*"}}`,
		`{"fun":"file.read","fun_args":["config.yaml"],"return":"s"}`:                      `{"fun":"file.read","fun_args":["config.yaml"],"return":"s"}`,
		`{"fun":"runner.jobs.lookup_jid","return":{"a":"s"}}`:                              `{"fun":"runner.jobs.lookup_jid","return":{"a":"*"}}`,
		`{"return":{"fun":"shadow.set_password","arg":["a","s"]}}`:                         `{"return":{"fun":"shadow.set_password","arg":["*","*"]}}`,
		`{"headers":{"Authorization":"s"},"db_pass":1,"token":"","gen_password":true}`:     `{"headers":{"Authorization":"*"},"db_pass":"*","token":"","gen_password":true}`,
		`{"diff":"+secret: s\n+a: b","arg":["password=s","https://a:s@b"]}`:                `{"diff":"+secret: *\n+a: b","arg":["password=*","https://*@b"]}`,
		`{"return":{"1":{"Function":"shadow.set_password","Arguments":["a","s"]}}}`:        `{"return":{"1":{"Function":"shadow.set_password","Arguments":["*","*"]}}}`,
		`{"fun":"publish.publish","arg":["db1","shadow.set_password","s"]}`:                `{"fun":"publish.publish","arg":["*","*","*"]}`,
		`{"a":1,"cmd_|-x token=s_|-run":2,"cmd_|-x token=t_|-run":3,"b":4}`:                `{"a":1,"cmd_|-x token=*_|-run":2,"cmd_|-x token=*2_|-run":3,"b":4}`,
		`{"fun":"sdb.set,test.ping","arg":[["s"],[]]}`:                                     `{"fun":"sdb.set,test.ping","arg":[["*"],[]]}`,
		`{"fun":"saltutil.refresh_pillar","return":true}`:                                  `{"fun":"saltutil.refresh_pillar","return":true}`,
	} {
		e := NewEvent(event.Event{Tag: "x", Data: dict(t, given)})
		masked, changed := e.Masked()
		if got := strings.ReplaceAll(value.JSON(masked.Data), Mask, "*"); got != want || changed != (given != want) || value.JSON(e.Data) != given {
			t.Errorf("%s: got %s, changed %v", given, got, changed)
		}
	}
}
