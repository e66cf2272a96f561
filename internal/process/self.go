package process

import (
	"os"
	"os/user"
	"strconv"
)

// Self is the user that this process runs as now. user.Current keeps its first answer, also after root is given up.
func Self() (*user.User, error) {
	first, err := user.Current()
	if uid := os.Getuid(); uid >= 0 && (err != nil || first.Uid != strconv.Itoa(uid)) {
		return user.LookupId(strconv.Itoa(uid))
	}
	return first, err
}
