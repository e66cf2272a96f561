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
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if !isOwn(dir, root) {
		return fmt.Errorf("user: %s is not the daemon's alone, so it is not given to '%s'", dir, account.Name)
	}
	return fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil {
			info, err = entry.Info()
		}
		if err == nil && isRoots(info) && (info.IsDir() || info.Mode().IsRegular()) {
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

// isOwn is false for /tmp and its like, and for a folder of root's to which someone else has put a link.
func isOwn(dir string, opened *os.Root) bool {
	named, err := os.Lstat(dir)
	found, foundErr := opened.Stat(".")
	if err != nil || foundErr != nil || found.Mode()&fs.ModeSticky != 0 || dir == "/" {
		return false
	}
	return os.SameFile(named, found) || named.Mode()&fs.ModeSymlink != 0 && isRoots(named) || !isRoots(found)
}

func isRoots(info fs.FileInfo) bool { return statOf(info).Uid == 0 }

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
	if !isRoots(info) || !info.IsDir() && (!info.Mode().IsRegular() || statOf(info).Nlink > 1) {
		return nil
	}
	return file.Chown(int(account.UID), int(account.GID))
}
