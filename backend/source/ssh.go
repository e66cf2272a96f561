package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os/exec"
	"strings"
	"sync"
	"time"

	"brine/internal/event"
	"brine/internal/value"
)

// ServeCommand is what ssh has brine run on the far side, with the source there as its argument.
const ServeCommand = "serve-source"

const (
	// remoteVersion is that of the exchange with ServeCommand: events in the bus's framing, each way.
	remoteVersion = 1
	helloTimeout  = 25 * time.Second
	clockProbes   = 3
)

// remote is a source that the system's ssh reaches. Each request has a connection of its own.
type remote struct {
	host string
	args []string
}

func openSSH(address *url.URL, saved Saved) (*master, error) {
	host, user := address.Hostname(), address.User.Username()
	// ssh hands both to a shell where its config has a ProxyCommand.
	for _, word := range []string{host, user} {
		if strings.HasPrefix(word, "-") || strings.ContainsFunc(word, unsafeInName) {
			return nil, fmt.Errorf("%q cannot be a host or a user: it looks like an option or a command", word)
		}
	}
	args := []string{"-T", "-e", "none"}
	// The console has the terminal, so ssh may ask nothing. The rest notices a dead link and opens no ports.
	for _, option := range []string{"BatchMode=yes", "ConnectTimeout=10", "ServerAliveInterval=5", "ServerAliveCountMax=3", "ClearAllForwardings=yes"} {
		args = append(args, "-o", option)
	}
	for _, option := range [][2]string{{"-F", saved.SSHConfig}, {"-p", address.Port()}, {"-l", user}} {
		if option[1] != "" {
			args = append(args, option[:]...)
		}
	}
	folder, command := strings.TrimSuffix(address.Path, "/"), shellQuote(cmp.Or(saved.Brine, "brine"))+" "+ServeCommand
	if rest, inHome := strings.CutPrefix(folder, "/~/"); inHome {
		folder = "~/" + rest
	}
	if folder != "" {
		command += " -- " + shellQuote(folder)
	}
	r := &remote{host: host, args: append(args, "--", host, command)}
	return &master{socket: "ssh://" + address.Host + address.Path, home: host + trimSaltDirs(folder), dial: r.dial, distant: true, actor: r, remote: r}, nil
}

func unsafeInName(r rune) bool {
	return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune("._-:@", r)
}

func shellQuote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }

// session is one run of ssh.
type session struct {
	host   string
	in     io.WriteCloser
	out    *event.Reader
	stderr lastWords
	end    func() // stops ssh and waits for it
	exit   func() error
	skew   Skew
}

// lastWords keeps the end of what is written to it.
type lastWords struct{ text []byte }

func (l *lastWords) Write(data []byte) (int, error) {
	const kept = 1024
	l.text = append(l.text, data...)
	l.text = l.text[max(0, len(l.text)-kept):]
	return len(data), nil
}

// open returns once the far side has answered and its clock has been read.
func (r *remote) open(ctx context.Context) (*session, error) {
	ctx, cancel := context.WithCancel(ctx)
	command := exec.CommandContext(ctx, "ssh", r.args...) //nolint:gosec // openSSH has checked and quoted them
	s := &session{host: r.host, exit: sync.OnceValue(command.Wait)}
	command.Stderr, command.WaitDelay = &s.stderr, time.Second
	in, inErr := command.StdinPipe()
	out, outErr := command.StdoutPipe()
	if err := cmp.Or(inErr, outErr, command.Start()); err != nil {
		cancel()
		return nil, &downError{reason: "cannot run ssh: " + err.Error()}
	}
	// A shared connection's master process holds the pipe too, so killing ssh does not end a read.
	release := context.AfterFunc(ctx, func() { _ = out.Close() })
	s.in, s.out, s.end = in, event.NewReader(out), func() { release(); cancel(); _ = s.exit() }
	giveUp := time.AfterFunc(helloTimeout, cancel)
	err := s.readClock()
	if !giveUp.Stop() {
		err = &downError{reason: fmt.Sprintf("%s did not answer within %s", r.host, helloTimeout)}
	}
	if err != nil {
		s.end()
		return nil, err
	}
	return s, nil
}

// readClock keeps the probe with the shortest round trip, which bounds the error.
func (s *session) readClock() error {
	for i := range clockProbes {
		sent := time.Now()
		if err := s.send(opClock, value.NewDict().Set("version", value.Int(remoteVersion))); err != nil {
			return err
		}
		reply, err := s.receive()
		if err != nil {
			return err
		}
		theirs, _ := event.ParseTime(reply.Data.Str("time"))
		if skew := skewOf(sent, time.Now(), theirs); i == 0 || skew.Within < s.skew.Within {
			s.skew = skew
		}
	}
	return nil
}

func skewOf(sent, answered, theirs time.Time) Skew {
	half := answered.Sub(sent) / 2
	return Skew{Ahead: theirs.Sub(sent.Add(half)), Within: half}
}

// send leaves a closed pipe for receive to explain.
func (s *session) send(tag string, data *value.Dict) error {
	message, err := event.Event{Tag: tag, Data: data}.Encode()
	if err == nil {
		_, _ = s.in.Write(message)
	}
	return err
}

func (s *session) receive() (event.Event, error) {
	frame, err := s.out.Next()
	switch {
	case err == nil && frame.Tag == frameError:
		return frame, &downError{reason: s.host + ": " + frame.Data.Str("error")}
	case err == nil:
		return frame, nil
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return frame, s.explainExit()
	}
	return frame, &downError{reason: fmt.Sprintf("what %s sent is not brine's; does a login script there print something? (%v)", s.host, err)}
}

func (s *session) explainExit() error {
	const notFound = 127
	_ = s.in.Close()
	giveUp := time.AfterFunc(5*time.Second, s.end)
	defer giveUp.Stop()
	exit, _ := errors.AsType[*exec.ExitError](s.exit())
	said := strings.Join(strings.Fields(string(s.stderr.text)), " ")
	if exit != nil && exit.ExitCode() == notFound {
		said += "; install brine there, or give its path as brine: in a saved source"
	}
	return &downError{reason: "ssh to " + s.host + " ended: " + cmp.Or(said, "the connection closed"), denied: strings.Contains(said, "Permission denied (")}
}

func (s *session) Close() error {
	s.end()
	return nil
}
