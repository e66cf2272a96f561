package e2e

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"brine/internal/client"
	"brine/internal/testfleet"
)

// tutorialFile holds command lines, each with the stdout and exit status that Salt 3008.2 gave.
const tutorialFile = "testdata/tutorial.txt"

var recordTutorial = flag.Bool("record-tutorial", false, "rewrite "+tutorialFile+" with the answers of the Salt in SALT_BIN")

func TestTutorialLinesAnswerAsSaltDoes(t *testing.T) {
	t.Parallel()
	text, err := os.ReadFile(tutorialFile)
	testfleet.Must(t, err)
	recorded := strings.Split("\n"+string(text), "\n$ ")[1:]
	if len(recorded) < 50 {
		t.Fatalf("%s holds only %d lines", tutorialFile, len(recorded))
	}
	t.Run("brine", func(t *testing.T) { newTutorial(newFleet(t)).replay(recorded) })
	t.Run("stock", func(t *testing.T) {
		f := newFleet(t)
		f.masterBin, f.minionBin = saltBin(t), saltBin(t)
		if !*recordTutorial {
			newTutorial(f).replay(recorded)
			return
		}
		class, answers := newTutorial(f), []string{}
		for _, entry := range recorded {
			line, _, _ := strings.Cut(entry, "\n")
			answers = append(answers, "$ "+class.answer(line))
		}
		testfleet.Must(t, os.WriteFile(tutorialFile, []byte(strings.Join(answers, "\n")), 0o600))
	})
}

// tutorial is a master with the minions web1 and db1, and a pending key.
type tutorial struct {
	*fleet
	master *master
	web    *minion
	jid    string // the last one that a line printed
}

func newTutorial(f *fleet) *tutorial {
	for name, text := range map[string]string{
		"pillar/top.sls":      "base:\n  '*': [common]\n  'web*': [web]\n",
		"pillar/common.sls":   "company: Example\nusers: {ada: 1001, bob: 1002}\n",
		"pillar/web.sls":      "port: 8080\nsite: {{ grains['id'] }}.example.com\n",
		"states/top.sls":      "base:\n  'web*': [motd]\n",
		"states/motd.sls":     "motd:\n  file.managed:\n    - name: " + f.dir + "/out/motd\n    - source: salt://files/motd\n    - template: jinja\n    - makedirs: true\n    - mode: 644\n",
		"states/files/motd":   "Welcome to {{ grains['id'] }} of {{ pillar['company'] }}\n",
		"states/hello.sls":    "greet:\n  cmd.run:\n    - name: echo hello {{ pillar.get('who', 'world') }}\nquiet:\n  test.succeed_without_changes:\n    - require:\n      - cmd: greet\n",
		"states/broken.sls":   "first:\n  test.fail_without_changes\nsecond:\n  test.succeed_with_changes:\n    - require:\n      - test: first\nthird:\n  test.nop\n",
		"states/orch/all.sls": "ping:\n  salt.function:\n    - name: test.ping\n    - tgt: web1\napply:\n  salt.state:\n    - tgt: web1\n    - sls: hello\n",
		"notes.txt":           "one\ntwo\n",
	} {
		f.write(name, text)
	}
	m := f.master("m1", "auto_accept: false\nnodegroups: {front: 'G@role:web'}\ntimeout: 60\n")
	for key, name := range map[string]string{"minions/web1": "minion", "minions/db1": "minion", "minions_pre/new1": "master", "minions_pre/new2": "master"} {
		f.write("m1/pki/"+key, testfleet.Key(f.t, name).Public.PEM+"\n")
	}
	web := f.minion("web1", "grains: {role: web, racks: [a, b]}\n", m.address)
	f.minion("db1", "grains: {role: db}\n", m.address)
	for _, id := range []string{"web1", "db1"} {
		m.reach(id)
		m.ask(id, "pillar.items")
	}
	return &tutorial{fleet: f, master: m, web: web}
}

func (c *tutorial) replay(recorded []string) {
	for _, want := range recorded {
		line, _, _ := strings.Cut(want, "\n")
		if got := c.answer(line); strings.TrimSpace(got) != strings.TrimSpace(want) {
			c.t.Errorf("got:\n$ %s\nwant:\n$ %s", got, want)
		}
	}
}

// answer runs a line in a shell, where $DIR is the fleet's folder and $JID the last job id printed.
func (c *tutorial) answer(line string) string {
	config := c.master.dir
	if strings.Contains(line, "salt-call") {
		config = c.web.dir
	}
	got := execute(c.t, "env", "-u", "SUDO_USER", "PATH="+c.masterBin+":"+os.Getenv("PATH"), "SALT_CONFIG_DIR="+config, "DIR="+c.dir, "JID="+c.jid, "sh", "-c", line)
	if jid := regexp.MustCompile(`\d{20}`).FindString(got.stdout); jid != "" {
		c.jid = jid
	}
	stdout := strings.ReplaceAll(got.stdout, c.dir, "$DIR")
	if strings.HasSuffix(line, "# either minion") {
		stdout = strings.NewReplacer("web1", "ID", "db1", "ID").Replace(stdout)
	}
	if got.status != 0 {
		c.t.Logf("%s: %s", line, got.stderr)
	}
	return fmt.Sprintf("%s\n%s[exit %d]\n", line, sortReturns(withoutTimes(stdout)), got.status)
}

func withoutTimes(text string) string {
	for _, mask := range [][2]string{
		{`\d{20}`, "JID"},
		{`(\d{4}, \w+ \d\d )?\d\d:\d\d:\d\d\.\d+`, "TIME"},
		{` +[\d.]+ m?s\b`, " DURATION"},
		{`(duration"?: )[\d.]+`, "${1}DURATION"},
		{`(pid:\s+)\d+`, "${1}PID"},
		{`(User:\s+)` + regexp.QuoteMeta(client.UserName()), "${1}USER"},
		{`([0-9a-f]{2}:){31}[0-9a-f]{2}`, "FINGERPRINT"},
	} {
		text = regexp.MustCompile(mask[0]).ReplaceAllString(text, mask[1])
	}
	return text
}

// sortReturns orders returns that follow one another, since they are printed as they arrive.
func sortReturns(text string) string {
	const oneReturn = `^(web1|db1):.*\n( .*\n)*`
	return regexp.MustCompile(`(?m)(`+oneReturn+`)+`).ReplaceAllStringFunc(text, func(run string) string {
		returns := regexp.MustCompile(`(?m)`+oneReturn).FindAllString(run, -1)
		slices.SortStableFunc(returns, func(a, b string) int { return strings.Compare(a[:1], b[:1]) })
		return strings.Join(returns, "")
	})
}
