package grains

import (
	"context"
	"os"

	"brine/internal/value"
)

func systemGrains(ctx context.Context) *value.Dict {
	m := machine{os.DirFS("/")}
	kernel, release := kernelGrains(), m.distribution()
	return kernel.Update(release).Update(together(
		func() *value.Dict { return m.hardware().Update(m.system()).Update(m.networkFiles()) },
		func() *value.Dict { return systemdGrains(ctx) },
		func() *value.Dict { return selinuxGrains(ctx) },
		func() *value.Dict { return architecture(ctx, release.Str("os_family"), kernel.Str("cpuarch")) },
	))
}
