// Package unpack lists and extracts tar and zip archives. Nothing in an archive can make it write outside its target.
package unpack

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"brine/internal/target"
)

// Options say how to read and extract an archive.
type Options struct {
	// Format is "tar" or "zip". A tar's compression is told from its content.
	Format string
	// Strip drops so many leading folders, and Flatten drops them all.
	Strip   int
	Flatten bool
	// Members, if any, and Exclude hold names or globs, of the archive's own paths.
	Members, Exclude []string
	// AsTar behaves as the tar program does, rather than as Python's library: folders are reported
	// with a closing slash, and the umask holds for anyone but root.
	AsTar bool
	// Root keeps a tar's owners and modes, unless OwnOwner or OwnModes.
	// DefaultModes passes over the archive's modes altogether.
	OwnOwner, OwnModes, DefaultModes bool
	NumericOwner                     bool
	// KeepOld leaves the files that exist.
	KeepOld bool
}

// Guess returns the format that an address's ending stands for, or "".
func Guess(address string) string {
	name, _, _ := strings.Cut(strings.ToLower(address), "?")
	switch ending := path.Ext(name); {
	case ending == ".zip" || ending == ".rar":
		return ending[1:]
	case slices.Contains([]string{".tar", ".tgz", ".tbz", ".tbz2", ".txz", ".tlz", ".tzst"}, ending), path.Ext(strings.TrimSuffix(name, ending)) == ".tar":
		return "tar"
	}
	return ""
}

// ParseOptions reads the options of tar or unzip, and names those that it does not know.
func ParseOptions(format, line string) (o Options, lacking []string) {
	if o.Format = format; format != "" && format != "tar" && format != "zip" {
		return o, []string{"the archive format " + format}
	}
	words := strings.Fields(strings.NewReplacer(`"`, "", "'", "").Replace(line))
	o.AsTar = format != "zip" && len(words) > 0
	for i := 0; i < len(words); i++ {
		word, known := words[i], true
		switch name, argument, joined := strings.Cut(word, "="); {
		case slices.Contains([]string{"--strip-components", "--strip-component", "--strip", "--exclude", "--owner", "--group"}, name):
			if !joined && i+1 < len(words) {
				i++
				argument = words[i]
			}
			known = o.setValue(name, argument)
		case strings.HasPrefix(word, "--"):
			known = o.setSwitch(word)
		case i == 0 || word[0] == '-':
			known = !slices.ContainsFunc([]rune(strings.TrimPrefix(word, "-")), func(letter rune) bool { return !o.setLetter(letter) })
		default:
			o.Members = append(o.Members, word)
		}
		if !known {
			lacking = append(lacking, "the archive option "+word)
		}
	}
	return o, lacking
}

func (o *Options) setValue(name, argument string) bool {
	switch name {
	case "--exclude":
		o.Exclude = append(o.Exclude, argument)
	case "--owner", "--group": // tar heeds them only when it packs
	default:
		count, err := strconv.Atoi(argument)
		o.Strip = count
		return err == nil && count >= 0
	}
	return true
}

func (o *Options) setSwitch(name string) bool {
	switch name {
	case "--no-same-owner":
		o.OwnOwner = true
	case "--no-same-permissions":
		o.OwnModes = true
	case "--numeric-owner":
		o.NumericOwner = true
	case "--skip-old-files":
		o.KeepOld = true
	default:
		return slices.Contains(strings.Fields(`--extract --verbose --gzip --gunzip --ungzip --bzip2 --xz --lzma --zstd --auto-compress
			--same-owner --same-permissions --preserve-permissions --overwrite --wildcards`), name)
	}
	return true
}

func (o *Options) setLetter(letter rune) bool {
	if o.Format == "zip" {
		o.Flatten, o.KeepOld = o.Flatten || letter == 'j', o.KeepOld || letter == 'n'
		return strings.ContainsRune("jnoq", letter)
	}
	o.OwnOwner = o.OwnOwner || letter == 'o'
	return strings.ContainsRune("xvfzjJapo", letter)
}

// place returns where an entry goes, with a closing slash if its name has one, or "" if it is left out.
func (o *Options) place(name string) string {
	name = strings.TrimLeft(name, "/")
	if len(o.Members) > 0 && !isNamed(o.Members, name, false) || isNamed(o.Exclude, name, true) {
		return ""
	}
	if o.Flatten {
		_, base := path.Split(name)
		return base
	}
	for range o.Strip {
		_, name, _ = strings.Cut(name, "/")
		if name = strings.TrimLeft(name, "/"); name == "" {
			break
		}
	}
	return name
}

// isNamed reports whether a pattern names an entry or a folder above it, from the top or from any depth.
func isNamed(patterns []string, name string, anyDepth bool) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		pattern, name := strings.TrimRight(pattern, "/")+"/*", strings.TrimRight(name, "/")+"/"
		return target.Glob(pattern, name) || anyDepth && target.Glob("*/"+pattern, name)
	})
}
