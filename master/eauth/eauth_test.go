package eauth

import (
	"bytes"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"brine/internal/config"
	"brine/internal/testfleet"
)

const password = "pässword long enough to wrap"

type rig struct {
	*Authority
	t     *testing.T
	dir   string
	clock time.Time
	said  bytes.Buffer
}

// newRig puts its own folder for DIR in settings.
func newRig(t *testing.T, settings string) *rig {
	r := &rig{t: t, dir: t.TempDir(), clock: time.Unix(1e9, 0)}
	r.write("master", "id: m\n"+strings.ReplaceAll(settings, "DIR", r.dir))
	master, err := config.LoadMaster(r.dir)
	testfleet.Must(t, err)
	testfleet.Must(t, master.Refused())
	r.Authority = New(master, slog.New(slog.NewTextHandler(&r.said, nil)), func() time.Time { return r.clock }, nil)
	return r
}

func (r *rig) write(name, text string) { testfleet.Write(r.t, filepath.Join(r.dir, name), text) }

func (r *rig) try(backend, user, password string) error {
	_, err := r.Verify(r.t.Context(), Credentials{Backend: backend, User: user, Password: password})
	return err
}

// The hashes were made by OpenSSL, libxcrypt and Python's hashlib.
func TestPasswordFiles(t *testing.T) {
	for options, lines := range map[string][]string{
		"^filetype: text": {"u:" + password},
		"^hashtype: sha256, ^field_separator: '|', ^username_field: 3, ^password_field: '1'": {"4fa6bc6229f8553410f5f62f7e59278d8aeeaf93da5960bd49028e5abbc2b4a7|x|u"},
		"^filetype: htdigest, ^realm: r": {"u:other:00\nu:r:f03fd50a3fce97f1e860f7ec2d9f65d1"},
		"^filetype: htpasswd": {
			"u:$apr1$abcdefgh$hd2VWVIFR7yjSJxHWHtqb.", "u:$1$abcdefgh$.Jslni35MPcvydeVvcf0p0", "u:{SHA}52a1q2naIkv1BG5OyA4aFFB6QO4=",
			"u:$5$abcdefgh$5vIfuQiwLxO97ADfFumclkNCr9Rwgdrj0onr7ACmCz4", "u:$2y$04$abcdefghijklmnopqrstuu8kh1o2q4OApBPUokXC3hBe3w1wOic5G",
			"u:$6$rounds=1000$abc$VxwzV2qcUmmBaf18kYHIk4YXkRUrvbI6a9fppJWlaR9Zhwt733kaTwjYQNwnUv5qZ.ElULtXy8gzgQnzhFtpD0",
		},
	} {
		for _, line := range lines {
			r := newRig(t, "external_auth: {file: {^filename: DIR/users, "+options+"}}")
			for _, layout := range []string{"%s", "\ufeff%s\r\n", "#\r%s\r", "# people\n\n  %s \nu:second\n"} {
				r.write("users", fmt.Sprintf(layout, line))
				testfleet.ExpectError(t, line, r.try("file", "u", password), nil)
			}
			testfleet.ExpectError(t, line+", wrong", r.try("file", "u", "second"), ErrDenied)
			testfleet.ExpectError(t, line+", empty", r.try("file", "u", ""), ErrDenied)
			testfleet.ExpectError(t, line+", another user", r.try("file", "v", password), ErrDenied)
		}
	}
}

func TestWhatCannotBeCheckedLetsNobodyIn(t *testing.T) {
	r := newRig(t, "auth.pam.python: /bin/true\nexternal_auth: {file: {^filename: DIR/users, ^filetype: htpasswd}, sharedsecret: {}, pam: {}, auto: {}, ldap: {}}")
	testfleet.ExpectError(t, "no file", r.try("file", "u", ""), ErrDenied)
	r.write("users", "\nu:abRy4/6THFs9U\nblank:\n")
	for _, c := range [][3]string{
		{"file", "u", "abRy4/6THFs9U"}, {"file", "blank", ""}, {"sharedsecret", "u", ""}, {"pam", "u", "x"}, {"ldap", "u", "x"}, {"rest", "u", "x"},
		{"auto", "", "x"}, {"auto", "a\nb", "x"}, {"auto", "Reactor", "x"}, {"auto", "u", strings.Repeat("x", maxPasswordBytes+1)},
	} {
		testfleet.ExpectError(t, fmt.Sprintf("%.20q", c), r.try(c[0], c[1], c[2]), ErrDenied)
	}
	testfleet.ExpectText(t, "the log", r.said.String(), "users:2: brine lacks this kind of hash")
	testfleet.ExpectError(t, "auto", r.try("auto", "u", ""), nil)
}

func TestFailuresAreLimitedForAUserAtAnAddressAndForTheAddress(t *testing.T) {
	r := newRig(t, "sharedsecret: right\nexternal_auth: {sharedsecret: {}}")
	try := func(address, user, password string) error {
		_, err := r.Verify(t.Context(), Credentials{Backend: "sharedsecret", User: user, Password: password, From: netip.MustParseAddr(address)})
		return err
	}
	for i := range 10 {
		testfleet.ExpectError(t, "a guess", try(fmt.Sprint("2001:db8::", i), "u", "wrong"), ErrDenied)
	}
	testfleet.ExpectError(t, "the eleventh", try("2001:db8::ff", "u", "right"), ErrThrottled)
	testfleet.ExpectError(t, "from elsewhere", try("192.0.2.1", "u", "right"), nil)
	testfleet.ExpectError(t, "another user", try("2001:db8::1", "v", "right"), nil)
	r.clock = r.clock.Add(time.Minute)
	testfleet.ExpectError(t, "a minute later", try("2001:db8::1", "u", "right"), nil)
	for i := range 100 {
		testfleet.ExpectError(t, "a guess", try("192.0.2.2", fmt.Sprint("u", i), "wrong"), ErrDenied)
	}
	testfleet.ExpectError(t, "the 101st", try("192.0.2.2", "new", "right"), ErrThrottled)

	for i := range maxSuspects {
		r.failures.add(Credentials{User: "u", From: netip.AddrFrom4([4]byte{10, 0, byte(i >> 8), byte(i)})}, r.clock)
	}
	testfleet.Expect(t, "suspects are bounded", len(r.failures.forgiven) <= maxSuspects+1, "true")
	testfleet.ExpectError(t, "after a flood of others", try("192.0.2.2", "new", "right"), ErrThrottled)
}

