// Package winacl reads and sets who owns a file on Windows, and who may use it.
package winacl

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"unsafe"

	"github.com/Microsoft/go-winio"
	"golang.org/x/sys/windows"
)

// The service that owns Windows' own files.
const trustedInstaller = "S-1-5-80-956008885-3418522649-1831038044-1853292631-2271478464"

// open opens a file, a folder or a link itself, for the rights to its security.
func open(path string, rights uint32) (windows.Handle, error) {
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return 0, err
	}
	const shared = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	return windows.CreateFile(name, rights, shared, nil, windows.OPEN_EXISTING, windows.FILE_FLAG_BACKUP_SEMANTICS|windows.FILE_FLAG_OPEN_REPARSE_POINT, 0)
}

func read(path string) (*windows.SECURITY_DESCRIPTOR, error) {
	file, err := open(path, windows.READ_CONTROL)
	if err != nil {
		return nil, &fs.PathError{Op: "read the security of", Path: path, Err: err}
	}
	defer windows.CloseHandle(file)
	return windows.GetSecurityInfo(file, windows.SE_FILE_OBJECT, windows.OWNER_SECURITY_INFORMATION|windows.DACL_SECURITY_INFORMATION)
}

// Owner returns who owns a file, or the link at path.
func Owner(path string) (*windows.SID, error) {
	security, err := read(path)
	if err != nil {
		return nil, err
	}
	owner, _, err := security.Owner()
	if owner == nil {
		return nil, errors.Join(fmt.Errorf("%s has no owner", path), err)
	}
	return owner.Copy()
}

// setOwner gives away a file, or the link at path.
func setOwner(path string, owner *windows.SID) error {
	set := func() error {
		file, err := open(path, windows.WRITE_OWNER)
		if err != nil {
			return err
		}
		defer windows.CloseHandle(file)
		return windows.SetSecurityInfo(file, windows.SE_FILE_OBJECT, windows.OWNER_SECURITY_INFORMATION, owner, nil, nil, nil)
	}
	// Naming anyone but oneself takes a privilege, which administrators hold but have switched off.
	if err := set(); err != nil && winio.RunWithPrivilege(winio.SeRestorePrivilege, set) != nil {
		return &fs.PathError{Op: "set the owner of", Path: path, Err: err}
	}
	return nil
}

// Copy gives the file at to the owner and the ACL of the one at from.
func Copy(from, to string) error {
	security, err := read(from)
	if err != nil {
		return err
	}
	control, _, _ := security.Control()
	list, _, err := security.DACL()
	if errors.Is(err, windows.ERROR_OBJECT_NOT_FOUND) { // as on FAT
		return nil
	}
	what := windows.SECURITY_INFORMATION(windows.DACL_SECURITY_INFORMATION | windows.UNPROTECTED_DACL_SECURITY_INFORMATION)
	if control&windows.SE_DACL_PROTECTED != 0 {
		what = windows.DACL_SECURITY_INFORMATION | windows.PROTECTED_DACL_SECURITY_INFORMATION
	}
	if err := windows.SetNamedSecurityInfo(to, windows.SE_FILE_OBJECT, what, nil, nil, list, nil); err != nil {
		return fmt.Errorf("cannot keep the ACL of %s: %w", from, err)
	}
	wanted, _, _ := security.Owner()
	if current, err := Owner(to); wanted == nil || err == nil && current.Equals(wanted) {
		return nil
	}
	return setOwner(to, wanted)
}

// Name is an account's name without its domain, or its SID if it has none.
func Name(account *windows.SID) string {
	if name, _, _, err := account.LookupAccount(""); err == nil {
		return name
	}
	return account.String()
}

// Self is the account that this process runs as.
func Self() (*windows.SID, error) {
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return nil, err
	}
	return user.User.Sid.Copy()
}

// IsAdministrator reports whether this process has an administrator's rights now, as SYSTEM does.
func IsAdministrator() bool {
	group, err := windows.CreateWellKnownSid(windows.WinBuiltinAdministratorsSid)
	if err != nil {
		return false
	}
	member, _ := windows.Token(0).IsMember(group)
	return member
}

// IsTrusted reports whether account is the system, the administrators or this process's own.
func IsTrusted(account *windows.SID) bool {
	self, err := Self()
	return err == nil && account.Equals(self) || account.IsWellKnown(windows.WinLocalSystemSid) ||
		account.IsWellKnown(windows.WinBuiltinAdministratorsSid) || account.String() == trustedInstaller
}

// Private is the ACL, in SDDL, that admits SYSTEM and Administrators, and this process's user if that is neither.
// inheritance is "OICI" for a folder.
func Private(inheritance string) (string, error) {
	admitted := []string{"SY", "BA"}
	if !IsAdministrator() {
		self, err := Self()
		if err != nil {
			return "", err
		}
		admitted = append(admitted, self.String())
	}
	list := "D:P"
	for _, account := range admitted {
		list += "(A;" + inheritance + ";FA;;;" + account + ")"
	}
	return list, nil
}

// CheckOwner refuses what belongs to an ordinary user, for an owner may always change an ACL back.
func CheckOwner(path string) error {
	owner, err := Owner(path)
	if err != nil || IsTrusted(owner) {
		return err
	}
	return fmt.Errorf("%s belongs to %s, who could change it; look through it, and give it to Administrators with: takeown /a /f \"%[1]s\"", path, Name(owner))
}

// Restrict sees that a folder exists, and that it and all that inherits from it admit no ordinary user.
func Restrict(dir string) error {
	text, err := Private("OICI")
	if err != nil {
		return err
	}
	wanted, err := windows.SecurityDescriptorFromString(text)
	if err == nil {
		err = makeDir(dir, wanted)
	}
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err == nil {
		err = CheckOwner(dir)
	}
	if err != nil || isPrivate(dir) { // setting it again would go through every file below
		return err
	}
	list, _, err := wanted.DACL()
	if err == nil {
		err = windows.SetNamedSecurityInfo(dir, windows.SE_FILE_OBJECT, windows.DACL_SECURITY_INFORMATION|windows.PROTECTED_DACL_SECURITY_INFORMATION, nil, nil, list, nil)
	}
	if err != nil {
		return &fs.PathError{Op: "set the ACL of", Path: dir, Err: err}
	}
	return nil
}

// makeDir gives a new folder its ACL from the first moment, so that nobody gets in before.
func makeDir(dir string, security *windows.SECURITY_DESCRIPTOR) error {
	name, err := windows.UTF16PtrFromString(dir)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(dir), 0o700)
	}
	if err != nil {
		return err
	}
	attributes := windows.SecurityAttributes{SecurityDescriptor: security}
	attributes.Length = uint32(unsafe.Sizeof(attributes))
	if err := windows.CreateDirectory(name, &attributes); err != nil && !errors.Is(err, fs.ErrExist) {
		return &fs.PathError{Op: "mkdir", Path: dir, Err: err}
	}
	return nil
}

// isPrivate reports whether an ACL does nothing but admit trusted accounts.
func isPrivate(path string) bool {
	security, err := read(path)
	if err != nil {
		return false
	}
	list, _, _ := security.DACL()
	if list == nil { // which admits everyone
		return false
	}
	for i := range uint32(list.AceCount) {
		var entry *windows.ACCESS_ALLOWED_ACE
		if windows.GetAce(list, i, &entry) != nil || entry.Header.AceType != windows.ACCESS_ALLOWED_ACE_TYPE || !IsTrusted((*windows.SID)(unsafe.Pointer(&entry.SidStart))) {
			return false
		}
	}
	return true
}
