package files

import "io/fs"

// statList is Python's list(os.stat(path)), as far as Windows has it.
func statList(_ string, info fs.FileInfo) []int64 {
	const regular = 0o100000
	changed := info.ModTime().Unix()
	return []int64{regular | int64(info.Mode().Perm()), 0, 0, 1, 0, 0, info.Size(), changed, changed, changed}
}
