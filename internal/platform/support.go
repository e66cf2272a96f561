package platform

import (
	"strings"

	"brine/internal/value"
)

// Each list names what a system has: whole modules, single functions, and with a minus the exceptions.
// So whatever is written for Linux is withheld elsewhere until it is listed.
const (
	portableFunctions = ` beacons cmd config cp defaults environ event file grains hashutil http log match mine pillar publish
		saltutil schedule sdb slsutil state sys test archive.list archive.unzip status.master status.ping_master status.time
		network.calc_net network.connect network.convert_cidr network.get_hostname network.hw_addr network.hwaddr network.in_subnet
		network.interface network.interface_ip network.interfaces network.ip_addrs network.ip_addrs6 network.ip_in_subnet network.ipaddrs
		network.ipaddrs6 network.is_loopback network.is_private network.reverse_ip network.subnets network.subnets6 `
	windowsFunctions = portableFunctions + `-file.access -file.chgrp -file.chown -file.find -file.get_mode -file.gid_to_group -file.grep
		-file.group_to_gid -file.is_hardlink -file.lchown -file.link -file.lstat -file.makedirs_perms -file.set_mode -file.stats -file.symlink
		-file.uid_to_user -file.user_to_uid `
	macFunctions = portableFunctions + `archive git hosts ini pip virtualenv `

	portableStates = ` archive beacon cmd environ file module schedule test `
	windowsStates  = portableStates + `-file.hardlink -file.mknod -file.patch -file.symlink `
	macStates      = portableStates + `git host ini pip salt virtualenv `
)

func listed(list, name string) bool {
	module, _, _ := strings.Cut(name, ".")
	found := false
	for word := range strings.FieldsSeq(list) {
		if word == "-"+name {
			return false
		}
		found = found || word == module || word == name
	}
	return found
}

// HasFunction reports whether an execution function of brine's works on the system.
func (s System) HasFunction(name string) bool {
	return s == Linux || s == Windows && listed(windowsFunctions, name) || s == MacOS && listed(macFunctions, name)
}

// HasState is HasFunction for a state function.
func (s System) HasState(name string) bool {
	return s == Linux || s == Windows && listed(windowsStates, name) || s == MacOS && listed(macStates, name)
}

// LackedArguments names those arguments of a state that Salt honours on the system, and brine does not.
func (s System) LackedArguments(state *value.Dict) (names []string) {
	if s != Windows {
		return nil
	}
	asked := []string{"runas", "umask"}
	if module := state.Str("state"); module == "file" || module == "archive" {
		asked = append(asked, "user", "owner", "win_owner", "win_perms", "win_deny_perms", "win_perms_reset", "keep_symlinks")
		if state.Get("win_inheritance") == value.Bool(false) {
			names = append(names, "win_inheritance")
		}
	} else if module == "environ" {
		asked = append(asked, "permanent")
	}
	for _, name := range asked {
		if state.Bool(name) {
			names = append(names, name)
		}
	}
	return names
}
