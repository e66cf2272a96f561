package modules

import (
	"context"

	"brine/agent/system/regional"
	"brine/agent/system/tool"
	"brine/internal/function"
	"brine/internal/value"
)

func (m *Modules) timezoneFunctions() []function.Function {
	// This process read the zone once, when it started, so date is asked.
	date := func(format string) func(context.Context, *function.Call) (value.Value, error) {
		return func(ctx context.Context, _ *function.Call) (value.Value, error) {
			out, err := tool.Checked(tool.Run(ctx, "date", format))
			return value.Str(out.Stdout), err
		}
	}
	return []function.Function{
		{Name: "timezone.get_zone", Doc: "Names the system's time zone.",
			Run: func(context.Context, *function.Call) (value.Value, error) { return softwareText(regional.Zone()) }},
		{Name: "timezone.get_zonecode", Doc: "Gives the time zone's abbreviation.", Run: date("+%Z")},
		{Name: "timezone.get_offset", Doc: "Gives the offset from UTC, such as +0100.", Run: date("+%z")},
		{Name: "timezone.zone_compare", Doc: "Reports whether the system is in a time zone.", Params: softwareTexts("timezone"),
			Run: func(_ context.Context, c *function.Call) (value.Value, error) {
				zone, err := regional.Zone()
				return value.Bool(zone == c.Text("timezone")), err
			}},
		{Name: "timezone.set_zone", Doc: "Sets the system's time zone.", Params: softwareTexts("timezone"),
			Run: func(ctx context.Context, c *function.Call) (value.Value, error) {
				return yes, regional.SetZone(ctx, m.toolMachine(c).Family(), c.Text("timezone"))
			}},
		{Name: "timezone.get_hwclock", Doc: "Tells whether the hardware clock keeps UTC or localtime.",
			Run: func(context.Context, *function.Call) (value.Value, error) {
				return softwareText(regional.HardwareClock())
			}},
		{Name: "timezone.set_hwclock", Doc: "Makes the hardware clock keep UTC or localtime.", Params: softwareTexts("clock"),
			Run: func(ctx context.Context, c *function.Call) (value.Value, error) {
				return yes, regional.SetHardwareClock(ctx, c.Text("clock") == "localtime")
			}},
	}
}
