package account

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"brine/agent/system/program"
	"brine/internal/process"
	"brine/internal/value"
)

// Shadow is a line of /etc/shadow. It is zero for a user who has none.
type Shadow struct {
	Name, Hash string
	// Days is in the order of Ages. What is not set is -1.
	Days [6]int
}

// Age is one of a password's dates and periods.
type Age struct {
	// Key is its name in shadow.info, and Argument that in user.present.
	Key, Argument, option string
}

// Ages lists a password's dates and periods in the file's order.
func Ages() []Age {
	return []Age{{"lstchg", "date", "-d"}, {"min", "mindays", "-m"}, {"max", "maxdays", "-M"}, {"warn", "warndays", "-W"}, {"inact", "inactdays", "-I"}, {"expire", "expire", "-E"}}
}

// Locked reports whether the password is disabled.
func (s Shadow) Locked() bool { return strings.HasPrefix(s.Hash, "!") }

// Info is Salt's shadow.info.
func (s Shadow) Info() *value.Dict {
	info := value.NewDict().SetStr("name", s.Name).SetStr("passwd", s.Hash)
	for i, age := range Ages() {
		if info.Set(age.Key, value.Int(s.Days[i])); s.Name == "" {
			info.SetStr(age.Key, "")
		}
	}
	return info
}

// Shadows reads the whole file.
func (db DB) Shadows() (all []Shadow, err error) {
	data, err := os.ReadFile(filepath.Join("/", db.Root, "etc/shadow"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for line := range strings.Lines(string(data)) {
		fields := strings.Split(strings.TrimSpace(line)+"::::::::", ":")
		s := Shadow{Name: fields[0], Hash: fields[1]}
		for i := range s.Days {
			if s.Days[i], err = strconv.Atoi(fields[i+2]); err != nil {
				s.Days[i] = -1
			}
		}
		if s.Name != "" {
			all = append(all, s)
		}
	}
	return all, nil
}

// Shadow reads one user's line.
func (db DB) Shadow(name string) (Shadow, error) {
	all, err := db.Shadows()
	for _, s := range all {
		if s.Name == name {
			return s, nil
		}
	}
	return Shadow{}, err
}

// SetHash sets a password's hash. It travels on standard input, where no other user can see it.
func (db DB) SetHash(ctx context.Context, name, hash string) error {
	if strings.ContainsAny(name+hash, ":\n\r\x00") {
		return errors.New("a user's name and password hash may hold no colon or line break")
	}
	_, err := program.Run(ctx, process.Command{Args: db.command("chpasswd", "-e"), Stdin: name + ":" + hash + "\n"})
	if err != nil && hash != "" {
		return errors.New(strings.ReplaceAll(err.Error(), hash, Redacted))
	}
	return err
}

// Redacted stands for a hash in returns.
const Redacted = "XXX-REDACTED-XXX"

// DeletePassword leaves a user with an empty password.
func (db DB) DeletePassword(ctx context.Context, name string) error {
	return db.run(ctx, "passwd", name, "-d")
}

// SetLocked disables a password or enables it again.
func (db DB) SetLocked(ctx context.Context, name string, locked bool) error {
	if locked {
		return db.run(ctx, "passwd", name, "-l")
	}
	return db.run(ctx, "passwd", name, "-u")
}

// SetAge sets a number of days, or for a date also one such as 2030-01-31.
func (db DB) SetAge(ctx context.Context, name string, age Age, days string) error {
	return db.run(ctx, "chage", name, age.option, days)
}
