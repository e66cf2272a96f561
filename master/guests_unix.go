//go:build unix

package master

import (
	"encoding/binary"
	"fmt"
	"math"
	"os"

	"golang.org/x/sys/unix"
)

// errPlatform would say why a master cannot run on this system.
var errPlatform error

// shareWith lets one other user read and write a file. Root gives it away; any other master adds a POSIX ACL.
func shareWith(uid uint32, path string) error {
	if os.Geteuid() == 0 {
		return os.Lchown(path, int(uid), -1)
	}
	const version, owner, namedUser, group, mask, others, readWrite = 2, 0x01, 0x02, 0x04, 0x10, 0x20, 6
	list := binary.LittleEndian.AppendUint32(nil, version)
	for _, entry := range [][3]uint32{
		{owner, readWrite, math.MaxUint32}, {namedUser, readWrite, uid}, {group, 0, math.MaxUint32}, {mask, readWrite, math.MaxUint32}, {others, 0, math.MaxUint32},
	} {
		list = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(list, entry[0]|entry[1]<<16), entry[2])
	}
	if err := unix.Lsetxattr(path, "system.posix_acl_access", list, 0); err != nil {
		return fmt.Errorf("a master that is not root needs POSIX ACLs to share %s: %w", path, err)
	}
	return nil
}
