package grains

import (
	"testing"

	"brine/internal/testfleet"
	"brine/internal/value"
)

func TestWindowsReleases(t *testing.T) {
	for _, c := range []struct {
		product string
		build   int
		want    string
	}{
		{"Windows Server 2022 Datacenter", 20348, "('Windows-2022Server', (2022,), 'Microsoft Windows Server 2022 Datacenter')"},
		{"Windows Server 2025 Standard", 26100, "('Windows-2025Server', (2025,), 'Microsoft Windows Server 2025 Standard')"},
		{"Windows Server 2012 R2 Standard", 9600, "('Windows-2012ServerR2', (2012, 2), 'Microsoft Windows Server 2012 R2 Standard')"},
		{"Windows Server Datacenter", 19041, "('Windows-2019Server', (2019,), 'Microsoft Windows Server Datacenter')"},
		{"Windows 10 Pro", 19045, "('Windows-10', (10,), 'Microsoft Windows 10 Pro')"},
		{"Windows 10 Pro", 22631, "('Windows-11', (11,), 'Microsoft Windows 11 Pro')"},
		{"Windows 10 Enterprise LTSC 2021", 19044, "('Windows-10', (10,), 'Microsoft Windows 10 Enterprise LTSC 2021')"},
	} {
		grains := windowsRelease(c.product, c.build)
		testfleet.Expect(t, c.product, value.Tuple{grains.Get("osfinger"), grains.Get("osrelease_info"), grains.Get("osfullname")}, c.want)
	}
	testfleet.Expect(t, "a guest", windowsHypervisor("VMware, Inc.", "VMware7,1"), "VMware")
	testfleet.Expect(t, "a host", windowsHypervisor("Dell Inc.", "PowerEdge R640"), "physical")
}

func TestMacRelease(t *testing.T) {
	grains := macRelease("14.5", "23F79")
	testfleet.Expect(t, "14.5", value.Tuple{grains.Get("os"), grains.Get("osfinger"), grains.Get("osmajorrelease")}, "('MacOS', 'macOS 14.5-14', 14)")
}
