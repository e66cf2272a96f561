//go:build unix

package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"brine/internal/process"
)

// Become gives up root for good, in every thread.
func Become(account *process.Account) error {
	groups := make([]int, len(account.Groups))
	for i, group := range account.Groups {
		groups[i] = int(group)
	}
	if err := errors.Join(syscall.Setgroups(groups), syscall.Setgid(int(account.GID)), syscall.Setuid(int(account.UID))); err != nil {
		return fmt.Errorf("user: cannot become '%s': %w", account.Name, err)
	}
	return errors.Join(os.Setenv("HOME", account.Home), os.Setenv("USER", account.Name), os.Setenv("LOGNAME", account.Name))
}

// HandOver makes dir, and gives account what root owns in it. The account can write there,
// so no link is followed out of it, and a file that has another name elsewhere stays root's.
func HandOver(account *process.Account, dir string) error {
	if err := errors.Join(os.MkdirAll(filepath.Dir(dir), 0o755), ignoreExisting(os.Mkdir(dir, 0o700))); err != nil {
		return err
	}
	if isShared(dir) {
		return fmt.Errorf("user: %s is not the daemon's alone, so it is not given to '%s'", dir, account.Name)
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && (entry.IsDir() || entry.Type().IsRegular()) {
			var file *os.File
			if file, err = root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0); err == nil {
				err = errors.Join(GiveFile(account, file), file.Close())
			}
		}
		if errors.Is(err, fs.ErrNotExist) { // a running daemon's temporary file
			return nil
		}
		return err
	})
}

func ignoreExisting(err error) error {
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}

// isShared spots /tmp and its like, and a link that someone other than root has put in a folder's place.
func isShared(dir string) bool {
	own, err := os.Lstat(dir)
	if err != nil {
		return false
	}
	target, err := os.Stat(dir)
	if err != nil {
		return false
	}
	if own.Mode()&fs.ModeSymlink != 0 && statOf(own).Uid != 0 && statOf(target).Uid == 0 {
		return true
	}
	return target.Mode()&fs.ModeSticky != 0 || dir == "/"
}

func statOf(info fs.FileInfo) *syscall.Stat_t {
	stat, _ := info.Sys().(*syscall.Stat_t)
	return stat
}

// GiveFile gives account an open file or folder, if it is root's and has no other name.
func GiveFile(account *process.Account, file *os.File) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if stat := statOf(info); stat.Uid != 0 || !info.IsDir() && (!info.Mode().IsRegular() || stat.Nlink > 1) {
		return nil
	}
	return file.Chown(int(account.UID), int(account.GID))
}
