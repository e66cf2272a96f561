package config

import (
	"strings"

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

func (r *reader) lookupSecret(key string, uri value.Str) value.Value {
	path, isURI := strings.CutPrefix(string(uri), "sdb://")
	profile, name, _ := strings.Cut(path, "/")
	if !isURI || name == "" {
		return uri
	}
	switch driver := r.written.Dict(profile).Str("driver"); {
	case driver == "env" || driver == "" && profile == "env":
	case driver == "":
		r.notice(key, "%s is left as it is: no sdb profile '%s' is defined", uri, profile)
		return uri
	default:
		r.notice(key, "%s is left as it is: brine has the sdb driver 'env', but not '%s'", uri, driver)
		return uri
	}
	secret, ok := r.host.lookupEnv(name)
	if !ok {
		r.notice(key, "%s is empty: the environment variable %s is not set", uri, name)
		return nil
	}
	return value.Str(secret)
}
