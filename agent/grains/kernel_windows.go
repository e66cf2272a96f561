package grains

import (
	"fmt"
	"os"

	"golang.org/x/sys/windows"

	"brine/internal/value"
)

func kernelGrains() *value.Dict {
	v := windows.RtlGetVersion()
	version := fmt.Sprintf("%d.%d.%d", v.MajorVersion, v.MinorVersion, v.BuildNumber)
	node, _ := os.Hostname()
	return value.NewDict().SetStr("kernel", "Windows").SetStr("nodename", node).
		SetStr("kernelrelease", version).SetStr("kernelversion", version).SetStr("cpuarch", os.Getenv("PROCESSOR_ARCHITECTURE"))
}
