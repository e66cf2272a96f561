package config

import (
	"net/url"
	"strings"

	"brine/internal/value"
)

// cluster reads the address of the cluster's database. It may hold a password, so no
// message shows it, and it is taken out of Opts, which templates and pillar can read.
func (b *brineSection) cluster() string {
	if !b.has("cluster") {
		return ""
	}
	written, _ := b.get("brine:cluster").(value.Str)
	b.opts.Dict("brine").SetStr("cluster", "<hidden>")
	address := strings.TrimSpace(string(written))
	parsed, err := url.Parse(address)
	switch {
	case !strings.HasPrefix(address, "postgres://") && !strings.HasPrefix(address, "postgresql://"):
		b.refuse("brine:cluster", "expected an address that starts with postgres://")
	// A bare / ? or # in a password would make the rest of it a part that errors show.
	case err != nil || strings.Contains(address, "#") || strings.Contains(parsed.Path, "@") || strings.Count(address, "@") > 1 ||
		parsed.User == nil && strings.Contains(address, "@"):
		b.refuse("brine:cluster", "the address is not a valid URL; write special characters in percent form, such as %%40 for @")
	}
	return address
}

// withoutDatabase cuts a message off at a database's address, which a slip of the pen can put in any setting or name.
func withoutDatabase(text string) string {
	for _, scheme := range []string{"postgres://", "postgresql://"} {
		if before, rest, _ := strings.Cut(text, scheme); rest != "" {
			text = before + scheme + "<hidden>"
		}
	}
	return text
}
