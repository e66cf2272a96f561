package e2e

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"brine/internal/client"
	"brine/internal/testfleet"
	"brine/internal/value"
)

// Every secret below is "planted-" and a word that says where.
const secretSettings = `
log_level: debug
log_level_logfile: debug
sharedsecret: planted-shared
external_auth: {sharedsecret: {ops: ['.*', '@runner', '@wheel']}}
netapi_enable_clients: [local, runner, wheel]
rest_cherrypy: {host: %[1]s, port: 24580, disable_ssl: true}
gitfs_remotes: ['http://deploy:planted-git@%[1]s:24581/states.git']
gitfs_insecure_auth: true
fileserver_backend: [roots, gitfs]
reactor: [{'salt/netapi/hook/*': [%[2]s/react.sls]}]
brine: {metrics_address: '%[1]s:24507', cluster: '%[3]s'}
`

// secretsIn lists the secrets that a text holds, each with what stands before it.
func secretsIn(text string, more ...string) []string {
	pattern := `planted-\w+|PRIVATE KEY-----(?:\s|\\n)+\w`
	for _, secret := range more {
		pattern += "|" + regexp.QuoteMeta(secret)
	}
	return regexp.MustCompile(`.{0,80}(?:`+pattern+`)`).FindAllString(text, -1)
}

// plantSecrets has a master and its minion handle secrets in every way, and returns a token that was used.
func (a *apiMaster) plantSecrets() (token string) {
	token = a.open(apiRequest{Path: "/login", Body: `{"username": "ops", "password": "planted-shared", "eauth": "sharedsecret"}`}).Header.Get("X-Auth-Token")
	session := map[string]string{"X-Auth-Token": token, "Authorization": "Bearer planted-header"}
	for _, try := range [][3]string{
		{"401", "/login", `{"username": "ops", "password": "planted-wrong", "eauth": "sharedsecret"}`},
		{"400", "/login", `{"username": "ops", "password": "planted-torn`},
		{"200", "/run", `{"username": "ops", "password": "planted-shared", "eauth": "sharedsecret", "client": "runner", "fun": "cache.pillar", "tgt": "web1"}`},
		{"200", "/run", `{"token": "` + token + `", "client": "local", "tgt": "web1", "fun": "pillar.get", "arg": ["db:word"]}`},
		{"200", "/", `{"client": "wheel", "fun": "key.gen"}`},
		{"404", "/nowhere?token=planted-query", ""},
		{"200", "/hook/deploy", `{"api_key": "planted-hook"}`},
	} {
		testfleet.ExpectText(a.t, try[2], a.send(apiRequest{Path: try[1], Body: try[2], Headers: session})[:3], try[0])
	}
	a.await("brine/reactor/fired")
	for _, line := range []string{
		`salt web1 state.apply app pillar={"given":"planted-argument"}`, "salt web1 test.arg db_password=planted-keyword", "salt web1 shadow.set_password no-such-user planted-hash crypt=x",
		"salt web1 cp.get_url http://me:planted-login@" + a.host + ":24581/x", "salt web1 config.get db", "salt web1 grains.items", "salt web1 pillar.items pillarenv=torn",
		"salt -a sharedsecret --username ops --password planted-shared web1 test.ping",
		"salt-run jobs.list_jobs", "salt-run salt.execute web1 pillar.items", "salt-run config.get sharedsecret", "salt-run fileserver.update",
	} {
		words := strings.Fields(line)
		if out := a.command(words[0], append(words[1:], "--log-level=debug")...); len(secretsIn(out.stderr)) > 0 {
			a.t.Errorf("%s logged a secret: %s", line, out.stderr)
		}
	}
	return token
}