func TestTokensExpireAndAreBounded(t *testing.T) {
	r := newRig(t, "token_expire: 60\ntoken_expire_user_override: {auto: [chooser]}\nexternal_auth: {auto: {}}")
	logIn := func(user string) string {
		token, _, err := r.LogIn(t.Context(), Credentials{Backend: "auto", User: user, Life: time.Hour})
		testfleet.Must(t, err)
		return token
	}
	good := func(token string) bool { _, found := r.Lookup(token); return found }
	plain, chosen := logIn("u"), logIn("chooser")
	r.clock = r.clock.Add(59 * time.Second)
	testfleet.Expect(t, "in time", fmt.Sprint(good(plain), good(chosen), good("")), "true true false")
	r.clock = r.clock.Add(time.Second)
	testfleet.Expect(t, "after a minute", fmt.Sprint(good(plain), good(chosen)), "false true")

	first := logIn("script")
	for range tokensOfAUser {
		_, _ = r.Issue(Login{Backend: "auto", User: "script", Expire: r.clock.Add(time.Minute)})
	}
	testfleet.Expect(t, "after many logins", fmt.Sprint(good(first), good(chosen), len(r.tokens.logins)-tokensOfAUser), "false true 1")
}

func TestTheRESTBackEndGrantsPermissions(t *testing.T) {
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		switch request.PostFormValue("username") + " " + request.PostFormValue("password") {
		case "u " + password:
			_, _ = fmt.Fprint(w, `["grains.*"]`)
		case "moved x":
			http.Redirect(w, request, "/", http.StatusFound)
		case "page x":
			_, _ = fmt.Fprint(w, "<h1>Log in</h1>")
		case "long x":
			_, _ = fmt.Fprint(w, "["+strings.Repeat(" ", maxAnswerBytes)+"]")
		case " ":
		default:
			w.WriteHeader(http.StatusForbidden)
		}
	}))
	defer service.Close()
	for keep, want := range map[bool]string{true: "['test.ping', 'grains.*']", false: "['test.ping']"} {
		r := newRig(t, fmt.Sprintf("keep_acl_in_token: %v\nexternal_auth: {rest: {^url: '%s', u: [test.ping]}}", keep, service.URL))
		_, login, err := r.LogIn(t.Context(), Credentials{Backend: "rest", User: "u", Password: password})
		testfleet.Must(t, err)
		testfleet.Expect(t, "permissions", r.Permissions(login).Value(), want)
		for _, user := range []string{"u", "moved", "page", "long"} {
			testfleet.ExpectError(t, user, r.try("rest", user, "x"), ErrDenied)
		}
	}
}

// The machine's real PAM reads the test's services, in a namespace of the helper's own.
func TestPAM(t *testing.T) {
	r := newRig(t, "auth.pam.service: brine\nauth.pam.python: DIR/python\nexternal_auth: {pam: {root%: [test.ping], listed: []}}")
	r.write("python", "#!/bin/sh\nexec unshare -rm sh -c 'mount --bind "+r.dir+"/pam.d /etc/pam.d && exec /usr/bin/python3 \"$@\"' - \"$@\"\n")
	r.write("check", "#!/bin/sh\n[ \"$(tr -d '\\0')\" = '"+password+"' ]\n")
	r.write("pam.d/brine", "auth required pam_exec.so expose_authtok quiet "+r.dir+"/check\nauth required pam_permit.so\naccount required pam_succeed_if.so quiet user != expired\n")
	for _, script := range []string{"python", "check"} {
		testfleet.Must(t, os.Chmod(filepath.Join(r.dir, script), 0o700))
	}
	if out, err := exec.CommandContext(t.Context(), r.dir+"/python", "-c", "import ctypes; ctypes.CDLL('libpam.so.0')").CombinedOutput(); err != nil {
		t.Skipf("this needs Python, libpam and user namespaces: %v %s", err, out)
	}
	login, err := r.Verify(t.Context(), Credentials{Backend: "pam", User: "root", Password: password})
	testfleet.Must(t, err)
	testfleet.Expect(t, "what root's group may do", r.Permissions(login).Value(), "['test.ping']")
	testfleet.ExpectError(t, "a wrong password", r.try("pam", "root", "wrong"), ErrDenied)
	testfleet.ExpectError(t, "an account that is refused", r.try("pam", "expired", password), ErrDenied)
	testfleet.Expect(t, "faults in the log", strings.Contains(r.said.String(), "ERROR"), "false")
	testfleet.Expect(t, "who is listed", fmt.Sprint(r.IsListed(login), r.IsListed(Login{Backend: "pam", User: "listed"}), r.IsListed(Login{Backend: "pam", User: "other"})), "true true false")
}
