package unpack

import (
	"archive/tar"
	"context"
	"path"
	"slices"
	"strings"
)

// Listing is where an archive's entries would go. The lists are sorted, and folders end in a slash.
type Listing struct {
	Dirs, Files, Links []string
	// The Top lists hold the entries with no folder above them, and a folder that is above all the rest.
	TopDirs, TopFiles, TopLinks []string
}

// List reads a whole archive, and fails where Extract would refuse an entry.
func List(ctx context.Context, archive string, o Options) (l Listing, err error) {
	err = each(ctx, archive, o, func(e entry) error {
		switch e.Typeflag {
		case tar.TypeDir:
			l.Dirs = append(l.Dirs, e.place)
		case tar.TypeSymlink:
			l.Links = append(l.Links, e.place)
		default:
			l.Files = append(l.Files, e.place)
			if dir, _ := path.Split(e.place); dir != "" && o.Format == "zip" { // zip files often leave folders out
				l.Dirs = append(l.Dirs, dir)
			}
		}
		return nil
	})
	top := func(names *[]string, slashes int) []string {
		*names = slices.Compact(slices.Sorted(slices.Values(*names)))
		return slices.DeleteFunc(slices.Clone(*names), func(name string) bool { return strings.Count(name, "/") != slashes })
	}
	l.TopDirs, l.TopFiles, l.TopLinks = top(&l.Dirs, 1), top(&l.Files, 0), top(&l.Links, 0)
	if roots := l.Roots(); len(roots) == 1 && len(l.TopDirs)+len(l.TopFiles)+len(l.TopLinks) == 0 {
		l.TopDirs = []string{roots[0] + "/"}
	}
	return l, err
}

// Roots returns the first name of every path.
func (l Listing) Roots() []string {
	roots := slices.Concat(l.Dirs, l.Files, l.Links)
	for i, name := range roots {
		roots[i], _, _ = strings.Cut(name, "/")
	}
	slices.Sort(roots)
	return slices.Compact(roots)
}
