package config

import "strings"

// readFromOpts lists the settings that functions, grains and the commands take straight from Opts.
const readFromOpts = `
	cmd_safe cmd_blacklist_glob cmd_whitelist_glob pillar_raise_on_missing grains_blacklist
	color output output_indent state_output state_output_diff state_output_profile state_verbose
	cli_summary show_jid preserve_minion_cache
`

func (r *reader) honourThroughOpts() {
	for key := range strings.FieldsSeq(readFromOpts) {
		r.get(key)
	}
}
