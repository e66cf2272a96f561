package e2e

import (
	"bufio"
	"cmp"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"math/big"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"brine/internal/testfleet"
	"brine/internal/value"
)

const apiSettings = `
rest_cherrypy: {host: %s, port: 24580, ssl_crt: %[2]s/api.crt, ssl_key: %[2]s/api.key, %[3]s}
netapi_enable_clients: [local, local_async, local_batch, local_subset, runner, runner_async, wheel, wheel_async]
external_auth:
  ldap: {admin: ['.*']}
  file:
    ^filename: %[2]s/users
    admin: ['.*', '@runner', '@wheel', '@jobs']
    ops: [test.ping, {'web*': [test.echo]}, {'@runner': [jobs.active]}]
`

// apiMaster is a master that serves the API over TLS, and has the minion web1.
type apiMaster struct {
	*master
	host, url string
	http      *http.Client
	tokens    map[string]string
}

func (f *fleet) apiMaster(options string) *apiMaster {
	a := &apiMaster{host: newAddress(), tokens: map[string]string{}}
	a.url = "https://" + a.host + ":24580"
	f.write("users", "admin:s3cret\nops:letmein\nguest:guest\n")
	a.master = f.newMaster("m1", fmt.Sprintf(apiSettings, a.host, f.dir, options))
	a.newCertificate()
	a.start()
	f.minion("web1", "", a.address)
	a.reach("web1")
	return a
}

// newCertificate also makes the test trust that one alone.
func (a *apiMaster) newCertificate() {
	public, private, _ := ed25519.GenerateKey(rand.Reader)
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.ParseIP(a.host)}, IsCA: true, BasicConstraintsValid: true,
	}
	template.Subject.CommonName = "api"
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	testfleet.Must(a.t, err)
	key, _ := x509.MarshalPKCS8PrivateKey(private)
	text, trust := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), x509.NewCertPool()
	a.write("api.crt", string(text))
	a.write("api.key", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	trust.AppendCertsFromPEM(text)
	a.http = &http.Client{Timeout: testfleet.Patience, Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: trust}}}
}

type apiRequest struct {
	Method, Path, As, Type, Body string
	Headers                      map[string]string
}

func (a *apiMaster) open(r apiRequest) *http.Response {
	a.t.Helper()
	request, err := http.NewRequestWithContext(a.t.Context(), cmp.Or(r.Method, "POST"), a.url+r.Path, strings.NewReader(r.Body))
	testfleet.Must(a.t, err)
	request.Header.Set("Content-Type", cmp.Or(r.Type, "application/json"))
	for name, text := range r.Headers {
		request.Header.Set(name, text)
	}
	if r.As != "" {
		request.Header.Set("X-Auth-Token", a.token(r.As))
	}
	response, err := a.http.Do(request)
	testfleet.Must(a.t, err)
	a.t.Cleanup(func() { _ = response.Body.Close() })
	return response
}

// send returns the status and the answer, or of an error page what it says.
func (a *apiMaster) send(r apiRequest) string {
	a.t.Helper()
	response := a.open(r)
	body, err := io.ReadAll(response.Body)
	testfleet.Must(a.t, err)
	if said := regexp.MustCompile(`(?s)<p>(.*)</p>`).FindSubmatch(body); said != nil {
		body = []byte(strings.ReplaceAll(string(said[1]), "&#34;", `"`))
	}
	if response.Header.Get("Content-Type") == "application/x-tar" {
		testfleet.ExpectText(a.t, "the archive", string(body), "PRIVATE KEY")
		body = nil
	}
	return fmt.Sprint(response.StatusCode, " ", string(body))
}

func loginAs(user, password string) apiRequest {
	return apiRequest{Path: "/login", Body: fmt.Sprintf(`{"username": %q, "password": %q, "eauth": "file"}`, user, password)}
}

func (a *apiMaster) token(user string) string {
	if a.tokens[user] == "" {
		a.tokens[user] = a.open(loginAs(user, map[string]string{"admin": "s3cret", "ops": "letmein", "guest": "guest"}[user])).Header.Get("X-Auth-Token")
	}
	return a.tokens[user]
}

