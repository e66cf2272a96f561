package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"brine/backend/source"
	"brine/cmd/cli"
	"brine/internal/config"
	"brine/internal/process"
)

// becomeUser gives the configured user the daemon's folders and log, and then gives up root.
func (d *daemon) becomeUser(ctx context.Context) error {
	configured := slices.DeleteFunc(slices.Clone(d.roles), func(r *runningRole) bool { return r.reread == nil })
	name := d.flags.user
	if name == "" && len(configured) > 0 {
		first, last := configured[0].settings(), configured[len(configured)-1].settings()
		if name = cmp.Or(first.RunAs(), last.RunAs()); first.User != last.User && os.Geteuid() == 0 {
			return fmt.Errorf("user: the master's is '%s' and the minion's is '%s', but a process has one; run them apart", first.User, last.User)
		}
	}
	if len(configured) == 0 { // a watch alone
		name = cmp.Or(name, d.roles[0].settings().RunAs())
	}
	account, err := cli.AccountFor(ctx, name)
	if account == nil {
		return err
	}
	if dir := d.roles[0].settings().CacheDir; len(configured) == 0 && dir != "" {
		kept, _ := fs.Glob(os.DirFS(dir), source.WatchFile+"*")
		for _, name := range kept {
			handOverFile(account, filepath.Join(dir, name))
		}
	}
	for _, r := range configured {
		settings := r.settings()
		for _, dir := range []string{settings.PKIDir, settings.CacheDir, settings.SockDir} {
			if err := cli.HandOver(account, dir); err != nil {
				return err
			}
		}
		if log := d.flags.logging(settings); log.File != "" && log.FileLevel < config.LogQuiet {
			handOverLog(account, log.File)
		}
	}
	return cli.Become(account)
}

// handOverLog leaves failures to the opening of the log, which reports them. A folder that was there may be others' too.
func handOverLog(account *process.Account, path string) {
	if _, err := os.Stat(filepath.Dir(path)); errors.Is(err, fs.ErrNotExist) {
		_ = cli.HandOver(account, filepath.Dir(path))
	}
	handOverFile(account, path)
}

func handOverFile(account *process.Account, path string) {
	if file, err := openUnlinked(path, 0o600); err == nil {
		_, _ = cli.GiveFile(account, file), file.Close()
	}
}
