package e2e

import (
	"archive/zip"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"brine/internal/event"
	"brine/internal/relay"
	"brine/internal/testfleet"
	"brine/internal/value"
)

// windowsFleet is a master, and a minion that is a service with Salt's usual paths.
type windowsFleet struct {
	wine
	*master
	t *testing.T
}

// A prefix is slow to make and has one service of a name, so the parts share it in turn.
func TestWindowsMinion(t *testing.T) {
	shared := newWine(t)
	part := func(name string, test func(*testing.T, wine, *fleet)) {
		t.Run(name, func(t *testing.T) {
			test(t, wine{t, shared.launcher, shared.prefix}, &fleet{t: t, dir: testfleet.Dir(t), masterBin: brineBin})
		})
	}
	part("refusals", testWindowsRefusals)
	for name, test := range map[string]func(windowsFleet){
		"grains": testWindowsGrains, "cmd": testWindowsCommands, "powershell": testPowerShell, "files": testWindowsFiles,
		"lacks": testWindowsLacks, "trees": testWindowsProcessTrees, "service": testWindowsService,
	} {
		part(name, func(t *testing.T, w wine, f *fleet) {
			m := f.master("m1", "")
			w.serve(windowsRoot, "master: "+m.address+"\r\nuser: SYSTEM\r\nipc_mode: tcp\r\nmultiprocessing: False\r\n")
			m.reach("WIN1")
			test(windowsFleet{w, m, t})
		})
	}
	part("failover between brine masters", testWindowsFailover)
	part("failover between stock masters", func(t *testing.T, w wine, f *fleet) {
		f.masterBin = saltBin(t)
		testWindowsFailover(t, w, f)
	})
}

func (w windowsFleet) job(fun string, args ...string) value.Value {
	w.t.Helper()
	return w.ask("WIN1", fun, args...)
}

// says checks a job's result, as text.
func (w windowsFleet) says(want, fun string, args ...string) {
	w.t.Helper()
	if got := value.Text(w.job(fun, args...)); got != want {
		w.t.Errorf("%s %q: got %q, want %q", fun, args, got, want)
	}
}

func (w windowsFleet) mentions(part, fun string, args ...string) {
	w.t.Helper()
	testfleet.ExpectText(w.t, fmt.Sprintf("%s %q", fun, args), value.Text(w.job(fun, args...)), part)
}

func (w windowsFleet) stopService() {
	w.t.Helper()
	w.must("sc", "stop", "brine-minion")
	w.eventually("the service to end", func() bool { return !w.runs("service run") })
}

func testWindowsRefusals(t *testing.T, w wine, _ *fleet) {
	w.write(`C:\broken\minion`, "master: 127.0.0.1\r\ndisable_modules: [cmd]\r\n")
	for _, c := range [][]string{
		{"master does not run on Windows", "master"}, {"run the minion as a service", "minion", "--daemon"}, {"does not work on Windows", "takeover", "--dir", `C:\broken`},
		{"only the service manager", "service", "run"}, {"has no minion file", "service", "install", "-c", `C:\empty`},
		{`C:\broken\minion:2: disable_modules`, "service", "install", "-c", `C:\broken`},
	} {
		out := w.run(append([]string{windowsProgram}, c[1:]...)...)
		testfleet.Expect(t, "exit status of "+c[1], out.status, "1")
		testfleet.ExpectText(t, c[1], out.stderr, c[0])
	}

	w.must("sc", "create", "salt-minion", "binPath=", `C:\salt.exe`, "start=", "auto")
	testfleet.ExpectText(t, "beside Salt", w.run(windowsProgram, "service", "install").stderr, "salt-minion runs, or starts at boot")
	w.must("sc", "delete", "salt-minion")

	w.must("sc", "create", "brine-minion", "binPath=", `"`+windowsProgram+`" service run -c C:\broken`)
	w.run("sc", "start", "brine-minion")
	const log = windowsRoot + `\var\log\salt\minion`
	testfleet.Eventually(t, "the log to say why the service did not start", func() bool { return strings.Contains(w.read(log), "minion:2: disable_modules") })
	w.must(windowsProgram, "service", "remove")
	testfleet.Must(t, os.Remove(w.path(log)))
}

