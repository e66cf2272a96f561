package config

// stateSettings checks what a minion's state runs take from Opts.
func (r *reader) stateSettings() {
	for _, key := range []string{"test", "failhard", "state_auto_order", "state_events", "master_tops_first", "lock_saltenv"} {
		r.flag(key)
	}
	for _, key := range []string{"state_top_saltenv", "default_top", "top_file_merging_strategy", "state_data"} {
		r.text(key)
	}
	for _, key := range []string{"global_state_conditions", "extmod_whitelist", "extmod_blacklist"} {
		r.dict(key)
	}
	r.texts("disabled_requisites")
	r.integer("state_max_parallel", 0, unbounded)
	r.get("state_queue")
}
