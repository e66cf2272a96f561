package grains

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"brine/internal/value"
)

// distribution gives the os* and lsb* grains, with the quirks that state trees have come to rely on.
func (m machine) distribution() *value.Dict {
	release := parseAssignments(cmp.Or(m.read("etc/os-release"), m.read("usr/lib/os-release")))
	fullName := cmp.Or(release["NAME"], "Linux")
	name := osName(fullName)
	grains := m.lsbRelease()
	if !grains.Has("lsb_distrib_id") {
		grains.Update(lsbFromRelease(release))
		if strings.Contains(release["CPE_NAME"], "suse:") {
			name = "SUSE"
			fullName = strings.Replace(fullName, "openSUSE Leap", "Leap", 1)
		}
	}
	codename := grains.Str("lsb_distrib_codename")
	if strings.Contains(codename, "CentOS Linux 7") || strings.Contains(codename, "CentOS Linux 8") {
		grains.Delete("lsb_distrib_release")
	}
	if inner := inBrackets(codename); inner != "" && (name == "Rocky" || name == "AlmaLinux") {
		codename = inner
		grains.SetStr("lsb_distrib_codename", codename)
	}
	if codename == "" || strings.Contains(codename, "Red Hat") {
		var declared bool
		if codename, declared = release["VERSION_CODENAME"]; !declared {
			codename = inBrackets(release["VERSION"])
		}
	}
	number := cmp.Or(grains.Str("lsb_distrib_release"), regexp.MustCompile(`\d[\d.]*`).FindString(m.read("etc/centos-release")), release["VERSION_ID"])
	grains.SetStr("os", name).SetStr("os_family", osFamily(name)).SetStr("oscodename", codename).SetStr("osfullname", fullName)
	return grains.Update(releaseGrains(name, fullName, number))
}

// parseAssignments reads the NAME="value" lines of os-release and its kin.
func parseAssignments(text string) map[string]string {
	fields := map[string]string{}
	unescape := strings.NewReplacer(`\"`, `"`, `\'`, `'`, `\$`, `$`, "\\`", "`", `\\`, `\`)
	for line := range strings.Lines(text) {
		name, v, ok := strings.Cut(strings.TrimSpace(line), "=")
		if !ok {
			continue
		}
		if last := len(v) - 1; last > 0 && v[0] == v[last] && (v[0] == '"' || v[0] == '\'') {
			v = v[1:last]
		}
		fields[name] = strings.TrimSpace(unescape.Replace(v))
	}
	return fields
}

func (m machine) lsbRelease() *value.Dict {
	fields, grains := parseAssignments(m.read("etc/lsb-release")), value.NewDict()
	for _, name := range []string{"id", "release", "codename", "description"} {
		if v := fields["DISTRIB_"+strings.ToUpper(name)]; v != "" {
			grains.SetStr("lsb_distrib_"+name, v)
		}
	}
	return grains
}

func lsbFromRelease(release map[string]string) *value.Dict {
	grains := value.NewDict()
	// A later source replaces an earlier one, even with nothing.
	for _, pair := range [][2]string{{"id", "NAME"}, {"release", "VERSION_ID"}, {"codename", "PRETTY_NAME"}, {"codename", "VERSION_CODENAME"}} {
		if v, ok := release[pair[1]]; ok {
			grains.SetStr("lsb_distrib_"+pair[0], v)
		}
	}
	return grains
}

func inBrackets(text string) string {
	_, after, _ := strings.Cut(text, "(")
	inner, _, _ := strings.Cut(after, ")")
	return inner
}

func osName(fullName string) string {
	name := strings.TrimSpace(regexp.MustCompile(`(?i)\W(?:gnu/)?linux`).ReplaceAllString(fullName, ""))
	short := strings.ToLower(strings.ReplaceAll(name, " ", ""))
	return cmp.Or(map[string]string{
		"redhatente": "RedHat", "gentoobase": "Gentoo", "archarm": "Arch ARM", "fedoraremi": "Fedora", "amazonami": "Amazon",
		"enterprise": "OEL", "oracleserv": "OEL", "cloudserve": "CloudLinux", "almalinuxk": "AlmaLinux", "scientific": "ScientificLinux",
		"sles": "SUSE", "slesexpand": "RES", "void": "Void", "linuxmint": "Mint", "neon": "KDE neon", "pop!_os": "Pop",
		"alibabaclo": "Alinux", "photon": "VMware Photon OS",
	}[short[:min(len(short), 10)]], name)
}

func osFamily(name string) string {
	for family, members := range map[string][]string{
		"Debian": {"Ubuntu", "Mint", "Raspbian", "Devuan", "Kali", "Pop", "KDE neon", "elementary OS", "elementary", "Trisquel", "Linaro",
			"Univention", "antiX", "Parrot OS", "Cumulus", "Deepin", "TurnKey", "Mendel", "OSMC"},
		"RedHat": {"Fedora", "CentOS", "CentOS Stream", "Rocky", "AlmaLinux", "Amazon", "OEL", "CloudLinux", "Virtuozzo", "ScientificLinux",
			"XCP-ng", "XenServer", "RES", "Sangoma", "VMware Photon OS", "ALT", "Alinux", "openEuler"},
		"Suse":   {"SUSE", "SLED", "SLES_SAP", "openSUSE", "openSUSE Leap", "openSUSE Tumbleweed"},
		"Arch":   {"Arch ARM", "Manjaro", "Manjaro ARM", "EndeavourOS"},
		"Gentoo": {"Funtoo"},
	} {
		if slices.Contains(members, name) {
			return family
		}
	}
	return name
}

func releaseGrains(name, fullName, number string) *value.Dict {
	grains := value.NewDict().SetStr("osrelease", number)
	if number == "" {
		return grains
	}
	var parts value.Tuple
	for part := range strings.SplitSeq(number, ".") {
		if n, err := strconv.ParseUint(part, 10, 63); err == nil {
			parts = append(parts, value.Int(n))
		} else {
			parts = append(parts, value.Str(part))
		}
	}
	grains.Set("osrelease_info", parts)
	if major, ok := parts[0].(value.Int); ok {
		grains.Set("osmajorrelease", major)
	}
	switch name {
	case "Ubuntu", "Pop", "NixOS":
		return grains.SetStr("osfinger", fullName+"-"+number)
	case "Debian", "Raspbian", "AlmaLinux":
		fullName = name
	}
	return grains.SetStr("osfinger", fullName+"-"+value.Text(parts[0]))
}

// architecture is what the package manager calls the machine, which may not be what the kernel does.
func architecture(ctx context.Context, family, cpu string) *value.Dict {
	name := ""
	switch family {
	case "Debian":
		name = ask(ctx, "dpkg", "--print-architecture")
	case "RedHat", "Suse":
		name = ask(ctx, "rpm", "--eval", "%{_host_cpu}")
	}
	return value.NewDict().SetStr("osarch", cmp.Or(name, cpu))
}