// comparableAnswer drops what differs from run to run, and the order of maps.
func comparableAnswer(answer string) string {
	status, body, _ := strings.Cut(answer, " ")
	body = regexp.MustCompile(`"(token|start|expire|_stamp|web1)": ("[0-9a-f:]{40,}"|\d{10}\.\d+|"\d{4}-[^"]*")`).ReplaceAllString(body, `"$1": 0`)
	body = regexp.MustCompile(`"_stamp": 0, `).ReplaceAllString(body, "")
	body = regexp.MustCompile(`\d{20}`).ReplaceAllString(body, "JID")
	if decoded, err := value.DecodeJSON(body); err == nil {
		body, _ = value.EncodeJSON(decoded, value.JSONOptions{SortKeys: true})
	}
	return status + " " + body
}

// The answers are those of Salt 3008.2's salt-api. Where it fails on its own faults, own_status and own_text hold brine's.
func TestTheAPIAnswersAsSaltsDoes(t *testing.T) {
	a := newFleet(t).apiMaster("")
	recorded, err := os.ReadFile("testdata/salt-api.jsonl")
	testfleet.Must(t, err)
	for line := range strings.Lines(string(recorded)) {
		var c struct {
			apiRequest
			Name, Answer string
			Status       int
			OwnStatus    int    `json:"own_status"`
			OwnText      string `json:"own_text"`
		}
		testfleet.Must(t, json.Unmarshal([]byte(line), &c))
		got := a.send(c.apiRequest)
		if c.OwnStatus != 0 {
			testfleet.Expect(t, c.Name, got[:3], fmt.Sprint(c.OwnStatus))
			testfleet.ExpectText(t, c.Name, got, c.OwnText)
		} else {
			testfleet.Expect(t, c.Name, comparableAnswer(got), comparableAnswer(fmt.Sprint(c.Status, " ", c.Answer)))
		}
		if c.Name == "async with a job id" {
			a.await("salt/job/20300101000000000001/ret/web1")
		}
	}
	testfleet.ExpectText(t, "grains", a.send(apiRequest{Method: "GET", Path: "/minions/web1", As: "admin"}), `"id": "web1"`)
	testfleet.ExpectText(t, "jobs", a.send(apiRequest{Method: "GET", Path: "/jobs", As: "admin"}), `"20300101000000000001": {"Function": "test.echo"`)
	for _, e := range a.events("*") {
		for _, secret := range []string{"s3cret", "PRIVATE KEY", a.token("admin")} {
			if strings.Contains(value.JSON(e.Data)+a.log(), secret) {
				t.Fatalf("%s or the log holds %s", e.Tag, secret)
			}
		}
	}
}

func TestTheAPIStreamsEventsToListedUsersUntilTheyLogOut(t *testing.T) {
	a := newFleet(t).apiMaster("")
	cookie := a.open(loginAs("ops", "letmein")).Cookies()[0]
	testfleet.Expect(t, "the cookie", fmt.Sprint(cookie.HttpOnly, cookie.Secure, cookie.SameSite == http.SameSiteStrictMode), "true true true")
	session := map[string]string{"Cookie": cookie.Name + "=" + cookie.Value, "X-Github-Event": "push"}
	stream := bufio.NewReader(a.open(apiRequest{Method: "GET", Path: "/events", Headers: session}).Body)
	line, _ := stream.ReadString('\n')
	testfleet.Expect(t, "the first line", line, "retry: 400\n")

	a.send(apiRequest{Path: "/hook/ci/done", Body: "build=7&build=8&x=%", Type: "application/x-www-form-urlencoded", Headers: session})
	for err := error(nil); line != "tag: salt/netapi/hook/ci/done\n"; line, err = stream.ReadString('\n') {
		testfleet.Must(t, err)
	}
	line, _ = stream.ReadString('\n')
	testfleet.ExpectText(t, "the event", line, `data: {"data": {"body": "build=7&build=8&x=%", "post": {"build": ["7", "8"], "x": "%"}, "headers": {`)
	testfleet.ExpectText(t, "its headers", line, `"X-Github-Event": "push"`)
	testfleet.Expect(t, "the session in it", strings.Contains(line, cookie.Value), "false")

	testfleet.ExpectText(t, "an unlisted user's events", a.send(apiRequest{Method: "GET", Path: "/events", As: "guest"}), "401")
	testfleet.ExpectText(t, "an unlisted user's hook", a.send(apiRequest{Path: "/hook/x", As: "guest"}), "401")
	a.send(apiRequest{Path: "/logout", Headers: session})
	a.fireText("after", "x")
	rest, err := io.ReadAll(stream)
	testfleet.Expect(t, "the stream after a logout", fmt.Sprint(strings.Contains(string(rest), "after"), err), "false <nil>")
}

