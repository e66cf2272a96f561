package packages

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"brine/agent/system/tool"
	"brine/internal/process"
	"brine/internal/value"
)

// lockRetries is how often a command waits for another package manager, twice as long each time.
const lockRetries = 10

type apt struct{ machine tool.Machine }

func (apt) run(ctx context.Context, command process.Command) (tool.Output, error) {
	command.Env = append(slices.Clone(command.Env),
		"DEBIAN_FRONTEND=noninteractive", "APT_LISTBUGS_FRONTEND=none", "APT_LISTCHANGES_FRONTEND=none", "UCF_FORCE_CONFFOLD=1")
	for retry := 1; ; retry++ {
		out, err := tool.RunCommand(ctx, command)
		if err != nil || out.OK() || retry > lockRetries || !strings.Contains(out.Stderr, "Could not get lock") {
			return out, err
		}
		if err := tool.Sleep(ctx, time.Second<<retry); err != nil {
			return out, fmt.Errorf("%w, while waiting for apt's lock", err)
		}
	}
}

// change runs an apt-get that alters the system.
func (a apt) change(ctx context.Context, o Options, args ...string) (tool.Output, error) {
	args, err := a.machine.Scoped(ctx, slices.Concat([]string{"apt-get", "-q", "-y"}, args))
	if err != nil {
		return tool.Output{}, err
	}
	return a.run(ctx, process.Command{Args: args, Env: o.Env})
}

// flags keeps the options whose switch is on.
func flags(options map[string]bool) []string {
	var on []string
	for option, wanted := range options {
		if wanted {
			on = append(on, option)
		}
	}
	slices.Sort(on)
	return on
}

func aptFlags(o Options) []string {
	return flags(map[string]bool{
		"-oDPkg::Options::=--force-confnew": o.ForceConfNew, "-oDPkg::Options::=--force-confold": !o.ForceConfNew,
		"-oDPkg::Options::=--force-confdef": !o.ForceConfNew, "--force-yes": o.ForceYes, "--allow-unauthenticated": o.SkipVerify,
		"--download-only": o.DownloadOnly, "--allow-downgrades": o.AllowDowngrades, "--only-upgrade": o.OnlyUpgrade,
		"--install-recommends": o.Recommends == value.Bool(true), "--no-install-recommends": o.Recommends == value.Bool(false),
	})
}

func aptRelease(o Options) []string {
	return flags(map[string]bool{"-oAPT::Default-Release=" + o.FromRepo: o.FromRepo != ""})
}

func (a apt) install(ctx context.Context, how method, targets []Target, o Options) (string, error) {
	o.AllowDowngrades = how == downgrading
	args := slices.Concat(aptFlags(o), aptRelease(o), flags(map[string]bool{"--reinstall": how == reinstalling}), []string{"install"})
	for _, t := range targets {
		if t.Source != "" {
			args = append(args, t.Source)
		} else {
			args = append(args, t.String())
		}
	}
	out, err := a.change(ctx, o, args...)
	if err != nil || out.OK() {
		return "", err
	}
	return out.Complaint(), nil
}

func (a apt) remove(ctx context.Context, targets []Target, purge bool, o Options) (tool.Output, error) {
	action := "remove"
	if purge {
		action = "purge"
	}
	return a.change(ctx, o, append([]string{action}, Names(targets)...)...)
}

func upgradeAction(o Options) string {
	if o.DistUpgrade {
		return "dist-upgrade"
	}
	return "upgrade"
}

func (a apt) upgrade(ctx context.Context, names []string, o Options) (tool.Output, error) {
	action := []string{upgradeAction(o)}
	if len(names) > 0 {
		action = append([]string{"--only-upgrade", "install"}, names...)
	}
	return a.change(ctx, o, slices.Concat(aptFlags(o), aptRelease(o), action)...)
}

func (a apt) autoremove(ctx context.Context, purge bool) (tool.Output, error) {
	return a.change(ctx, Options{}, append(flags(map[string]bool{"--purge": purge}), "autoremove")...)
}

