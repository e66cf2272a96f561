package beacon

import "errors"

func diskShare(string) (float64, error) {
	return 0, errors.New("the diskusage beacon does not work on Windows")
}