func TestSecretsAreShownOnlyWhenAskedFor(t *testing.T) {
	f := newFleet(t)
	a := &apiMaster{host: newAddress(), http: new(http.Client)}
	a.url = "http://" + a.host + ":24580"
	cluster := "postgres://brine:planted-cluster@" + a.host + ":24581/brine" // nothing listens there
	f.write("pillar/top.sls", "base: {'*': [data]}\n")
	f.write("pillar/data.sls", "db: {word: planted-pillar}\n")
	f.write("torn/top.sls", "torn: {'*': [yaml, jinja]}\n")
	f.write("torn/yaml.sls", "first: planted-above\nword: [planted-yaml\nlast: planted-below\n")
	f.write("torn/jinja.sls", "first: planted-above\nword: planted-jinja {{ nope }}\nlast: planted-below\n")
	f.write("states/app.sls", f.dir+"/app.conf:\n  file.managed:\n    - contents: 'password = {{ pillar.db.word }}'\ntrue --token=planted-name: cmd.run\n")
	f.write("app.conf", "password = planted-old\n")
	f.write("react.sls", "tell: {local.test.arg: [{tgt: web1}, {args: [{api_key: {{ data.post.api_key | json }} }]}]}")
	a.master = f.master("m1", fmt.Sprintf(secretSettings, a.host, f.dir, cluster)+fmt.Sprintf("pillar_roots: {base: [%s/pillar], torn: [%[1]s/torn]}\n", f.dir))
	tail := startPiped(t, nil, "tail", a.dir, "--record", filepath.Join(f.dir, "recording"))
	tail.read(tail.stderr, "listening")
	tailed := make(chan []byte)
	go func() {
		text, _ := io.ReadAll(tail.stdout)
		tailed <- text
	}()
	web := f.minion("web1", "log_level: debug\nlog_level_logfile: debug\npillarenv: base\ngrains: {api_token: planted-grain}\n", a.address)
	a.reach("web1")
	token := a.plantSecrets()

	shown := map[string]string{"the master's metrics": scrape(a.host+":24507", "/metrics") + scrape(a.host+":24507", "/healthz")}
	f.write("pillar/data.sls", "db: {word: planted-changed}\nword: [planted-yaml\n")
	a.ask("web1", "saltutil.refresh_pillar")
	web.awaitLog("pillar is stale")
	web.kill()
	term := consoleOn(t, a.master).shows(`1 gone`)
	for _, look := range [][2]string{{"1\r", "(?s)last refresh failed.*api_token"}, {"2/app.conf\rH", `ret/web1`}, {"\r", `\+password = \*`}, {"3\r", `db:word +••••`}, {"5", "db_password"}, {"/state.apply\r\r\r", "true --token"}} {
		term.press(look[0]).shows(look[1])
	}
	term.press(":export " + f.dir + "/incident.md\r").shows("Saved, with secrets masked")
	_, shown["the console"] = term.output()
	brine := func(line string) string {
		return execute(t, filepath.Join(brineBin, "brine"), append(strings.Fields(line), "-c", a.dir)...).String()
	}
	for _, line := range []string{"status --json", "why web1", "timeline --json", "pillar diff web1", "check"} {
		shown["brine "+line] = brine(line)
	}
	testfleet.Must(t, tail.process.Process.Signal(syscall.SIGTERM))
	shown["the tail"] = string(<-tailed) + tail.exitsWith(143)
	for _, name := range []string{"recording", "incident.md", "m1/console.log", "m1/var/log/salt/master", "web1/console.log", "web1/var/log/salt/minion"} {
		shown[name], _ = value.AsString(f.read(name))
	}
	for where, text := range shown {
		if found := secretsIn(text, token, string(f.read("m1/cache/."+client.UserName()+"_key").(value.Bytes))); len(found) > 0 || !strings.Contains(text, "web1") && !strings.Contains(text, "brine_") {
			t.Errorf("%s holds %q, in %d bytes", where, found, len(text))
		}
	}
	revealed := brine("tail --reveal --since 1h --timeout 0.5")
	for _, where := range strings.Fields("pillar argument keyword hash login grain hook header shared old name") {
		testfleet.ExpectText(t, "what --reveal shows", revealed, "planted-"+where)
	}
}

// Folders are as open as a stock Salt leaves them, and the umask hides nothing, so each file must keep others out by itself.
func TestNoFileOfADaemonIsOpenToOthers(t *testing.T) {
	f := newFleet(t)
	f.write("states/app.sls", f.dir+"/app.conf:\n  file.managed:\n    - source: salt://app.sls\n    - backup: minion\n")
	testfleet.Must(t, os.Chmod(f.write("app.conf", "old"), 0o644))
	m := f.newMaster("m1", "file_recv: true")
	web := f.newMinion("web1", "", m.address)
	for _, d := range []*daemon{m.daemon, web.daemon} {
		testfleet.Must(t, errors.Join(os.Mkdir(d.dir+"/cache", 0o755), os.Mkdir(d.dir+"/run", 0o755)))
		d.through(`umask 0; exec "$@"`)
	}
	m.start()
	web.launch()
	m.reach("web1")
	for _, line := range []string{"state.apply app", "cp.cache_local_file DIR/app.conf", "cp.push DIR/app.conf", "cp.get_template salt://app.sls ", "mine.send test.ping"} {
		words := strings.Split(strings.ReplaceAll(line, "DIR", f.dir), " ")
		if done := m.await("salt/job/" + m.publish("web1", words[0], words[1:]...) + "/ret/web1").Data; !done.Bool("return") || done.Int("retcode") != 0 {
			t.Errorf("%s gave %s", line, value.Repr(done))
		}
	}
	upkeep := func(command string) {
		testfleet.Expect(t, command, execute(t, "sh", "-c", fmt.Sprintf("umask 0; %s/brine %s -c %s %[3]s/cache/backup", brineBin, command, m.dir)).stderr, "")
	}
	upkeep("backup")
	open := openToOthers(t, m.dir, web.dir)
	m.stop()
	upkeep("restore")
	testfleet.Expect(t, "what others may open", append(open, openToOthers(t, m.dir)...), "[]")
}

// openToOthers lists what others can read or write among daemons' keys, caches, sockets and logs.
func openToOthers(t *testing.T, dirs ...string) (open []string) {
	for _, dir := range dirs {
		for _, folder := range []string{"pki", "cache", "run", "var/log/salt"} {
			top := filepath.Join(dir, folder)
			testfleet.Must(t, filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
				if err != nil || path == top {
					return err
				}
				info, err := entry.Info()
				switch {
				case err != nil: // a temporary file
				case info.IsDir() && info.Mode().Perm()&0o077 == 0:
					return fs.SkipDir
				case info.Mode().Perm()&0o022 != 0, info.Mode().Perm()&0o044 != 0 && !info.IsDir() && !strings.HasSuffix(path, ".pub"):
					open = append(open, fmt.Sprint(path, " ", info.Mode()))
				}
				return nil
			}))
		}
	}
	return open
}
