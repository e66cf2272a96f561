// Package sdb resolves Salt's sdb://PROFILE/KEY addresses. The one driver is env.
package sdb

import (
	"strings"

	"brine/internal/lack"
	"brine/internal/value"
)

// Resolver looks addresses up.
type Resolver struct {
	// Profiles are searched in order for a key that is the profile's name: the configuration, then pillar.
	Profiles []*value.Dict
	// LookupEnv is os.LookupEnv.
	LookupEnv func(string) (string, bool)
}

// IsAddress reports whether v is text that starts with sdb://.
func IsAddress(v value.Value) bool {
	text, _ := v.(value.Str)
	return strings.HasPrefix(string(text), "sdb://")
}

// Find returns what v stands for; an unset variable is None. As in Salt, anything but an
// address with a known profile is returned unchanged. The profile "env" needs no definition.
func (r Resolver) Find(v value.Value) (resolved value.Value, known bool, err error) {
	if !IsAddress(v) {
		return v, false, nil
	}
	profile, key, _ := strings.Cut(strings.TrimPrefix(value.Text(v), "sdb://"), "/")
	switch driver := r.driver(profile); {
	case driver == "" || key == "":
		return v, false, nil
	case driver != "env":
		return nil, true, lack.Errorf("the sdb profile '%s' uses the driver '%s'; brine has only 'env'", profile, driver)
	}
	if text, ok := r.LookupEnv(key); ok {
		return value.FromRaw(text), true, nil
	}
	return nil, true, nil
}

func (r Resolver) driver(profile string) string {
	for _, source := range r.Profiles {
		if driver := source.Dict(profile).Str("driver"); driver != "" {
			return driver
		}
	}
	if profile == "env" {
		return "env"
	}
	return ""
}
