package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"brine/internal/event"
	"brine/internal/history"
	"brine/internal/relay"
	"brine/internal/testfleet"
	"brine/internal/value"
)

func (d *daemon) awaitLog(text string) {
	d.t.Helper()
	d.eventually(d.name+" to log "+text, func() bool { return strings.Contains(d.log(), text) })
}

// reload replaces the test's settings, sends SIGHUP and waits for a new line of the log that holds outcome.
func (d *daemon) reload(settings, outcome string) {
	d.t.Helper()
	before := len(d.log())
	d.write(filepath.Join(d.name, d.role+".d", "test.conf"), settings)
	d.signal(syscall.SIGHUP)
	d.eventually(d.name+" to log "+outcome, func() bool { return strings.Contains(d.log()[before:], outcome) })
}

// through has the daemon started by a shell line, in which "$@" is its command.
func (d *daemon) through(line string) {
	script := d.write(filepath.Join(d.name, "bin", "salt-"+d.role), fmt.Sprintf("#!/bin/sh\nset -- %s/salt-%s \"$@\"\n%s\n", brineBin, d.role, line))
	testfleet.Must(d.t, os.Chmod(script, 0o700))
	d.bin = filepath.Dir(script)
}

func scrape(address, path string) string {
	response, err := (&http.Client{Transport: &http.Transport{DisableKeepAlives: true}}).Get("http://" + address + path)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return fmt.Sprintf("# %d\n%s", response.StatusCode, text)
}

func (f *fleet) awaitScrape(address, path string, patterns ...string) {
	f.t.Helper()
	for _, pattern := range patterns {
		line := regexp.MustCompile("(?m)^" + pattern + "$")
		f.eventually(path+" to show "+pattern, func() bool { return line.MatchString(scrape(address, path)) })
	}
}

func promtool(t *testing.T, input string, args ...string) {
	t.Helper()
	if _, err := exec.LookPath("promtool"); err != nil {
		t.Skip("promtool is not installed")
	}
	command := exec.CommandContext(t.Context(), "promtool", args...)
	command.Stdin = strings.NewReader(input)
	if out, err := command.CombinedOutput(); err != nil {
		t.Errorf("promtool %s: %v\n%s", args, err, out)
	}
}

func TestAReloadTakesWhatIsSafeNamesTheRestAndSurvivesABrokenFile(t *testing.T) {
	f := newFleet(t)
	metrics := newAddress() + ":24507"
	base := "brine: {metrics_address: '" + metrics + "'}\n"
	m := f.master("m1", base)
	web := f.minion("web1", "", m.address)
	m.reach("web1")
	f.write("new/pillar/top.sls", "base: {web: [{match: nodegroup}, app]}")
	f.write("new/pillar/app.sls", "colour: green")
	f.write("new/states/hello.txt", "hello")
	reaction := f.write("react.sls", "echo: {local.test.echo: [tgt: web, tgt_type: nodegroup, arg: [reacted]]}")
	next := base + fmt.Sprintf("nodegroups: {web: 'L@web1'}\npillar_roots: {base: [%s/new/pillar]}\nfile_roots: {base: [%[1]s/new/states]}\nreactor: ['go': [%s]]\n", f.dir, reaction) +
		"schedule: {tick: {function: event.send, args: [ticked], seconds: 1}}\n"
	m.reload(next+"auto_accept: false\n", "changed=file_roots,nodegroups,pillar_roots,reactor,schedule\n")
	testfleet.ExpectText(t, "the log", m.log(), `only after a restart" settings=auto_accept`)
	m.await("ticked")
	f.eventually("the new pillar", func() bool { return fmt.Sprint(m.ask("web1", "pillar.get", "colour")) == "green" })
	testfleet.Expect(t, "the new files", m.json("salt-run", "fileserver.file_list"), "['hello.txt']")
	f.awaitScrape(metrics, "/metrics", "brine_settings_awaiting_restart 1", "brine_reload_failed 0")

	for _, broken := range []string{"reactor: [\n", "nodegroups: {}\nmax_minions: many\n"} {
		m.reload(broken, `the old one stays in force" error="`+m.dir+"/master.d/test.conf:2")
	}
	f.awaitScrape(metrics, "/metrics", "brine_reload_failed 1")
	m.fireText("go", "x")
	f.eventually("the reaction", func() bool {
		return slices.ContainsFunc(m.events("salt/job/*/ret/web1"), func(e event.Event) bool { return e.Data.Str("return") == "reacted" })
	})
	f.minion("web2", "", m.address)
	m.reach("web2") // auto_accept is as it was
	testfleet.Expect(t, "times that web1 connected", len(m.events("brine/presence/web1")), "1")

	web.reload("brine: {log_format: json}\nlog_file: "+f.dir+"/web1/json.log\nschedule: {beat: {function: event.send, args: [beaten], seconds: 1}}\n", `"changed":"brine:log_format,log_file,schedule"`)
	m.await("beaten")
	text, _ := os.ReadFile(f.dir + "/web1/json.log")
	var line struct{ Time, Level, Msg string }
	testfleet.Must(t, json.NewDecoder(strings.NewReader(string(text))).Decode(&line))
	testfleet.Expect(t, "the new log file", line.Level, "INFO")
}