func testWindowsGrains(w windowsFleet) {
	grains, _ := w.job("grains.items").(*value.Dict)
	for name, want := range map[string]string{"os": "Windows", "os_family": "Windows", "kernel": "Windows", "cpuarch": "AMD64", "osfinger": "Windows-" + grains.Str("osrelease")} {
		testfleet.Expect(w.t, name, grains.Str(name), want)
	}
	for _, name := range []string{"osrelease", "osrelease_info", "mem_total", "num_cpus", "cpu_model", "fqdn", "username", "shell"} {
		if !grains.Bool(name) {
			w.t.Errorf("the grain %s is %s", name, value.Repr(grains.Get(name)))
		}
	}
	w.says(windowsRoot+`\conf\pki\minion`, "config.get", "pki_dir")
	w.says("True", "match.glob", "win*")
	w.job("grains.setval", "role", "web")
	testfleet.Expect(w.t, "the grains file", w.read(windowsRoot+`\conf\grains`), "role: web\n")
	if failure := value.Text(w.job("network.interfaces")); strings.Contains(failure, "getadaptersaddresses") {
		w.t.Skip("the addresses are not checked, since this Wine cannot list its adapters: ", failure)
	}
	testfleet.ExpectText(w.t, "ipv4", value.Repr(grains.Get("ipv4")), "'127.0.0.1'")
	w.mentions("127.0.0.1", "network.ip_addrs", "include_loopback=True")
}

func testWindowsCommands(w windowsFleet) {
	w.says(`"a  b" c`, "cmd.run", `echo "a  b" c`)
	w.says("a\r\nb", "cmd.run", "echo a&& echo b")
	w.says("a b", "cmd.run", "echo a\nb")
	w.says("Grüße, Жук", "cmd.run", "echo Grüße, Жук")
	w.says("3010", "cmd.retcode", "exit /b 3010")
	w.says("oops", "cmd.run_stderr", "echo oops>&2")
	w.says("over", "cmd.run", "echo %OS%", "env={os: over}")
	w.mentions(`C:\first;`, "cmd.run", "echo %PATH%", `prepend_path=C:\first`)
	w.says(`C:\Program Files`, "cmd.run", "cd", `cwd=C:\Program Files`)
	w.says("b", "cmd.run", "findstr b", `stdin=a\nb\n`)
	w.mentions(`cmd.exe`, "cmd.which", "cmd")
	quoted := `"` + windowsProgram + `" call --local --out=json --out-indent=-1 test.echo "x \"y\" z"`
	w.mentions(`"x \"y\" z"`, "cmd.run", quoted)
	w.mentions(`"x \"y\" z"`, "cmd.run", quoted, "python_shell=False")
	w.mentions("unsupported shell type", "cmd.run", "x", "shell=notepad")
	w.fleet.write("states/hello.bat", "@echo off\necho {{ grains.os }} %1 %2\nexit /b 4\n")
	w.mentions(`'retcode': 4, 'stdout': 'Windows "a & b" C:\\c'`, "cmd.script", "salt://hello.bat", `args="a & b" C:\c`, "template=jinja")
}

func testPowerShell(w windowsFleet) {
	program := os.Getenv("WINE_PWSH")
	if program == "" {
		w.t.Skip("WINE_PWSH is not set: this test needs the path of PowerShell's pwsh.exe")
	}
	program = "Z:" + strings.ReplaceAll(program, "/", `\`)
	shell := "shell=" + program
	w.says("a \"b\" & 'c' 3 Жук 100%", "cmd.run", "$n = 1 + 2\nWrite-Output \"a `\"b`\" & 'c' $n Жук 100%\"", shell)
	w.says("7", "cmd.retcode", "exit 7", shell)
	w.says("1", "cmd.retcode", "throw 'no'", shell)
	w.says("x y", "cmd.run_stdout", program+` -NoProfile -Command { Write-Output "x y" }`)
	w.fleet.write("states/hello.ps1", "param($Name)\nWrite-Output \"hello $Name\"\nexit 5\n")
	w.mentions(`'retcode': 5, 'stdout': 'hello a b'`, "cmd.script", "salt://hello.ps1", `args=-Name "a b"`, shell)
}

const windowsStates = `
C:\site:
  file.directory: [mode: 755, group: root]
C:\site\new\inline.txt:
  file.managed: [contents: "a\nb", makedirs: true]
C:/site/plain.txt:
  file.managed: [source: salt://tree/Plain.txt]
C:\site\template.txt:
  file.managed: [source: salt://template.txt, template: jinja, backup: minion, check_cmd: findstr Windows]
C:\site\edited.ini:
  file.replace: [pattern: 'port=\d+', repl: port=2]
added:
  file.replace: [name: C:\site\edited.ini, pattern: ^host=h, repl: host=h, append_if_not_found: true]
appended:
  file.append: [name: C:\site\edited.ini, text: [one, two]]
block:
  file.blockreplace: [name: C:\site\edited.ini, content: in, marker_start: '#<', marker_end: '#>', append_if_not_found: true]
C:\site\tree:
  file.recurse: [source: salt://tree, clean: true]
C:\site\copy.txt:
  file.copy: [source: C:\site\plain.txt]
C:\site\moved.txt:
  file.rename: [source: C:\site\moving.txt]
C:\site\data.json:
  file.serialize: [dataset: {a: 1}, serializer: json]
C:\site\old:
  file.absent
C:\site\unpacked:
  archive.extracted: [source: salt://app.zip]
echo ran> C:\site\ran.txt:
  cmd.run: [unless: 'if not exist C:\site\ran.txt exit 1']
`

