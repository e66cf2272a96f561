package grains

import (
	"regexp"
	"strings"

	"brine/internal/value"
)

// windowsRelease gives the os* grains for a product's name in the registry, such as "Windows Server 2012 R2 Standard".
func windowsRelease(product string, build int) *value.Dict {
	const firstBuildOf11 = 22000
	product = strings.TrimPrefix(product, "Microsoft ")
	if build >= firstBuildOf11 { // the registry still says 10
		product = strings.Replace(product, "Windows 10", "Windows 11", 1)
	}
	release := regexp.MustCompile(`\b\d+(\.\d+)?\b`).FindString(product)
	numbers := release
	if strings.Contains(product, "Server") {
		if release == "" { // the half-yearly releases have no year
			release, numbers = "2019", "2019"
		}
		if release += "Server"; strings.Contains(product, " R2") {
			release, numbers = release+"R2", numbers+".2"
		}
	}
	return value.NewDict().SetStr("os", "Windows").SetStr("os_family", "Windows").SetStr("osfullname", "Microsoft "+product).
		SetStr("osmanufacturer", "Microsoft Corporation").SetStr("osrelease", release).Set("osrelease_info", releaseGrains("", "", numbers).Get("osrelease_info")).
		SetStr("osfinger", "Windows-"+release).SetStr("init", "Windows").SetStr("ps", "tasklist.exe")
}

// windowsHypervisor uses Salt's names for Windows, which are not those for Linux.
func windowsHypervisor(manufacturer, product string) string {
	for _, known := range [][2]string{
		{"QEMU", "kvm"}, {"Virtual Machine", "HyperV"}, {"Xen", "Xen"}, {"Amazon EC2", "EC2"}, {"Bochs", "kvm"}, {"oVirt", "kvm"}, {"RHEV", "kvm"},
		{"VirtualBox", "VirtualBox"}, {"VMware", "VMware"}, {"OpenStack", "OpenStack"}, {"Parallels", "Parallels"}, {"AHV", "kvm"}, {"KVM", "kvm"},
	} {
		if strings.Contains(manufacturer+" "+product, known[0]) {
			return known[1]
		}
	}
	return "physical"
}

// macRelease gives the os* grains for a version of macOS, such as "14.5".
func macRelease(version, build string) *value.Dict {
	fullName := "macOS " + version
	return releaseGrains("MacOS", fullName, version).SetStr("os", "MacOS").SetStr("os_family", "MacOS").SetStr("osfullname", fullName).
		SetStr("osbuild", build).SetStr("init", "launchd").SetStr("ps", "ps auxwww")
}
