package config

import (
	"math"
	"strings"
)

// readFromOpts lists the settings that functions, grains and the commands take straight from Opts.
const readFromOpts = `
	cmd_safe cmd_blacklist_glob cmd_whitelist_glob pillar pillar_raise_on_missing grains_blacklist
	color output output_indent state_output state_output_diff state_output_profile state_verbose
	state_tabular state_output_pct state_compress_ids state_output_terse state_output_exclude batch_safe_limit batch_safe_size
	cli_summary show_jid preserve_minion_cache runner_returns
`

func (r *reader) honourThroughOpts() {
	for key := range strings.FieldsSeq(readFromOpts) {
		r.get(key)
	}
	r.rendererSettings()
	r.fileSettings()
}

// fileSettings checks what downloads and the file states take from Opts.
func (r *reader) fileSettings() {
	for key := range strings.FieldsSeq("proxy_host proxy_port proxy_username proxy_password ca_bundle backup_mode") {
		r.text(key)
	}
	r.texts("no_proxy")
	r.flag("verify_ssl")
	r.flag("obfuscate_templates")
	r.seconds("http_connect_timeout")
	r.seconds("http_request_timeout")
	r.integer("http_max_body", 0, math.MaxInt64)
}

// rendererSettings checks what the renderers take from Opts.
func (r *reader) rendererSettings() {
	r.text("renderer")
	r.dict("jinja_env")
	r.dict("jinja_sls_env")
	r.flag("jinja_trim_blocks")
	r.flag("jinja_lstrip_blocks")
	r.flag("allow_undefined")
	r.texts("renderer_whitelist")
	r.texts("renderer_blacklist")
	r.text("gpg_keydir")
	r.flag("gpg_decrypt_must_succeed")
}