func TestTheAPIsLimitsOptionsAndReloads(t *testing.T) {
	f := newFleet(t)
	f.write("www/js/app.js", "script")
	options := "max_request_body_size: 2000, root_prefix: /salt/, webhook_url: /web/in, webhook_disable_auth: true, api_acl: {users: {guest: [192.0.2.1], '*': ['*']}}, " +
		"static: " + f.dir + "/www, app: " + f.write("www/index.html", "page") + ", collect_stats: true, thread_pool: 9"
	a := f.apiMaster(options)
	testfleet.ExpectText(t, "outside the prefix", a.send(apiRequest{Method: "GET", Path: "/saltx"}), "404")
	a.url += "/salt"
	ping := apiRequest{Path: "/", As: "ops", Body: `{"client": "local", "tgt": "*", "fun": "test.ping"}`}
	bomb := "a: &a [" + strings.Repeat("x,", 50) + "]\nb: &b [" + strings.Repeat("*a,", 50) + "]\nc: [" + strings.Repeat("*b,", 50) + "]"
	for want, r := range map[string]apiRequest{
		`200 {"return": [{"web1": true}]}`:   ping,
		`200 {"success": true}`:              {Path: "/web/in/x"},
		"200 script":                         {Method: "GET", Path: "/static/js/app.js"},
		"200 page":                           {Method: "GET", Path: "/app/jobs"},
		"404 The path '/salt/static/../user": {Method: "GET", Path: "/static/..%2fusers"},
		"400 A tag is":                       {Path: "/web/in/a%0Ab"},
		"413 A request's body may hold 2000": {Path: "/login", Body: strings.Repeat(" ", 2001)},
		"400 The document's aliases":         {Path: "/web/in", Type: "text/yaml", Body: bomb},
		"401 Could not authenticate":         loginAs("guest", "guest"),
		"lacks the back end 'ldap'":          {Path: "/login", Body: `{"username": "admin", "password": "x", "eauth": "ldap"}`},
		"400 brine lacks 'module_executors'": {Path: "/", As: "ops", Body: `{"client": "local", "tgt": "*", "fun": "test.ping", "module_executors": ["splay"]}`},
		"400 'timeout' must be a number":     {Path: "/", As: "ops", Body: `{"client": "local", "tgt": "*", "fun": "test.ping", "timeout": "soon"}`},
		"401 Authorization error":            {Path: "/", As: "ops", Body: `{"client": "local", "tgt": "*", "fun": ["test.ping", "cmd.run"], "arg": [[], ["true"]]}`},
		"400 A command must be a map":        {Path: "/run", Body: `[7]`},
		"405 ":                               {Method: "DELETE", Path: "/"},
		"501 brine lacks /ws":                {Method: "GET", Path: "/ws"},
	} {
		testfleet.ExpectText(t, r.Path, a.send(r), want)
	}
	testfleet.ExpectText(t, "the log", a.log(), "external_auth:ldap: brine lacks this back end")
	testfleet.ExpectText(t, "the log", a.log(), "rest_cherrypy:collect_stats: brine does not honour")
	f.eventually("guesses to be refused", func() bool { return strings.HasPrefix(a.send(loginAs("admin", "guess")), "429") })
	testfleet.ExpectText(t, "the right password, too late", a.send(loginAs("admin", "s3cret")), "429")
	testfleet.ExpectText(t, "another user", a.send(loginAs("ops", "letmein")), "200")

	a.newCertificate()
	a.reload(strings.Replace(fmt.Sprintf(apiSettings, a.host, f.dir, options), "test.ping, ", "", 1), "changed=external_auth")
	testfleet.ExpectText(t, "a permission that was taken away", a.send(ping), "401 Authorization error")
}

