package modules

import (
	"context"

	"brine/agent/system/regional"
	"brine/internal/function"
	"brine/internal/value"
)

func (m *Modules) localeFunctions() []function.Function {
	return []function.Function{
		{Name: "locale.list_avail", Doc: "Lists the locales that have been generated.",
			Run: func(ctx context.Context, _ *function.Call) (value.Value, error) {
				return softwareList(regional.Locales(ctx))
			}},
		{Name: "locale.avail", Doc: "Reports whether a locale has been generated.", Params: softwareTexts("locale"),
			Run: func(ctx context.Context, c *function.Call) (value.Value, error) {
				return softwareFlag(regional.HasLocale(ctx, c.Text("locale")))
			}},
		{Name: "locale.gen_locale", Doc: "Generates a locale.", Params: append(softwareTexts("locale"), function.Lacking("verbose", no)),
			Run: func(ctx context.Context, c *function.Call) (value.Value, error) {
				return softwareFlag(regional.GenerateLocale(ctx, c.Text("locale")))
			}},
		{Name: "locale.get_locale", Doc: "Gives the system's locale.",
			Run: func(_ context.Context, c *function.Call) (value.Value, error) {
				return softwareText(regional.Locale(m.toolMachine(c).Family()))
			}},
		{Name: "locale.set_locale", Doc: "Sets the system's locale.", Params: softwareTexts("locale"),
			Run: func(ctx context.Context, c *function.Call) (value.Value, error) {
				return yes, regional.SetLocale(ctx, m.toolMachine(c).Family(), c.Text("locale"))
			}},
	}
}
