// Package winacl reads and sets who owns a file on Windows, and who may use it.
package winacl

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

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

// SetOwner gives away a file, or the link at path.
func SetOwner(path string, owner *windows.SID) error {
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
	return SetOwner(to, wanted)
}

// Lookup finds a user or a group by its name, or by a SID such as S-1-5-18.
func Lookup(name string) (*windows.SID, error) {
	if strings.HasPrefix(name, "S-1-") {
		return windows.StringToSid(name)
	}
	found, _, _, err := windows.LookupSID("", name)
	return found, err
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

// Restrict gives a folder the Private ACL, which all that it holds inherits.
func Restrict(dir string) error {
	text, err := Private("OICI")
	if err != nil {
		return err
	}
	wanted, err := windows.SecurityDescriptorFromString(text)
	if err != nil {
		return err
	}
	current, err := read(dir)
	if err != nil {
		return err
	}
	// An owner may always change the ACL back.
	if owner, _, _ := current.Owner(); owner != nil && !IsTrusted(owner) {
		return fmt.Errorf("%s belongs to %s, who could change what it holds; look through it, and give it to Administrators with: takeown /a /r /f \"%[1]s\"", dir, Name(owner))
	}
	// Setting it again would go through every file below.
	if strings.HasSuffix(strings.Replace(current.String(), "D:PAI", "D:P", 1), wanted.String()) {
		return nil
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