func testWindowsFiles(w windowsFleet) {
	var packed strings.Builder
	archive := zip.NewWriter(&packed)
	_, err := archive.Create("app/empty.txt")
	testfleet.Must(w.t, err)
	testfleet.Must(w.t, archive.Close())
	for name, text := range map[string]string{"site.sls": windowsStates, "template.txt": "{{ grains.os }}\nend\n", "tree/Plain.txt": "as\nis\n", "tree/sub/deep.txt": "deep", "app.zip": packed.String()} {
		w.fleet.write("states/"+name, text)
	}
	for name, text := range map[string]string{"edited.ini": "port=1\r\n", "template.txt": "old", `old\x\y`: "", `tree\PLAIN.TXT`: "as\nis\n", `tree\litter`: "", "moving.txt": "moved"} {
		w.write(`C:\site\`+name, text)
	}
	for _, isFirst := range []bool{true, false} {
		returned := w.job("state.apply", "site")
		results, _ := returned.(*value.Dict)
		if results.Len() != 15 {
			w.t.Fatal(value.Repr(returned))
		}
		for name, held := range results.All() {
			if result, _ := held.(*value.Dict); !result.Bool("result") || !isFirst && result.Bool("changes") {
				w.t.Errorf("%s, first run %t: %s", name, isFirst, value.Repr(result))
			}
		}
	}
	for name, want := range map[string]string{
		`new\inline.txt`: "a\r\nb\r\n", "plain.txt": "as\nis\n", "template.txt": "Windows\r\nend\r\n", "copy.txt": "as\nis\n", "moved.txt": "moved", "ran.txt": "ran\r\n",
		"edited.ini": "port=2\r\nhost=h\r\none\r\ntwo\r\n#<\r\nin\r\n#>\r\n", `tree\PLAIN.TXT`: "as\nis\n", `tree\sub\deep.txt`: "deep",
	} {
		testfleet.Expect(w.t, name, fmt.Sprintf("%q", w.read(`C:\site\`+name)), fmt.Sprintf("%q", want))
	}
	w.says("False", "file.directory_exists", `C:\site\old`)
	w.says("False", "file.file_exists", `C:\site\tree\litter`)
	w.says("True", "file.file_exists", `C:\site\unpacked\app\empty.txt`)
	w.says(`C:\site`, "file.dirname", `C:\site\x`)
	w.says(`C:\site\x`, "file.join", `C:\site`, "x")
	w.mentions("The 'mode' option is not supported on Windows", "state.single", "file.managed", `name=C:\site\x`, "mode=644")
	w.mentions("mode management is not supported on Windows", "state.single", "file.recurse", `name=C:\site\x`, "source=salt://tree", "file_mode=644")
	w.mentions("not an absolute path", "state.single", "file.managed", "name=/etc/motd")
}

func testWindowsLacks(w windowsFleet) {
	for _, fun := range []string{"pkg.install", "service.start", "user.add", "cron.ls", "system.get_computer_name", "file.chown"} {
		w.says("'"+fun+"' is not available: brine lacks it on Windows", fun, "x")
	}
	w.mentions("another user (runas, user) on Windows", "cmd.run", "echo", "runas=guest")
	w.fleet.write("states/mixed.sls", "C:\\first.txt: file.managed\nvim: pkg.installed\nC:\\secret.txt: {file.managed: [win_perms: {Users: {perms: read}}]}\n")
	for _, want := range []string{"brine lacks pkg.installed on Windows", "argument 'win_perms' of file.managed on Windows", "Nothing was changed"} {
		w.mentions(want, "state.apply", "mixed")
	}
	w.says("False", "file.file_exists", `C:\first.txt`)
}

func testWindowsProcessTrees(w windowsFleet) {
	const grandchild = "-n 600 127.0.0.1"
	for want, end := range map[string]func(jid string){
		"Timed out after 10 seconds": nil,
		"ended by signal 9":          func(jid string) { w.job("saltutil.kill_job", jid) },
		"the minion stopped": func(string) {
			w.stopService()
			w.must("net", "start", "brine-minion")
		},
	} {
		args := []string{"start /b ping " + grandchild + " & cmd /c ping " + grandchild}
		if end == nil {
			args = append(args, "timeout=10")
		}
		jid := w.publish("WIN1", "cmd.run", args...)
		w.eventually("the grandchild to start", func() bool { return w.runs("ping.exe " + grandchild) })
		if end != nil {
			end(jid)
		}
		testfleet.ExpectText(w.t, "the return", w.await(event.ReturnTag(jid, "WIN1")).Data.Str("return"), want)
		w.eventually("the tree to end after: "+want, func() bool { return !w.runs(grandchild) })
		w.reach("WIN1")
	}
}

func testWindowsService(w windowsFleet) {
	call := func(args ...string) string {
		return w.must(append([]string{windowsProgram, "call"}, args...)...).stdout
	}
	w.fleet.write("pillar/top.sls", "base: {'*': [site]}")
	w.fleet.write("pillar/site.sls", "colour: green")
	testfleet.ExpectText(w.t, "pillar through salt-call", call("pillar.get", "colour"), "green")
	call("event.send", "from/windows")
	w.await("from/windows")
	jid := w.publish("WIN1", "test.sleep", "600")
	w.eventually("salt-call to see the service's job", func() bool { return strings.Contains(call("saltutil.running"), jid) })
	w.job("saltutil.kill_job", jid)

	// Wine keeps of an ACL only what a mode can say, and closes only a folder that is new.
	for _, folder := range []string{`\conf\pki\minion`, `\var\cache\salt\minion`} {
		info, err := os.Stat(w.path(windowsRoot + folder))
		testfleet.Must(w.t, err)
		testfleet.Expect(w.t, "others' rights to "+windowsRoot+folder, info.Mode().Perm()&0o007, "----------")
	}
	testfleet.ExpectText(w.t, "a second install", w.run(windowsProgram, "service", "install").stderr, "installed already")

	const pidFile = windowsRoot + `\var\run\salt-minion.pid`
	w.says(w.read(pidFile), "grains.get", "pid")
	began := time.Now()
	w.stopService()
	w.t.Logf("stopped in %v", time.Since(began))
	if _, err := os.Stat(w.path(pidFile)); err == nil {
		w.t.Error("the pid file is left")
	}
	testfleet.ExpectText(w.t, "the log", w.read(windowsRoot+`\var\log\salt\minion`), "minion started")
}

// cameUp is when a report says that a link last came up.
func cameUp(report event.LinkReport, master string) (last time.Time) {
	for _, t := range report.Transitions {
		if t.Master == master && t.To == event.LinkUp {
			last = t.Time
		}
	}
	return last
}

func testWindowsFailover(t *testing.T, w wine, f *fleet) {
	root := `C:\` + f.dir[strings.LastIndexByte(f.dir, '/')+1:]
	w.must("reg", "add", `HKLM\SOFTWARE\Salt Project\Salt`, "/v", "root_dir", "/t", "REG_EXPAND_SZ", "/d", "%SystemDrive%"+root[2:], "/f")
	first, second := f.signingMaster("m1"), f.signingMaster("m2")
	via := f.route(first)
	w.write(root+`\conf\pki\minion\master_sign.pub`, strings.ReplaceAll(testfleet.Key(t, "signer").Public.PEM+"\n", "\n", "\r\n"))
	w.serve(root, fmt.Sprintf("master: [%s, %s]\n%smaster_failback: true\nmaster_failback_interval: 1\n", via.address, second.address, failsOver))
	first.report("WIN1", "a standby", inStates(event.LinkUp, event.LinkStandby))
	first.await("salt/minion/WIN1/start")

	movesTo := func(m *master, address, after string, change func()) {
		began := time.Now()
		change()
		report := m.report("WIN1", "that it came after "+after, func(r event.LinkReport) bool { return cameUp(r, address).After(began) })
		t.Logf("with %s %v after %s", m.name, cameUp(report, address).Sub(began).Round(time.Millisecond), after)
		m.reach("WIN1")
	}
	movesTo(second, second.address, "a kill", first.kill)
	movesTo(first, via.address, "its launch", func() { first.start() })
	second.report("WIN1", "that it has left", inStates(event.LinkUp, event.LinkStandby))
	movesTo(second, second.address, "silence began", func() { via.both((*relay.Relay).Freeze) })
	movesTo(first, via.address, "silence ended", func() { via.both((*relay.Relay).Thaw) })
}
