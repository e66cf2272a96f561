package saltcli

import (
	"crypto/rand"
	"crypto/rsa"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/creack/pty"
	"github.com/spf13/cobra"

	"brine/cmd/cli"
	"brine/internal/pki"
	"brine/internal/value"
)

// The commands that need a master are tested in e2e.

type outcome struct {
	stdout, stderr string
	status         int
}

func execute(t *testing.T, dir, stdin string, words ...string) outcome {
	t.Helper()
	var stdout, stderr strings.Builder
	root := &cobra.Command{SilenceErrors: true, SilenceUsage: true}
	root.AddCommand(Commands()...)
	root.SetArgs(append([]string{words[0], "-c", dir}, words[1:]...))
	root.SetIn(strings.NewReader(stdin))
	root.SetOut(&stdout)
	root.SetErr(&stderr)
	status, message := cli.Status(t.Context(), root.ExecuteContext(t.Context()))
	if message != nil {
		stderr.WriteString(message.Error())
	}
	return outcome{stdout.String(), stderr.String(), status}
}

func write(t *testing.T, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func masterDir(t *testing.T) string {
	dir := t.TempDir()
	write(t, dir+"/master", "root_dir: "+dir+"\npki_dir: /pki\ncachedir: /cache\nsock_dir: /run\nid: boss\n")
	return dir
}

func TestBadCommandLinesAreNamed(t *testing.T) {
	dir := masterDir(t)
	for line, want := range map[string]outcome{
		"run -b ten * test.ping":             {stderr: "a batch size is a number or a percentage", status: 64},
		"run --range * test.ping":            {stderr: "brine does not support --range", status: 64},
		"run --nope * test.ping":             {stderr: "unknown flag: --nope", status: 64},
		"run *":                              {stderr: "give a target and a function", status: 64},
		"run -G -E x test.ping":              {stderr: "--grain and --pcre cannot", status: 64},
		"run --out=table * test.ping":        {stderr: "no outputter 'table'", status: 64},
		"run --out-indent=wide * test.ping":  {stderr: "--out-indent takes a number", status: 64},
		"run --out-file=/no/dir * test.ping": {stderr: "--out-file", status: 64},
		"run -l loud * test.ping":            {stderr: "'loud' is not a log level", status: 64},
		"run * test.echo,test.ping":          {stderr: "without defining all arguments", status: 42},
		"run * test.ping":                    {stderr: "the master is not running", status: 2},
		"runner state.event node=minion":     {stderr: "argument 'node'", status: 1},
		"key --gen-keys=x --keysize=512":     {stderr: "a key has 2048 to 16384 bits", status: 1},
		"key --gen-signature":                {stderr: "no usable public key", status: 1},
		"run --stat * test.ping":             {stderr: "unknown flag: --stat", status: 64},
		"run --async -b 1 * test.ping":       {stderr: "--async with --batch", status: 64},
		"key -D web1":                        {stderr: `unexpected argument "web1"`, status: 64},
		"key -A -d x":                        {stderr: "--accept-all and --delete cannot", status: 64},
		"key -l bad":                         {stderr: "not a valid argument to '--list'", status: 64},
	} {
		if got := execute(t, dir, "", strings.Fields(line)...); got.status != want.status || !strings.Contains(got.stderr, want.stderr) || got.stdout != "" {
			t.Errorf("%s gave %+v, want %+v", line, got, want)
		}
	}
}

func TestCompoundArguments(t *testing.T) {
	for line, want := range map[string]string{
		"a , b c":   `[["a"],["b","c"]]`,
		"a,b , c":   `[["a,b"],["c"]]`,
		"a,b":       `[["a"],["b"]]`,
		",":         `[[],[]]`,
		"a b, c=1 ": `[["a","b"],["c=1"]]`,
	} {
		var groups value.Tuple
		for _, group := range splitCompound(strings.Fields(line), ",", 2) {
			groups = append(groups, value.FromStrings(group))
		}
		if got := value.JSON(groups); got != want {
			t.Errorf("%q gave %s, want %s", line, got, want)
		}
	}
}

func TestColourOnlyOnATerminal(t *testing.T) {
	near, far, err := pty.Open()
	if err != nil {
		t.Skip("no pty:", err)
	}
	defer near.Close()
	defer far.Close()
	for _, c := range []struct {
		flags           outputFlags
		noColor         string
		terminal, color bool
	}{
		{terminal: true, color: true},
		{terminal: true, noColor: "1"},
		{terminal: true, flags: outputFlags{noColor: true}},
		{},
		{flags: outputFlags{forceColor: true}, noColor: "1", color: true},
	} {
		t.Setenv("NO_COLOR", c.noColor)
		command := &cobra.Command{}
		command.SetOut(&strings.Builder{})
		if c.terminal {
			command.SetOut(far)
		}
		if out, err := c.flags.open(command, nil); err != nil || out.options.Color != c.color || out.options.Terminal != c.terminal {
			t.Errorf("%+v gave %+v, %v", c, out, err)
		}
	}
}

// The expected output is Salt 3008.2's, but for the form of the fingerprint.
func TestKeysWithTheMasterDown(t *testing.T) {
	dir := masterDir(t)
	private, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		t.Fatal(err)
	}
	pair, _ := pki.NewKeyPair(private)
	for _, file := range []string{"pki/minions_pre/web1", "pki/minions_pre/Web2", "pki/minions_rejected/old", "pki/minions/db", "cache/pillar/db.p"} {
		write(t, filepath.Join(dir, file), pair.Public.PEM)
	}
	for _, step := range []struct{ line, stdin, want string }{
		{"", "", "Accepted Keys:\ndb\nDenied Keys:\nUnaccepted Keys:\nWeb2\nweb1\nRejected Keys:\nold\n"},
		{"-L --out=json --out-indent=-1", "", `{"minions_pre": ["web1", "Web2"], "minions_rejected": ["old"], "minions": ["db"], "minions_denied": []}` + "\n"},
		{"-f db", "", "Accepted Keys:\ndb:  " + pki.Fingerprint(pair.Public.PEM, "sha256") + "\n"},
		{"-a old", "", "The key glob 'old' does not match any unaccepted keys.\n"},
		{"-a web*,Web*", "\n", "The following keys are going to be accepted:\nUnaccepted Keys:\nWeb2\nweb1\nProceed? [n/Y] Key for minion web1 accepted.\nKey for minion Web2 accepted.\n"},
		{"-d db", "\n", "The following keys are going to be deleted:\nAccepted Keys:\ndb\nProceed? [N/y] "},
		{"-r web1 --include-accepted -y --rotate-aes-key=False", "", "The following keys are going to be rejected:\nAccepted Keys:\nweb1\nKey for minion web1 rejected.\n"},
		{"-l rej --out=yaml", "", "minions_rejected:\n- old\n- web1\n"},
	} {
		if got := execute(t, dir, step.stdin, strings.Fields("key "+step.line)...); got != (outcome{stdout: step.want}) {
			t.Errorf("%q gave %+v, want %q", step.line, got, step.want)
		}
	}
	if got := execute(t, dir, "", "key", "-D"); got.status != 1 || !exists(dir+"/pki/minions/db") || exists(dir+"/cache/.dfn") {
		t.Errorf("with no answer: %+v", got)
	}
	if got := execute(t, dir, "y\n", "key", "-d", "db"); got.status != 0 || exists(dir+"/pki/minions/db") || exists(dir+"/cache/pillar/db.p") || !exists(dir+"/cache/.dfn") {
		t.Errorf("deleting: %+v", got)
	}
}
