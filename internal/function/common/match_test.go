package common

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"brine/internal/jinja"
	"brine/internal/value"
)

func TestMatchesAndAddressesInTemplates(t *testing.T) {
	env := jinja.Environment{Functions: New(Env{
		Opts:   Fixed(value.NewDict().SetStr("id", "web1")),
		Grains: Fixed(value.NewDict().SetStr("os", "Debian")),
	})}
	for expression, want := range map[string]string{
		"salt.match.glob('web*'), salt.match.glob('web*', 'db1'), salt.match.list('a,web1')":                                "(True, False, True)",
		"salt.match.compound('G@os:Debian and not db*'), salt.match.compound('( and')":                                      "(True, False)",
		"salt.match.grain('os|Deb*', delimiter='|'), salt.match.pillar('a:b')":                                              "(True, False)",
		"ifelse('db*', 1, 'G@os:Debian', 2, 3), ifelse(false, 1, 2), ifelse('w.b', 1, 2, tgt_type='pcre')":                  "(2, 2, 1)",
		"salt.network.is_private('10.1.1.1'), salt.network.is_private('8.8.8.8')":                                           "(True, False)",
		"salt.network.is_loopback('::1'), salt.network.ip_in_subnet('fd00::1', 'fd00::/64')":                                "(True, True)",
		"salt.network.ip_in_subnet(['::1', '10.0.0.1'], '10.0.0.0/8'), salt.network.ip_in_subnet('10.0.0.1', '10.0.0.1/8')": "(True, False)",
		"salt.network.is_private('web1')":                                           "'web1' does not appear to be an IPv4 or IPv6 address",
		"salt.status.time('%s')|int >= " + strconv.FormatInt(time.Now().Unix(), 10): "True",
	} {
		got, err := env.Render(t.Context(), "top.sls", "{{ "+expression+" }}")
		if err == nil && got != want || err != nil && !strings.HasSuffix(err.Error(), want) {
			t.Errorf("%s gave %s, %v; want %s", expression, got, err, want)
		}
	}
}
