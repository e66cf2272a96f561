package packages

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"brine/agent/system/tool"
	"brine/internal/process"
	"brine/internal/value"
)

const versionlockPlugin = "python3-dnf-plugin-versionlock"

var errNoVersionlock = errors.New("Cannot proceed, " + versionlockPlugin + " is not installed.")

// dnf puts options after the command, where both dnf 4 and dnf 5 read them.
type dnf struct{ machine tool.Machine }

func dnfRepos(o Options) []string {
	if o.FromRepo != "" {
		o.DisableRepos, o.EnableRepos = []string{"*"}, []string{o.FromRepo}
	}
	args := flags(map[string]bool{"--disableexcludes=" + o.DisableExcludes: o.DisableExcludes != ""})
	add := func(option string, items []string) {
		for _, item := range items {
			args = append(args, option+item)
		}
	}
	add("--disablerepo=", o.DisableRepos)
	add("--enablerepo=", o.EnableRepos)
	add("--setopt=", o.SetOpts)
	add("--exclude=", o.Exclude)
	return args
}

// change runs a dnf that alters the system.
func (d dnf) change(ctx context.Context, action string, o Options, more ...string) (tool.Output, error) {
	common := flags(map[string]bool{"--nogpgcheck": o.SkipVerify, "--downloadonly": o.DownloadOnly})
	args, err := d.machine.Scoped(ctx, slices.Concat([]string{"dnf", "-y", action}, dnfRepos(o), common, more))
	if err != nil {
		return tool.Output{}, err
	}
	return tool.RunCommand(ctx, process.Command{Args: args, MergeStderr: action != "remove" && action != "upgrade"})
}

// specs writes targets as dnf reads them, with the architecture last.
func (dnf) specs(targets []Target) []string {
	specs := make([]string, len(targets))
	for i, t := range targets {
		specs[i] = cmp.Or(t.Source, t.Name)
		if t.Source == "" && t.Version != "" {
			name, arch := cutArch(t.Name)
			specs[i] = strings.TrimSuffix(name+"-"+t.Version+"."+arch, ".")
		}
	}
	return specs
}

func (d dnf) install(ctx context.Context, how method, targets []Target, o Options) (string, error) {
	action := [methods]string{"install", "downgrade", "reinstall"}[how]
	out, err := d.change(ctx, action, o, append(flags(map[string]bool{"--best": how == installing, "--allowerasing": how == installing}), d.specs(targets)...)...)
	if err != nil || out.OK() {
		return "", err
	}
	return out.Complaint(), nil
}

func (d dnf) remove(ctx context.Context, targets []Target, _ bool, _ Options) (tool.Output, error) {
	return d.change(ctx, "remove", Options{}, d.specs(targets)...)
}

func upgradeFilters(o Options) []string {
	return flags(map[string]bool{"--security": o.Security, "--bugfix": o.Bugfix})
}

func (d dnf) upgrade(ctx context.Context, names []string, o Options) (tool.Output, error) {
	action := "upgrade"
	if o.Minimal {
		action = "upgrade-minimal"
	}
	more := flags(map[string]bool{"--setopt=obsoletes=False": o.NoObsoletes, "--skip-broken": o.SkipBroken})
	return d.change(ctx, action, o, slices.Concat(more, upgradeFilters(o), names)...)
}

func (d dnf) autoremove(ctx context.Context, _ bool) (tool.Output, error) {
	return d.change(ctx, "autoremove", Options{})
}

func (dnf) refresh(ctx context.Context, o Options) (value.Value, error) {
	if _, err := tool.Run(ctx, append([]string{"dnf", "-qy", "clean", "expire-cache"}, dnfRepos(o)...)...); err != nil {
		return nil, err
	}
	const updatesFound = 100
	out, err := tool.Run(ctx, append([]string{"dnf", "-qy", "check-update"}, dnfRepos(o)...)...)
	if out.OK() {
		return nil, err
	}
	return value.Bool(out.Status == updatesFound), err
}

// list reads dnf's table of name.arch, version and repository, whose rows may wrap.
func (d dnf) list(ctx context.Context, o Options, args ...string) (Versions, error) {
	out, err := tool.Run(ctx, slices.Concat([]string{"dnf", "-qy", "list"}, dnfRepos(o), args)...)
	if err == nil && !out.OK() && !strings.Contains(strings.ToLower(out.Complaint()), "no matching packages") {
		err = errors.New(out.Complaint())
	}
	var cells []string
	for _, line := range out.Lines() {
		if heading := strings.ToLower(line); !strings.HasPrefix(heading, "available ") && !strings.HasSuffix(heading, " packages") {
			cells = append(cells, strings.Fields(line)...)
		}
	}
	found := Versions{}
	for row := range slices.Chunk(cells, 3) {
		if len(row) == 3 && !strings.HasSuffix(row[0], ".src") {
			found.add(d.normalize(row[0]), row[1])
		}
	}
	return newestFirst(found, d), err
}

func (d dnf) candidates(ctx context.Context, names []string, o Options) (map[string]string, error) {
	found, err := d.list(ctx, o, append([]string{"--available"}, names...)...)
	return firstOfEach(found), err
}

func (d dnf) available(ctx context.Context, names []string, o Options) (Versions, error) {
	return d.list(ctx, o, append([]string{"--showduplicates"}, names...)...)
}

func (d dnf) upgrades(ctx context.Context, o Options) (map[string]string, error) {
	found, err := d.list(ctx, o, append(upgradeFilters(o), "--upgrades")...)
	return firstOfEach(found), err
}

func (d dnf) unneeded(ctx context.Context) ([]string, error) {
	found, err := d.list(ctx, Options{}, "--autoremove")
	return found.Names(), err
}

func (dnf) holds(ctx context.Context, inventory *Inventory) ([]string, error) {
	if !inventory.Installed.Has(versionlockPlugin) && !inventory.Installed.Has("dnf5") {
		return nil, errNoVersionlock
	}
	out, err := tool.Checked(tool.Run(ctx, "dnf", "-q", "versionlock", "list"))
	var names []string
	for _, line := range out.Lines() {
		if name, ok := strings.CutPrefix(line, "Package name: "); ok { // dnf 5
			names = append(names, name)
		} else if !strings.ContainsAny(line, " !#") {
			withVersion, _ := cutRelease(line)
			name, _ := cutRelease(withVersion)
			names = append(names, name)
		}
	}
	return names, err
}

func (dnf) setHold(ctx context.Context, name string, hold bool) (Change, error) {
	action, change := "delete", Change{Old: "hold"}
	if hold {
		action, change = "add", Change{New: "hold"}
	}
	_, err := tool.Checked(tool.Run(ctx, "dnf", "-q", "versionlock", action, name))
	return change, err
}
