package event

import (
	"crypto/sha256"
	"encoding/hex"
	"path/filepath"

	"brine/internal/hashes"
)

// MinionSockets returns a minion's two sockets, which Salt names by a hash of its id.
func MinionSockets(sockDir, hashType, id string) (pub, pull string) {
	sum, known := hashes.New(hashType)
	if !known {
		sum = sha256.New()
	}
	sum.Write([]byte(id))
	stem := filepath.Join(sockDir, "minion_event_"+hex.EncodeToString(sum.Sum(nil)[:5]))
	return stem + "_pub.ipc", stem + "_pull.ipc"
}