func TestMetricsFollowAFailoverAndPassPromtool(t *testing.T) {
	f := newFleet(t)
	metrics := newAddress() + ":24507"
	first, second := f.master("m1", ""), f.master("m2", "brine: {metrics_address: '"+metrics+"'}\nrest_cherrypy: {host: "+newAddress()+", port: 24580, disable_ssl: true}")
	route := f.route(first)
	f.minion("web1", "master_type: failover\n", route.address, second.address)
	first.reach("web1")
	route.both((*relay.Relay).Close)
	second.reach("web1")
	second.ask("web1", "no.such")
	f.awaitScrape(metrics, "/metrics", "brine_failovers_total 1", "brine_link_losses_total 1", "brine_minions_on_standby 1", `brine_deaf_seconds_total \d+\.\d+`,
		`brine_links{state="up"} 1`, "brine_minions_connected 1", `brine_keys{state="accepted"} 1`, `brine_returns_total{result="failed"} 1`, `brine_healthy{check="history"} 1`)
	f.awaitScrape(metrics, "/healthz", "# 200", "master: ok", "api: ok")

	text := scrape(metrics, "/metrics")
	testfleet.Expect(t, "a minion's id in a label", strings.Contains(text, "web1"), "false")
	rules, err := os.ReadFile("../packaging/prometheus/alerts.yaml")
	testfleet.Must(t, err)
	for _, name := range regexp.MustCompile(`\bbrine_\w+`).FindAllString(string(rules), -1) {
		if !strings.HasPrefix(name, "brine_watch_") && !strings.HasPrefix(name, "brine_cluster_") {
			testfleet.Expect(t, name+", which an alert uses, is served", strings.Contains(text, "# TYPE "+name+" "), "true")
		}
	}
	promtool(t, text, "check", "metrics")
}

func TestTheAlertRules(t *testing.T) {
	t.Parallel()
	promtool(t, "", "test", "rules", "../packaging/prometheus/alerts_test.yaml")
}

