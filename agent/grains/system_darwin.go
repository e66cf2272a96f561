package grains

import (
	"context"
	"os"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"

	"brine/internal/value"
)

func systemGrains(context.Context) *value.Dict {
	text := func(name string) string {
		answer, _ := unix.Sysctl(name) // Apple's own processors lack some
		return answer
	}
	memory, _ := unix.SysctlUint64("hw.memsize")
	grains := kernelGrains().Update(macRelease(text("kern.osproductversion"), text("kern.osversion")))
	grains.SetStr("osarch", grains.Str("cpuarch")).SetStr("manufacturer", "Apple Inc.").SetStr("productname", text("hw.model")).
		Set("num_cpus", value.Int(runtime.NumCPU())).SetStr("cpu_model", text("machdep.cpu.brand_string")).
		Set("cpu_flags", value.FromStrings(strings.Fields(text("machdep.cpu.features")))).Set("mem_total", value.Int(memory>>20)).
		SetStr("virtual", "physical").Set("dns", parseResolvConf(machine{os.DirFS("/")}.read("etc/resolv.conf")))
	if isGuest, _ := unix.SysctlUint32("kern.hv_vmm_present"); isGuest == 1 {
		grains.SetStr("virtual", "virtual")
	}
	return grains
}