func TestStrangersCannotFillTheMastersMemory(t *testing.T) {
	a := newFleet(t).apiMaster("max_request_body_size: 67108864")
	body, writer := io.Pipe()
	large, ended := apiRequest{Path: "/hook", Body: "{}" + strings.Repeat(" ", 20000)}, make(chan struct{})
	anonymous := large
	anonymous.Path = "/run"
	go func() { // of unknown length, so it counts as the largest
		defer close(ended)
		if response, err := a.http.Post(a.url+"/login", "application/json", body); err == nil {
			_ = response.Body.Close()
		}
	}()
	_, _ = writer.Write([]byte(strings.Repeat(" ", 1<<16)))
	_, _ = writer.Write([]byte(strings.Repeat(" ", 16<<20))) // past every buffer, so the master is reading
	testfleet.ExpectText(t, "another stranger", a.send(anonymous), "503 Too many large requests")
	large.As = "admin"
	testfleet.ExpectText(t, "a login and a user", a.send(large), "200")
	_ = writer.Close()
	<-ended
	a.eventually("room again", func() bool { return strings.HasPrefix(a.send(anonymous), "400") })
	anonymous.Body = "[" + strings.Repeat("{},", 1000) + "{}]"
	testfleet.ExpectText(t, "many commands", a.send(anonymous), "400 A request may hold 1000 commands")
	testfleet.ExpectText(t, "a long tag", a.send(apiRequest{Path: "/hook/" + strings.Repeat("x", 1024), As: "admin"}), "400 A tag is up to 1024 bytes")
}

func TestAMasterRunsOnWithoutItsAPI(t *testing.T) {
	m := newFleet(t).master("m1", "rest_cherrypy: {port: 24580}")
	m.awaitLog("ssl_crt and ssl_key are needed")
	testfleet.Expect(t, "a runner", m.json("salt-run", "manage.up"), "[]")
}

func TestTheConsoleWorksThroughTheAPI(t *testing.T) {
	f := soloFleet(t)
	a := f.apiMaster("")
	f.write("password", "s3cret\n")
	f.write("config.yaml", "sources: {api: {where: 'https://admin@"+a.host+":24580', eauth: file, password_file: password, ca_file: api.crt}}")
	f.answers("status --source api", 3, "source api is up", "web1")
	tail := startTail(t, "api", "--tag", "app/*")
	a.fireText("app/before", "x")
	tail.expect("app/before")
	testfleet.Expect(t, "exit status with a stream open", a.stop(), "0")
	tail.expect(`"gap":true`)
	tail.read(tail.stderr, "trying again")
	a.start()
	tail.read(tail.stderr, "connected")
	a.fireText("app/after", "x")
	tail.expect("app/after")
	a.reach("web1")
	a.actsThrough("api")
}

func TestPepperWorksThroughTheAPI(t *testing.T) {
	pepper, err := exec.LookPath("salt-pepper") // Debian's name
	if err != nil {
		if pepper, err = exec.LookPath("pepper"); err != nil {
			t.Skip("pepper is not installed")
		}
	}
	f := newFleet(t)
	a := f.apiMaster("")
	const pong = `^{"return":\[{"web1":({"jid":"\d+","ret":)?true` // newer releases ask for full_return
	for args, want := range map[string]string{
		"web1 test.arg_clean 1 a=b":                            `{"args":\["1"\],"kwargs":{"a":"b"}}`,
		"-T -L web1 test.ping":                                 pong,
		"--run-uri -G id:web1 test.ping":                       pong,
		"--client local_batch --batch 50% * test.ping":         pong,
		"--client runner manage.up":                            `\["web1"\]`,
		"--client wheel key.name_match match=w*":               `"return":{"minions":\["web1"\]}`,
		"--fail-if-incomplete --timeout 60 * test.echo echoed": `(?s)web1.*echoed`,
	} {
		out := execute(t, "env", append([]string{
			"HOME=" + f.dir, "SSL_CERT_FILE=" + f.dir + "/api.crt", "REQUESTS_CA_BUNDLE=" + f.dir + "/api.crt", "no_proxy=*",
			pepper, "-u", a.url, "-a", "file", "--username", "admin", "--password", "s3cret",
		}, strings.Fields(args)...)...)
		if out.status != 0 || !regexp.MustCompile(want).MatchString(strings.Join(strings.Fields(out.stdout), "")) {
			t.Errorf("pepper %s: want %s, got %s", args, want, out)
		}
	}
}

