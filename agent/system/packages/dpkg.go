package packages

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"brine/agent/system/tool"
	"brine/internal/process"
	"brine/internal/value"
)

func (apt) database() []string { return []string{"/var/lib/dpkg/status"} }

func (a apt) normalize(name string) string {
	if bare, arch, ok := strings.Cut(name, ":"); ok && (arch == "all" || arch == "any" || arch == a.machine.Grains.Str("osarch")) {
		return bare
	}
	return name
}

func (a apt) inventory(ctx context.Context) (*Inventory, error) {
	out, err := tool.Checked(tool.Run(ctx, "dpkg-query", "--show",
		`--showformat=${db:Status-Want}|${db:Status-Status}|${Package}:${Architecture}|${Version}|${Provides}\n`))
	if err != nil {
		return nil, err
	}
	inventory := &Inventory{Installed: Versions{}, Removed: Versions{}, PurgeDesired: Versions{}}
	for _, line := range out.Lines() {
		fields := strings.Split(line, "|")
		if len(fields) < 5 {
			continue
		}
		want, status, name, version := fields[0], fields[1], a.normalize(fields[2]), fields[3]
		if want == "hold" {
			inventory.held = append(inventory.held, name)
		}
		switch {
		case status == "installed" || strings.HasPrefix(status, "triggers-"):
			inventory.Installed.add(name, version)
			if want == "purge" {
				inventory.PurgeDesired.add(name, version)
			}
			for provided := range strings.SplitSeq(fields[4], ", ") {
				virtual, _, _ := strings.Cut(provided, " ")
				inventory.provided = append(inventory.provided, virtual)
			}
		case status == "config-files" || want == "deinstall" && version != "":
			inventory.Removed.add(name, version)
		}
	}
	return inventory, nil
}

func (a apt) inspect(ctx context.Context, path string) (Target, error) {
	out, err := tool.Checked(tool.Run(ctx, "dpkg-deb", "--field", path))
	if err != nil {
		return Target{}, fmt.Errorf("Unable to get info for %s: %w", path, err)
	}
	name := a.normalize(controlField(out.Stdout, "Package") + ":" + controlField(out.Stdout, "Architecture"))
	return Target{Name: name, Version: controlField(out.Stdout, "Version"), Source: path}, nil
}

func (apt) holds(_ context.Context, inventory *Inventory) ([]string, error) {
	return inventory.held, nil
}

func (a apt) setHold(ctx context.Context, name string, hold bool) (Change, error) {
	change := Change{Old: "hold", New: "install"}
	if hold {
		change = Change{Old: "install", New: "hold"}
	}
	return change, a.setSelection(ctx, change.New, name)
}

func (a apt) setSelection(ctx context.Context, selection string, names ...string) error {
	suffix := " " + selection + "\n"
	_, err := tool.Checked(a.run(ctx, process.Command{Args: []string{"dpkg", "--set-selections"}, Stdin: strings.Join(names, suffix) + suffix}))
	return err
}

func (apt) owner(ctx context.Context, path string) (string, error) {
	out, err := tool.Run(ctx, "dpkg-query", "--search", path)
	for _, line := range out.Lines() {
		if !strings.HasPrefix(line, "diversion by ") && !strings.HasPrefix(line, "local diversion ") {
			name, _, _ := strings.Cut(line, ":")
			return name, err
		}
	}
	return "", err
}

func (apt) files(ctx context.Context, name string) ([]string, error) {
	out, err := tool.Checked(tool.Run(ctx, "dpkg-query", "--listfiles", name))
	return out.Lines(), err
}

// records parts output in which each field is "key=text" and ends with a unit separator, and each record with a record separator.
func records(output string) []*value.Dict {
	var all []*value.Dict
	for record := range strings.SplitSeq(strings.TrimSuffix(output, "\x1e"), "\x1e") {
		fields := value.NewDict()
		for field := range strings.SplitSeq(record, "\x1f") {
			if key, text, _ := strings.Cut(field, "="); text != "" {
				fields.SetStr(key, text)
			}
		}
		all = append(all, fields)
	}
	return all
}

func recordFormat(fields ...string) string { return strings.Join(fields, "\x1f") + "\x1e" }

// showDate rewrites a field that holds seconds since 1970, and returns those.
func showDate(record *value.Dict, key string) int64 {
	seconds, err := strconv.ParseInt(record.Str(key), 10, 64)
	if err == nil {
		record.SetStr(key, time.Unix(seconds, 0).UTC().Format(time.RFC3339))
	}
	return seconds
}

func (apt) info(ctx context.Context, names []string) (*value.Dict, error) {
	format := recordFormat("name=${Package}", "revision=${binary:Revision}", "architecture=${Architecture}", "packager=${Maintainer}",
		"source=${source:Package}", "version=${Version}", "group=${Section}", "vendor=${Origin}", "url=${Homepage}",
		"status=${db:Status-Status}", "install_date=${db-fsys:Last-Modified}", "description=${Description}\n")
	out, err := tool.Checked(tool.Run(ctx, append([]string{"dpkg-query", "--show", "--showformat=" + format}, names...)...))
	if err != nil {
		return nil, fmt.Errorf("Error getting packages information: %w", err)
	}
	infos := value.NewDict()
	for _, record := range records(out.Stdout) {
		if record.Str("status") != "installed" {
			continue
		}
		record.Delete("status")
		showDate(record, "install_date")
		if licenses := debianLicenses(record.Str("name")); licenses != "" {
			record.SetStr("license", licenses)
		}
		infos.Set(record.Str("name"), record)
	}
	return infos, nil
}

func debianLicenses(name string) string {
	text, _ := tool.ReadText("/usr/share/doc/" + name + "/copyright") // many systems leave documentation out
	licenses := map[string]bool{}
	for line := range strings.Lines(text) {
		if license, ok := strings.CutPrefix(line, "License:"); ok {
			licenses[strings.TrimSpace(license)] = true
		}
	}
	return strings.Join(slices.Sorted(maps.Keys(licenses)), ", ")
}
