package daemon

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strconv"

	"brine/internal/platform"
)

// pidFiles are opened early, while the process may still be root, and written only once it has started.
// So a second daemon that fails to start leaves the first one's id alone.
type pidFiles []*pidFile

type pidFile struct {
	path    string
	open    *os.File
	problem error
}

// openPIDFiles fails only for a file that the command line asks for. The default one is not every user's to write.
func (d *daemon) openPIDFiles() (files pidFiles, _ error) {
	for _, r := range d.roles {
		file := &pidFile{path: cmp.Or(d.flags.pidFile, r.settings().Daemon.PIDFile)}
		if file.path == "" {
			continue
		}
		if file.open, file.problem = openUnlinked(file.path, 0o644); file.problem != nil && d.flags.pidFile != "" {
			return files, fmt.Errorf("--pid-file: %w", file.problem)
		}
		files = append(files, file)
	}
	return files, nil
}

func (files pidFiles) write(log *slog.Logger) {
	for _, file := range files {
		// The daemon before this one may have removed the file meanwhile.
		if again, err := openUnlinked(file.path, 0o644); err == nil {
			_ = file.open.Close()
			file.open, file.problem = again, nil
		}
		if file.problem == nil {
			pid := strconv.Itoa(os.Getpid())
			_, err := file.open.WriteAt([]byte(pid), 0)
			file.problem = errors.Join(err, file.open.Truncate(int64(len(pid))))
		}
		if file.problem != nil {
			log.Warn("the pid file is not written", "error", file.problem)
		}
	}
}

// remove empties a file that the daemon's user may not remove.
func (files pidFiles) remove() {
	for _, file := range files {
		text, err := os.ReadFile(file.path)
		stays := err == nil && file.open != nil && (len(text) == 0 || string(text) == strconv.Itoa(os.Getpid())) && os.Remove(file.path) != nil
		if stays {
			_ = file.open.Truncate(0)
		}
		if _ = file.open.Close(); stays && platform.IsWindows { // which removes no open file
			_ = os.Remove(file.path)
		}
	}
}
