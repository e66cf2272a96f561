package daemon

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/windows"
)

func detach(context.Context) error {
	return errors.New("--daemon does not work on Windows; run the minion as a service, with brine service install")
}

func openUnlinked(path string, mode os.FileMode) (*os.File, error) {
	_ = os.MkdirAll(filepath.Dir(path), 0o755) // opening the file says what is wrong
	return os.OpenFile(path, os.O_RDWR|os.O_CREATE|windows.O_FILE_FLAG_OPEN_REPARSE_POINT, mode)
}

func cpuTime() time.Duration {
	var created, ended, kernel, user windows.Filetime
	_ = windows.GetProcessTimes(windows.CurrentProcess(), &created, &ended, &kernel, &user) // it fails only for a bad handle
	span := func(t windows.Filetime) time.Duration {
		return (time.Duration(t.HighDateTime)<<32 | time.Duration(t.LowDateTime)) * 100
	}
	return span(kernel) + span(user)
}

func sinceBoot() time.Duration { return windows.DurationSinceBoot() }

// starter is nil, for nothing waits in detach.
type starter struct{}

func takeStarter() *starter { return nil }

func (*starter) tell(error) {}