// simulate maps the packages in one kind of line of a simulated transaction to the version there.
func (apt) simulate(ctx context.Context, kind string, args ...string) (Versions, error) {
	out, err := tool.Checked(tool.Run(ctx, append([]string{"apt-get", "--just-print"}, args...)...))
	found := Versions{}
	for _, line := range out.Lines() {
		if words := strings.Fields(line); len(words) > 2 && words[0] == kind {
			found.add(words[1], strings.Trim(words[2], "()[]"))
		}
	}
	return found, err
}

func (a apt) unneeded(ctx context.Context) ([]string, error) {
	found, err := a.simulate(ctx, "Remv", "autoremove")
	return found.Names(), err
}

func (a apt) upgrades(ctx context.Context, o Options) (map[string]string, error) {
	found, err := a.simulate(ctx, "Conf", append(aptRelease(o), upgradeAction(o))...)
	if err != nil {
		return nil, fmt.Errorf("Failed to get upgrades: %w", err)
	}
	return firstOfEach(found), nil
}

func firstOfEach(all Versions) map[string]string {
	first := map[string]string{}
	for name, versions := range all {
		first[name] = versions[0]
	}
	return first
}

func (a apt) refresh(ctx context.Context, o Options) (value.Value, error) {
	fetched := value.NewDict()
	if lists, err := os.Stat("/var/lib/apt/lists"); err == nil && o.CacheValid > 0 && time.Since(lists.ModTime()) < o.CacheValid {
		return fetched, nil
	}
	out, err := tool.Checked(a.run(ctx, process.Command{Args: []string{"apt-get", "-q", "update"}}))
	if err != nil {
		return nil, err
	}
	size := regexp.MustCompile(` \[.+B\]$`)
	var failed []string
	for _, line := range out.Lines() {
		label, list, _ := strings.Cut(strings.Join(strings.Fields(line), " "), " ")
		switch kind, _, _ := strings.Cut(label, ":"); kind {
		case "Get":
			fetched.Set(size.ReplaceAllString(list, ""), value.Bool(true))
		case "Hit":
			fetched.Set(list, nil)
		case "Err":
			failed = append(failed, list)
			fallthrough
		case "Ign":
			fetched.Set(list, value.Bool(false))
		}
	}
	if o.FailHard && len(failed) > 0 {
		return nil, fmt.Errorf("Error getting repos: %s", strings.Join(failed, ", "))
	}
	return fetched, nil
}

func (a apt) candidates(ctx context.Context, names []string, o Options) (map[string]string, error) {
	out, err := tool.Checked(tool.Run(ctx, slices.Concat([]string{"apt-cache", "-q", "policy"}, aptRelease(o), names)...))
	candidates, name := map[string]string{}, ""
	for _, line := range out.Lines() {
		if line[0] != ' ' {
			name = a.normalize(strings.TrimSuffix(line, ":"))
		} else if version, ok := strings.CutPrefix(line, "  Candidate: "); ok && version != "(none)" {
			candidates[name] = version
		}
	}
	return candidates, err
}

func (a apt) available(ctx context.Context, names []string, _ Options) (Versions, error) {
	args := append([]string{"apt-cache", "show"}, names...)
	if len(names) == 0 {
		args[1] = "dump"
	}
	// It fails if no name is known, which is an answer too.
	out, err := tool.Run(ctx, args...)
	found := Versions{}
	for stanza := range strings.SplitSeq(strings.ReplaceAll("\n"+out.Stdout, "\nPackage: ", "\x00"), "\x00") {
		name, fields, _ := strings.Cut(stanza, "\n")
		if arch := controlField(fields, "Architecture"); arch != "" {
			name = a.normalize(name + ":" + arch)
		}
		for line := range strings.Lines(fields) {
			// A dump indents its versions; in a record, an indented line is part of the description.
			if len(names) == 0 {
				line = strings.TrimPrefix(line, " ")
			}
			if version, ok := strings.CutPrefix(line, "Version: "); ok && name != "" {
				found.add(name, strings.TrimSpace(version))
			}
		}
	}
	return newestFirst(found, a), err
}

func newestFirst(all Versions, p provider) Versions {
	for _, versions := range all {
		slices.SortStableFunc(versions, func(a, b string) int { return p.compare(b, a) })
	}
	return all
}

func controlField(record, name string) string {
	_, rest, _ := strings.Cut("\n"+record, "\n"+name+": ")
	text, _, _ := strings.Cut(rest, "\n")
	return text
}
