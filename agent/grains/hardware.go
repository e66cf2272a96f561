package grains

import (
	"io/fs"
	"iter"
	"slices"
	"strconv"
	"strings"

	"brine/internal/value"
)

func (m machine) hardware() *value.Dict {
	grains := m.processor().Update(m.memory()).Update(m.firmware()).Update(m.disks())
	kind, subtype := m.container()
	if kind == "" {
		kind, subtype = m.hypervisor(grains)
	}
	grains.SetStr("virtual", kind)
	if subtype != "" {
		grains.SetStr("virtual_subtype", subtype)
	}
	return grains
}

// fields yields the "name: value" lines of a file under /proc.
func (m machine) fields(file string) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for line := range strings.Lines(m.read(file)) {
			if name, v, ok := strings.Cut(line, ":"); ok && !yield(strings.TrimSpace(name), strings.TrimSpace(v)) {
				return
			}
		}
	}
}

func (m machine) processor() *value.Dict {
	count, model, flags := 0, "Unknown", ""
	for name, v := range m.fields("proc/cpuinfo") {
		switch name {
		case "processor":
			count++
		case "# processors":
			count, _ = strconv.Atoi(v)
		case "vendor_id", "model name", "cpu":
			model = v
		case "flags", "Features":
			flags = v
		}
	}
	// The copies let go of the whole file, which is large on a machine with many cores.
	return value.NewDict().Set("num_cpus", value.Int(count)).SetStr("cpu_model", strings.Clone(model)).
		Set("cpu_flags", value.FromStrings(strings.Fields(strings.Clone(flags))))
}

func (m machine) memory() *value.Dict {
	mebibytes := map[string]int{}
	for name, v := range m.fields("proc/meminfo") {
		kibibytes, _ := strconv.Atoi(strings.TrimSuffix(v, " kB"))
		mebibytes[name] = kibibytes / 1024
	}
	return value.NewDict().Set("mem_total", value.Int(mebibytes["MemTotal"])).Set("swap_total", value.Int(mebibytes["SwapTotal"]))
}

func (m machine) firmware() *value.Dict {
	grains := value.NewDict()
	for _, pair := range [][2]string{
		{"biosversion", "bios_version"}, {"biosvendor", "bios_vendor"}, {"boardname", "board_name"}, {"productname", "product_name"},
		{"manufacturer", "sys_vendor"}, {"biosreleasedate", "bios_date"}, {"uuid", "product_uuid"}, {"serialnumber", "product_serial"},
	} {
		if v := m.read("sys/class/dmi/id/" + pair[1]); v != "" {
			grains.SetStr(pair[0], v)
		}
	}
	if grains.Has("uuid") {
		grains.SetStr("uuid", strings.ToLower(grains.Str("uuid")))
	}
	return grains
}

func (m machine) disks() *value.Dict {
	all, solid := value.NewList(), value.NewList()
	devices, _ := fs.ReadDir(m.root, "sys/block")
	for _, device := range devices {
		folder := "sys/block/" + device.Name()
		if link, _ := fs.ReadLink(m.root, folder); strings.Contains(link, "devices/virtual/") {
			continue
		}
		all.Append(value.Str(device.Name()))
		if m.read(folder+"/queue/rotational") == "0" {
			solid.Append(value.Str(device.Name()))
		}
	}
	return value.NewDict().Set("disks", all).Set("ssds", solid)
}

func (m machine) container() (kind, subtype string) {
	manager, groups := m.read("run/systemd/container"), m.read("proc/1/cgroup")
	switch {
	case manager == "podman" || m.exists("run/.containerenv"):
		return "container", "Podman"
	case manager == "docker" || m.exists(".dockerenv") || strings.Contains(groups, "docker"):
		return "container", "Docker"
	case strings.HasPrefix(manager, "lxc") || strings.Contains(groups, ":/lxc/"):
		return "container", "LXC"
	case strings.Contains(groups, "kubepods"):
		return "container", "kubernetes"
	case manager == "systemd-nspawn":
		return manager, ""
	case m.exists("proc/vz") && !m.exists("proc/bc"):
		return "openvzve", ""
	}
	return "", ""
}

func (m machine) hypervisor(grains *value.Dict) (kind, subtype string) {
	maker := strings.ToLower(grains.Str("manufacturer") + " " + grains.Str("productname"))
	flagged := slices.Contains(value.Strings(grains.Get("cpu_flags")), "hypervisor")
	switch {
	case strings.Contains(maker, "amazon ec2") && !strings.Contains(maker, ".metal"):
		return "Nitro", "Amazon EC2"
	case strings.Contains(maker, "vmware"):
		return "VMware", ""
	case strings.Contains(maker, "virtualbox"):
		return "VirtualBox", ""
	case strings.Contains(maker, "microsoft") && strings.Contains(maker, "virtual machine"):
		return "VirtualPC", ""
	case strings.Contains(maker, "parallels"):
		return "Parallels", ""
	case strings.Contains(maker, "google compute engine"):
		return "gce", ""
	case m.read("sys/hypervisor/type") == "xen":
		return "xen", ""
	case strings.Contains(maker, "qemu") || strings.Contains(maker, "kvm") || strings.Contains(maker, "openstack"),
		strings.Contains(m.read("sys/devices/system/clocksource/clocksource0/available_clocksource"), "kvm-clock"):
		return "kvm", ""
	case flagged:
		return "virtual", ""
	}
	return "physical", ""
}