func TestAWatchServesMetricsAndFailsItsHealthWhileItsSourceIsDown(t *testing.T) {
	f := newFleet(t)
	m, metrics := f.master("m1", ""), newAddress()+":24507"
	startPiped(t, []string{"XDG_STATE_HOME=" + f.dir}, "daemon", "--watch", "one="+m.dir+"/run/master_event_pub.ipc", "--metrics-address", metrics)
	f.awaitScrape(metrics, "/healthz", "# 200", "source one: ok")
	f.minion("web1", "", m.address)
	f.awaitScrape(metrics, "/metrics", `brine_links{source="one",state="up"} 1`)
	returned := event.Event{Tag: event.ReturnTag("1", "old"), Data: value.NewDict().SetStr("jid", "1").SetStr("id", "old").Set("return", nil)}
	testfleet.Must(t, m.client.Fire(t.Context(), returned, returned)) // as a stock master lets through
	f.awaitScrape(metrics, "/metrics", `brine_duplicates_total{source="one"} 1`, `brine_returns_total{source="one",result="ok"} 1`)
	m.stop()
	f.awaitScrape(metrics, "/healthz", "# 503", "source one: failing: .*")
	f.awaitScrape(metrics, "/metrics", `brine_watch_gaps_total{source="one"} [1-9]`)
	promtool(t, scrape(metrics, "/metrics"), "check", "metrics")
}

func TestADaemonTellsSystemdHowItIs(t *testing.T) {
	f := newFleet(t)
	manager, err := net.ListenPacket("unixgram", f.dir+"/notify")
	testfleet.Must(t, err)
	defer manager.Close()
	hears := func(pattern string) {
		t.Helper()
		testfleet.Must(t, manager.SetReadDeadline(time.Now().Add(testfleet.Patience)))
		for message, n := make([]byte, 1024), 0; !regexp.MustCompile(pattern).Match(message[:n]); {
			if n, _, err = manager.ReadFrom(message); err != nil {
				t.Fatalf("waiting for %s: %v", pattern, err)
			}
		}
	}
	m := f.master("m1", "")
	web := f.newMinion("web1", "", m.address)
	web.through("NOTIFY_SOCKET=" + f.dir + `/notify WATCHDOG_USEC=4000000 exec "$@"`)
	web.launch()
	hears(fmt.Sprintf("^READY=1\nMAINPID=%d\n", web.process.Process.Pid))
	hears("^WATCHDOG=1$")
	web.write("web1/minion.d/test.conf", "master_port: 1")
	web.signal(syscall.SIGHUP)
	hears("^RELOADING=1\nMONOTONIC_USEC=[1-9]")
	hears("(?s)^READY=1.*a restart is needed for master_port")
	m.reach("web1")
	testfleet.Expect(t, "what a job inherits", m.ask("web1", "cmd.run", "echo [$NOTIFY_SOCKET$WATCHDOG_USEC]"), "'[]'")
	web.signal(syscall.SIGTERM)
	hears("^STOPPING=1$")
}

func TestADaemonGoesIntoTheBackgroundOnceItServes(t *testing.T) {
	f := newFleet(t)
	m := f.newMaster("m1", "")
	pidFile := m.dir + "/var/run/salt-master.pid"
	testfleet.Expect(t, "starting", m.command("salt-master", "-d"), result{}.String())
	text, _ := os.ReadFile(pidFile)
	pid, err := strconv.Atoi(string(text))
	testfleet.Must(t, err)
	defer func() {
		testfleet.Must(t, syscall.Kill(pid, syscall.SIGTERM))
		f.eventually("the pid file to go", func() bool { _, err := os.Stat(pidFile); return err != nil })
	}()
	conn, err := net.Dial("tcp", m.address+":"+requestPort)
	testfleet.Must(t, err)
	_ = conn.Close()
	testfleet.ExpectText(t, "the log file", strings.Join(f.lines("m1/var/log/salt/master"), " "), "master started")

	second := m.command("salt-master", "-d")
	testfleet.ExpectText(t, "a second master", second.String(), "exit status 1\nstdout: \nstderr: salt-master: another process is serving")
	after, _ := os.ReadFile(pidFile)
	testfleet.Expect(t, "the pid file after that", string(after), string(text))
}