func TestSaltLogsInOnTheCommandLine(t *testing.T) {
	f := newFleet(t)
	a := f.apiMaster("")
	home := filepath.Dir(f.write("home/.profile", ""))
	var as *syscall.Credential
	if os.Geteuid() == 0 { // a user who can read neither the key nor the bus
		as = &syscall.Credential{Uid: 65534, Gid: 65534}
		openToAll(t, brineBin, f.dir, a.dir, a.dir+"/master", a.dir+"/master.d", a.dir+"/master.d/test.conf", home)
	}
	run := func(input, line string) string {
		words := strings.Fields(line)
		command := exec.CommandContext(t.Context(), filepath.Join(brineBin, words[0]), append([]string{"-c", a.dir, "--out=txt"}, words[1:]...)...)
		command.Stdin, command.Env, command.SysProcAttr = strings.NewReader(input), []string{"HOME=" + home}, &syscall.SysProcAttr{Credential: as}
		out, _ := command.CombinedOutput()
		return fmt.Sprint(command.ProcessState.ExitCode(), " ", string(out))
	}
	testfleet.Expect(t, "a wrong password", run("", "salt -a file --username ops --password x * test.ping"), "2 ERROR: Authentication failed\n")
	testfleet.ExpectText(t, "a forbidden job", run("ops\nletmein\n", "salt -a file * cmd.run true"), "Authorization error occurred.")
	testfleet.ExpectText(t, "a forbidden runner", run("ops\nletmein\n", "salt-run -a file manage.up"), "Authorization error occurred.")
	testfleet.ExpectText(t, "a runner", run("admin\ns3cret\n", "salt-run -a file manage.up"), "web1")
	testfleet.Expect(t, "a job", run("ops\nletmein\n", "salt -T -a file * test.echo hi"), "0 username: password: web1: hi\n")
	if as != nil {
		testfleet.Expect(t, "a job with the kept token", run("", "salt * test.ping"), "0 web1: True\n")
	}
	users := ""
	for _, e := range a.events("salt/job/*/new") {
		users += e.Data.Str("user") + " "
	}
	testfleet.ExpectText(t, "the jobs' users", users, "ops")
}

func TestSaltsOwnCommandsLogInToABrineMaster(t *testing.T) {
	f := newFleet(t)
	stock := saltBin(t)
	if strings.Contains(execute(t, filepath.Join(stock, "salt"), "--version").stdout, "3006") {
		t.Skip("Salt 3006's commands cannot read the 3008 framing of brine's event socket")
	}
	a := f.apiMaster("")
	a.bin = stock
	login := []string{"-a", "file", "--username", "ops", "--password", "letmein"}
	expect(t, "salt", a.json("salt", append(login, "web1", "test.echo", "hi")...), "{'web1': 'hi'}")
	testfleet.ExpectText(t, "a forbidden job", a.command("salt", append(login, "web1", "cmd.run", "true")...).String(), "Authorization error occurred")
}

func openToAll(t *testing.T, paths ...string) {
	t.Helper()
	for _, path := range paths {
		mode := os.FileMode(0o755)
		if filepath.Base(path) == "home" {
			mode = 0o777
		}
		testfleet.Must(t, os.Chmod(path, mode))
	}
}
