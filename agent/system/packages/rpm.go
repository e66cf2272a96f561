package packages

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"brine/agent/system/tool"
	"brine/internal/value"
)

const (
	rpmIdentity = `--queryformat=%{NAME}.%{ARCH} %{EPOCHNUM}:%{VERSION}-%{RELEASE}\n`
	rpmArches   = "noarch (none) x86_64 x86_64_v2 i386 i486 i586 i686 aarch64 armv6hl armv7l armv7hl armv7hnl ppc ppc64 ppc64le s390 s390x riscv64"
)

func (dnf) database() []string {
	return []string{"/var/lib/rpm/Packages", "/var/lib/rpm/rpmdb.sqlite", "/usr/lib/sysimage/rpm/rpmdb.sqlite"}
}

func cutArch(name string) (bare, arch string) {
	if i := strings.LastIndexByte(name, '.'); i >= 0 && slices.Contains(strings.Fields(rpmArches), name[i+1:]) {
		return name[:i], name[i+1:]
	}
	return name, ""
}

// archFamily joins the architectures whose packages replace one another.
func archFamily(arch string) string {
	switch {
	case strings.HasPrefix(arch, "i") && strings.HasSuffix(arch, "86"):
		return "i386"
	case strings.HasPrefix(arch, "armv"):
		return "arm"
	}
	return strings.TrimSuffix(arch, "_v2")
}

func (d dnf) normalize(name string) string {
	if bare, arch := cutArch(name); arch == "noarch" || archFamily(arch) == archFamily(d.machine.Grains.Str("osarch")) {
		return bare
	}
	return name
}

func (d dnf) identity(line string) Target {
	name, version, _ := strings.Cut(line, " ")
	return Target{Name: d.normalize(name), Version: strings.TrimPrefix(version, "0:")}
}

func (d dnf) inventory(ctx context.Context) (*Inventory, error) {
	out, err := tool.Checked(tool.Run(ctx, "rpm", "--query", "--all", "--nodigest", "--nosignature", rpmIdentity))
	installed := Versions{}
	for _, line := range out.Lines() {
		t := d.identity(line)
		installed.add(t.Name, t.Version)
	}
	for _, versions := range installed {
		slices.SortFunc(versions, d.compare)
	}
	return &Inventory{Installed: installed}, err
}

func (d dnf) inspect(ctx context.Context, path string) (Target, error) {
	out, err := tool.Checked(tool.Run(ctx, "rpm", "--query", "--package", "--nosignature", "--nomanifest", rpmIdentity, path))
	if err != nil {
		return Target{}, fmt.Errorf("Unable to get info for %s: %w", path, err)
	}
	t := d.identity(out.Stdout)
	t.Source = path
	return t, nil
}

func (dnf) owner(ctx context.Context, path string) (string, error) {
	out, err := tool.Run(ctx, "rpm", "--query", "--file", `--queryformat=%{NAME}\n`, path)
	if err != nil || !out.OK() {
		return "", err
	}
	name, _, _ := strings.Cut(out.Stdout, "\n")
	return name, nil
}

func (dnf) files(ctx context.Context, name string) ([]string, error) {
	out, err := tool.Checked(tool.Run(ctx, "rpm", "--query", `--queryformat=[%{FILENAMES}\n]`, name))
	return out.Lines(), err
}

func (dnf) info(ctx context.Context, names []string) (*value.Dict, error) {
	format := recordFormat("name=%{NAME}", "version=%{VERSION}", "release=%{RELEASE}", "epoch=%|EPOCH?{%{EPOCH}}|", "arch=%{ARCH}",
		"relocations=%|PREFIXES?{[%{PREFIXES} ]}:{(not relocatable)}|", "vendor=%{VENDOR}", "build_date=%{BUILDTIME}", "install_date=%{INSTALLTIME}",
		"build_host=%{BUILDHOST}", "group=%{GROUP}", "source=%{SOURCERPM}", "size=%{LONGSIZE}", "license=%|LICENSE?{%{LICENSE}}|",
		"signature=%|DSAHEADER?{%{DSAHEADER:pgpsig}}:{%{RSAHEADER:pgpsig}}|", "packager=%|PACKAGER?{%{PACKAGER}}|", "url=%|URL?{%{URL}}|",
		"summary=%{SUMMARY}", "description=%{DESCRIPTION}")
	if len(names) == 0 {
		names = []string{"--all"}
	}
	out, err := tool.Checked(tool.Run(ctx, append([]string{"rpm", "--query", "--queryformat=" + format}, names...)...))
	if err != nil {
		return nil, fmt.Errorf("Error getting packages information: %w", err)
	}
	infos := value.NewDict()
	for _, record := range records(out.Stdout) {
		if name := record.Str("name"); name != "" && name != "gpg-pubkey" {
			record.Delete("name")
			record.Set("build_date_time_t", value.Int(showDate(record, "build_date")))
			infos.Set(name, record.Set("install_date_time_t", value.Int(showDate(record, "install_date"))))
		}
	}
	return infos, nil
}