func TestAMasterBecomesItsUserAndRootsCommandsStillWork(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can change users")
	}
	f := newFleet(t)
	m := f.newMaster("m1", "user: nobody\nauto_accept: false\n")
	openToAll(t, f.dir, m.dir, m.dir+"/master", m.dir+"/master.d", m.dir+"/master.d/test.conf")
	outside := f.write("outside/secret", "root's")
	f.write("m1/cache/.root_key", "of a run as root")
	f.write("m1/cache/.nobody_key", "of a stock master")
	testfleet.Must(t, os.Symlink(filepath.Dir(outside), m.dir+"/cache/link"))
	testfleet.Must(t, os.Link(outside, m.dir+"/cache/other-name"))
	m.start()
	tasks, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/status", m.process.Process.Pid))
	for _, task := range tasks {
		status, _ := os.ReadFile(task)
		testfleet.ExpectText(t, task, string(status), "Uid:\t65534\t65534\t65534\t65534\nGid:\t65534\t65534\t65534\t65534\n")
	}
	f.minion("web1", "", m.address)
	m.await("salt/auth")
	m.command("salt-key", "-y", "-a", "web1")
	m.reach("web1")
	testfleet.Expect(t, "salt", m.json("salt", "web1", "test.ping"), "{'web1': True}")
	own, _ := os.ReadFile(m.dir + "/cache/.nobody_key")
	forRoot, _ := os.ReadFile(m.dir + "/cache/.root_key")
	testfleet.Expect(t, "the secret that Salt's commands read", string(own), string(forRoot))
	testfleet.Expect(t, "salt-run", m.json("salt-run", "manage.up"), "['web1']")
	testfleet.Expect(t, "salt-key", m.command("salt-key", "--gen-signature", "--auto-create").status, "0")
	m.reload("user: nobody\nauto_accept: false\nnodegroups: {a: web1}", "changed=nodegroups")
	testfleet.Expect(t, "exit status", m.stop(), "0")
	testfleet.Expect(t, "salt-run without a master", m.command("salt-run", "jobs.list_jobs").status, "0")

	roots := execute(t, "find", m.dir+"/pki", m.dir+"/cache", m.dir+"/run", m.dir+"/var/log/salt", filepath.Dir(outside), "-uid", "0", "-printf", "%f ")
	testfleet.Expect(t, "what root owns", len(strings.Fields(roots.stdout)), "4")
	testfleet.ExpectText(t, "what root owns", roots.stdout, "outside secret")
	pid, _ := os.ReadFile(m.dir + "/var/run/salt-master.pid")
	testfleet.Expect(t, "the pid file", string(pid), "")
}

func TestAStuckMasterStopsFeedingTheWatchdog(t *testing.T) {
	f := newFleet(t)
	manager, err := net.ListenPacket("unixgram", f.dir+"/notify")
	testfleet.Must(t, err)
	defer manager.Close()
	fedWithin := func(limit time.Duration) bool {
		testfleet.Must(t, manager.SetReadDeadline(time.Now().Add(limit)))
		for message := make([]byte, 1024); ; {
			if n, _, err := manager.ReadFrom(message); err != nil || string(message[:n]) == "WATCHDOG=1" {
				return err == nil
			}
		}
	}
	m := f.newMaster("m1", "")
	m.through("NOTIFY_SOCKET=" + f.dir + `/notify WATCHDOG_USEC=200000 exec "$@"`)
	m.start()
	testfleet.Expect(t, "fed at first", fedWithin(testfleet.Patience), "true")

	// While another process holds the history's lock, the master's writer cannot go on.
	db, err := history.Connect(history.Path(m.dir+"/cache"), url.Values{})
	testfleet.Must(t, err)
	defer db.Close()
	db.SetMaxOpenConns(1)
	_, err = db.ExecContext(t.Context(), "BEGIN IMMEDIATE")
	testfleet.Must(t, err)
	m.fireText("waits", "x")
	f.eventually("a silence", func() bool { return !fedWithin(time.Second) })
	_, err = db.ExecContext(t.Context(), "ROLLBACK")
	testfleet.Must(t, err)
	testfleet.Expect(t, "fed again", fedWithin(testfleet.Patience), "true")
}
