package config

import (
	"brine/internal/sdb"
	"brine/internal/value"
)

// resolveSecrets replaces each sdb://profile/NAME whose profile has the env driver.
func (r *reader) resolveSecrets() {
	for key, v := range r.written.All() {
		r.written.SetKey(key, r.resolve(value.Text(key), v))
	}
}

func (r *reader) resolve(key string, v value.Value) value.Value {
	switch v := v.(type) {
	case *value.Dict:
		for name, item := range v.All() {
			v.SetKey(name, r.resolve(key, item))
		}
	case *value.List:
		for i, item := range v.Items {
			v.Items[i] = r.resolve(key, item)
		}
	case value.Str:
		return r.lookupSecret(key, v)
	}
	return v
}

func (r *reader) lookupSecret(key string, address value.Str) value.Value {
	if !sdb.IsAddress(address) {
		return address
	}
	secret, known, err := sdb.Resolver{Profiles: []*value.Dict{r.written}, LookupEnv: r.host.lookupEnv}.Find(address)
	switch {
	case err != nil:
		r.notice(key, "%s is left as it is: %v", address, err)
		return address
	case !known:
		r.notice(key, "%s is left as it is: it names no sdb profile that is defined", address)
	case secret == nil:
		r.notice(key, "%s is empty: that environment variable is not set", address)
	}
	return secret
}
