package logging

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"brine/internal/testfleet"
)

// taken returns what was logged since the last call, without times.
func taken(out *bytes.Buffer) string {
	defer out.Reset()
	return regexp.MustCompile(`time=\S+ level=`).ReplaceAllString(out.String(), "")
}

func TestARepeatingFailureLogsOnceWithACount(t *testing.T) {
	var out bytes.Buffer
	log, now := New(&out), time.Now()
	log.Apply(Settings{})
	log.Quiet.Tick(now)
	for range 3 {
		log.With("master", "a").Warn("down", "error", errors.New("refused"))
		log.With("master", "b").Warn("down", "error", errors.New("refused"))
	}
	log.Info("news")
	log.Info("news")
	log.Quiet.Tick(now.Add(Window - 1))
	testfleet.Expect(t, "at first", taken(&out), "WARN msg=down master=a error=refused\nWARN msg=down master=b error=refused\nINFO msg=news\nINFO msg=news\n")
	log.Quiet.Tick(now.Add(Window))
	testfleet.Expect(t, "after a window", taken(&out), "WARN msg=down master=a error=refused repeats=2\nWARN msg=down master=b error=refused repeats=2\n")
	log.With("master", "a").Warn("down", "error", errors.New("refused"))
	log.Quiet.Flush(now)
	log.With("master", "b").Warn("down", "error", errors.New("refused"))
	testfleet.Expect(t, "one that goes on, and one that had stopped", taken(&out), "WARN msg=down master=a error=refused repeats=1\nWARN msg=down master=b error=refused\n")
}

func TestAFloodIsBounded(t *testing.T) {
	var out bytes.Buffer
	log := New(&out)
	log.Apply(Settings{})
	for i := range 1500 {
		log.Error("refused", "peer", i)
		log.Warn(fmt.Sprint("kind ", i))
	}
	testfleet.Expect(t, "lines", strings.Count(taken(&out), "\n"), fmt.Sprint(linesOfAMessage+maxMessages-1))
	log.Close(time.Now())
	testfleet.Expect(t, "counts", taken(&out), "ERROR msg=refused more_in_the_last_minute=1490\nWARN msg=\"too many kinds of message to log\" more_in_the_last_minute=501\n")
}

func TestSecretsAreHidden(t *testing.T) {
	var out bytes.Buffer
	log := New(&out)
	log.Apply(Settings{})
	log.Warn("from https://t0ken@git/x", "password", 1234, "error", errors.New("dial postgres://u:p@ss@db:5/x and ssh://host/a@b"))
	testfleet.Expect(t, "the line", taken(&out), `WARN msg="from https://***@git/x" password=*** error="dial postgres://***@db:5/x and ssh://host/a@b"`+"\n")
}

func TestALineHoldsNothingThatATerminalActsOn(t *testing.T) {
	for _, asJSON := range []bool{false, true} {
		var out bytes.Buffer
		log := New(&out)
		log.Apply(Settings{JSON: asJSON})
		log.Warn("a\x1b[2J\n", "minion", "b\u009b2J\u202e\x7f", "error", errors.New("c\r\x9b"))
		if !regexp.MustCompile(`^[ -~\x{fffd}]+\n$`).MatchString(out.String()) || !utf8.Valid(out.Bytes()) {
			t.Errorf("got %q", &out)
		}
	}
}

func TestALoggerInUseFollowsNewSettingsAndRotation(t *testing.T) {
	var out bytes.Buffer
	log, path := New(&out), filepath.Join(t.TempDir(), "salt", "master")
	defer log.Close(time.Now())
	held := log.With("role", "master")
	log.Apply(Settings{Level: slog.LevelError, FileLevel: slog.LevelDebug, File: path, JSON: true})
	held.Debug("one")
	testfleet.Must(t, os.Rename(path, path+".1"))
	held.Debug("two")
	for file, want := range map[string]string{path + ".1": "one", path: "two"} {
		text, _ := os.ReadFile(file)
		testfleet.Expect(t, file, regexp.MustCompile(`"time":"[^"]+",`).ReplaceAllString(string(text), ""), `{"level":"DEBUG","msg":"`+want+`","role":"master"}`+"\n")
	}
	log.Apply(Settings{File: filepath.Join(path, "below-a-file")})
	held.Info("three")
	testfleet.ExpectText(t, "the console", out.String(), "cannot open the log file")
	testfleet.ExpectText(t, "the console", taken(&out), "\nINFO msg=three role=master\n")
}
