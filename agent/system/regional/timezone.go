// Package regional reads and sets the system's time zone and locale.
package regional

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"brine/agent/system/conffile"
	"brine/agent/system/safefile"
	"brine/agent/system/tool"
)

const (
	localtime = "/etc/localtime"
	zoneName  = "/etc/timezone"
	adjtime   = "/etc/adjtime"
	zones     = "/usr/share/zoneinfo/"
)

// Zone names the system's time zone.
func Zone() (string, error) {
	target, err := os.Readlink(localtime)
	if _, zone, ok := strings.Cut(target, "zoneinfo/"); ok {
		return zone, nil
	} else if errors.Is(err, fs.ErrNotExist) {
		return "UTC", nil
	}
	name, err := tool.ReadText(zoneName)
	if name = strings.TrimSpace(name); name == "" && err == nil {
		err = errors.New("Unable to determine timezone")
	}
	return name, err
}

// SetZone sets the system's time zone. family is the os_family grain.
func SetZone(ctx context.Context, family, zone string) error {
	if info, err := os.Stat(zones + zone); err != nil || info.IsDir() || !filepath.IsLocal(zone) {
		return fmt.Errorf("Zone does not exist: %s%s", zones, zone)
	}
	if tool.Booted() && tool.Installed("timedatectl") {
		// This tells running services. The files below are what counts, so its status is passed over.
		if _, err := tool.Run(ctx, "timedatectl", "set-timezone", "--", zone); err != nil {
			return err
		}
	}
	if err := safefile.Symlink(zones+zone, localtime, safefile.Perms{}); err != nil {
		return err
	}
	name, err := conffile.Load(zoneName)
	if err != nil || !name.Exists && family != "Debian" {
		return err
	}
	name.Lines = []string{zone}
	return name.Save()
}

// HardwareClock tells what the hardware clock keeps: "UTC" or "localtime".
func HardwareClock() (string, error) {
	text, err := tool.ReadText(adjtime)
	if slices.Contains(strings.Fields(text), "LOCAL") {
		return "localtime", err
	}
	return "UTC", err
}

// SetHardwareClock says whether the hardware clock keeps local time.
func SetHardwareClock(ctx context.Context, local bool) error {
	if tool.Booted() && tool.Installed("timedatectl") {
		_, err := tool.Checked(tool.Run(ctx, "timedatectl", "set-local-rtc", fmt.Sprint(local)))
		return err
	}
	f, err := conffile.Load(adjtime)
	if err != nil {
		return err
	}
	lines := []string{"0.0 0 0", "0", "UTC"}
	copy(lines[:2], f.Lines)
	if local {
		lines[2] = "LOCAL"
	}
	f.Lines = lines
	return f.Save()
}
