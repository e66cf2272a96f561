package grains

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/user"
	"strings"
	"unsafe"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"

	"brine/internal/value"
)

// systemGrains asks the registry where Salt asks WMI, which can take seconds to answer.
func systemGrains(context.Context) *value.Dict {
	v := windows.RtlGetVersion()
	version := fmt.Sprintf("%d.%d.%d", v.MajorVersion, v.MinorVersion, v.BuildNumber)
	node, _ := os.Hostname()
	grains := windowsRelease(setting(`SOFTWARE\Microsoft\Windows NT\CurrentVersion`, "ProductName"), int(v.BuildNumber)).
		SetStr("kernel", "Windows").SetStr("nodename", node).SetStr("kernelrelease", version).SetStr("kernelversion", version).SetStr("osversion", version).
		Set("osservicepack", nil).SetStr("cpuarch", cmp.Or(os.Getenv("PROCESSOR_ARCHITEW6432"), os.Getenv("PROCESSOR_ARCHITECTURE"))).
		Set("num_cpus", value.Int(windows.GetActiveProcessorCount(windows.ALL_PROCESSOR_GROUPS))).
		SetStr("cpu_model", setting(`HARDWARE\DESCRIPTION\System\CentralProcessor\0`, "ProcessorNameString")).Set("mem_total", value.Int(memoryBytes()>>20))
	for _, pair := range [][2]string{{"manufacturer", "SystemManufacturer"}, {"productname", "SystemProductName"}, {"biosversion", "BIOSVersion"}} {
		grains.SetStr(pair[0], setting(`HARDWARE\DESCRIPTION\System\BIOS`, pair[1]))
	}
	if account, err := user.Current(); err == nil {
		grains.SetStr("username", account.Username[strings.LastIndexByte(account.Username, '\\')+1:])
	}
	return grains.SetStr("virtual", windowsHypervisor(grains.Str("manufacturer"), grains.Str("productname"))).Update(membership())
}

// setting reads text from the machine's registry, or gives "".
func setting(path, name string) string {
	key, err := registry.OpenKey(registry.LOCAL_MACHINE, path, registry.QUERY_VALUE)
	if err != nil {
		return ""
	}
	defer key.Close()
	text, _, _ := key.GetStringValue(name)
	return strings.TrimSpace(text)
}

func memoryBytes() uint64 {
	var status struct { // MEMORYSTATUSEX
		size, _ uint32
		total   uint64
		_       [6]uint64
	}
	status.size = uint32(unsafe.Sizeof(status))
	_, _, _ = windows.NewLazySystemDLL("kernel32.dll").NewProc("GlobalMemoryStatusEx").Call(uintptr(unsafe.Pointer(&status)))
	return status.total
}

func membership() *value.Dict {
	var name *uint16
	var kind uint32
	if windows.NetGetJoinInformation(nil, &name, &kind) != nil {
		return nil
	}
	defer windows.NetApiBufferFree((*byte)(unsafe.Pointer(name)))
	kinds := map[uint32]string{windows.NetSetupUnjoined: "Unjoined", windows.NetSetupWorkgroupName: "Workgroup", windows.NetSetupDomainName: "Domain"}
	return value.NewDict().SetStr("windowsdomain", windows.UTF16PtrToString(name)).SetStr("windowsdomaintype", cmp.Or(kinds[kind], "Unknown"))
}
