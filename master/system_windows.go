package master

import "errors"

// errPlatform says why a master cannot run on this system.
var errPlatform = errors.New("brine's master does not run on Windows, only its minion does")

func shareWith(uint32, string) error { return errPlatform }
