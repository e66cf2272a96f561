// Package ssh holds the ssh_auth and ssh_known_hosts states.
package ssh

import (
	"slices"

	"brine/agent/state/step"
	"brine/agent/system/sshkeys"
	"brine/internal/function"
	"brine/internal/function/arg"
)

// Functions returns the ssh_auth and ssh_known_hosts states.
func Functions() []step.Function {
	name, hashType, config := arg.Text("name"), arg.MaybeText("fingerprint_hash_type"), arg.MaybeText("config")
	key := function.Params(arg.Text("user"), arg.TextOr("enc", "ssh-rsa"), arg.TextOr("comment", ""), arg.TextOr("source", ""), arg.Maybe("options"),
		arg.TextOr("config", sshkeys.DefaultAuthorized), hashType)
	others := function.Params(function.Keywords("kwargs"))
	return []step.Function{{
		Name: "ssh_auth.present", Doc: "Ensures that a key, or those in `source`, may log in as a user.", Apply: authPresent,
		Params: slices.Concat(function.Params(name), key, others),
	}, {
		Name: "ssh_auth.absent", Doc: "Ensures that a key, or those in `source`, may not log in as a user.", Apply: authAbsent,
		Params: slices.Concat(function.Params(name), key),
	}, {
		Name: "ssh_auth.manage", Doc: "Ensures that only these keys may log in as a user.", Apply: authManage,
		Params: slices.Concat(function.Params(name, function.Required("ssh_keys", function.List)), key, others),
	}, {
		Name: "ssh_known_hosts.present", Doc: "Ensures that a server's key is known: the one given, or what the server shows.", Apply: knownPresent,
		Params: function.Params(name, arg.MaybeText("user"), arg.MaybeText("fingerprint"), arg.MaybeText("key"), arg.MaybeInt("port"), arg.MaybeText("enc"),
			config, arg.On("hash_known_hosts"), arg.IntOr("timeout", 5), hashType),
	}, {
		Name: "ssh_known_hosts.absent", Doc: "Ensures that a server's keys are not known.", Apply: knownAbsent,
		Params: function.Params(name, arg.MaybeText("user"), config),
	}}
}
