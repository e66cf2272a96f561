package config

import (
	"brine/internal/platform"
	"brine/internal/value"
)

// Each of Salt's settings is in one class. It is honoured if the reader asks for
// it; otherwise unsafe or harmless if listed here; otherwise it is named in a notice.

// harmless lists, as globs, the settings that tune machinery which brine does not have.
const harmless = `
	*_niceness worker_threads worker_pools* sock_pool_size max_open_files zmq_backlog zmq_monitor con_cache
	ipc_write_* ipc_so_* multiprocessing cython_enable optimization_order modules_max_memory enable_zip_modules
	lazy_loader_strict_matching verify_env serial cache_sreqs auth_mode key_cache memcache_* maintenance_interval
	tcp_keepalive* tcp_master_* tcp_pub_port tcp_pull_port tcp_authentication_retries tcp_reconnect_backoff
	recon_* random_reauth_delay return_retry_* auth_tries auth_retries auth_safemode request_channel_tries
	sign_pub_messages always_verify_signature rejected_retry retry_dns enable_gpu_grains
	ping_interval restart_on_error retry_dns_count resolve_dns_fallback master_uri_format minion_jid_queue_hwm
	reactor_refresh_interval reactor_worker_* ping_on_rotate publish_timeout
	fileserver_interval fileserver_list_cache_time fileserver_verify_config roots_update_interval
	gitfs_provider gitfs_global_lock gitfs_depth gitfs_pubkey
	git_pillar_provider git_pillar_global_lock git_pillar_depth git_pillar_pubkey git_pillar_verify_config
	pillar_cache* pillar_version gpg_cache* grains_cache* yaml_utf8 use_os_truststore
	clean_dynamic_modules autoload_dynamic_modules disable_returners
	ssh_* roster* regen_thin thin_* min_extra_mods syndic_log_file syndic_pidfile syndic_finger
	proxy_merge_* proxy_deep_merge_* proxy_mines_pillar proxy_always_alive proxy_keep_alive* add_proxymodule_to_opts
`

// withoutDefault lists the settings that Salt reads but gives no default.
const withoutDefault = `
	append_domain auth_events_autosign_grains autoreject_file autosign_file autosign_grains autosign_grains_dir
	batch_safe_limit batch_safe_size beacons bootstrap_delay client_acl client_acl_blacklist cluster_port cmd_blacklist_glob cmd_whitelist_glob
	color color_theme enable_lspci enable_whitelist_modules event_return_queue_max_seconds exclude_ext_pillar
	ext_pillar_first fibre_channel_grains fileserver_events fileserver_list_cache_time git_pillar_provider
	gitfs_env_blacklist gitfs_env_whitelist gitfs_provider gpg_keydir grains_refresh_pre_exec iscsi_grains
	master_id metadata_server_grains mine_functions mine_get minion_blackout minion_blackout_whitelist
	minion_pillar_cache module_executors netapi_disable_clients no_proxy nvme_grains output output_file
	output_indent pass_to_ext_pillars peer_run pillar pillar_raise_on_missing presence_events rest_cherrypy
	rest_timeout rest_tornado return returner skip_grains state_compress_ids state_output_pct transport_opts
	syndic_master_port use_superseded use_yamlloader_old userdata_template win_gitrepos win_repo win_repo_cachefile
	win_repo_mastercachefile winrepo_provider
`

// unsafeToIgnore returns what would go wrong if brine ran with key set to v, which is not its default; or "".
func (r *reader) unsafeToIgnore(key string, v value.Value) string {
	switch key {
	case "user":
		if current := r.host.user(); value.Text(v) != current && current != "root" && !platform.IsWindows {
			return "only root can change users, and brine is running as '" + current + "'; start it as '" + value.Text(v) + "' or as root"
		}
		return ""
	case "minimum_auth_version":
		if version, ok := asNumber(v); ok && version <= 3 {
			return ""
		}
		return "brine signs minions in with version 3"
	case "ssl":
		if v == nil || v == value.Bool(false) {
			return ""
		}
		return "connections would not use TLS"
	case "minion_data_cache":
		if !value.Truthy(v) {
			return "grains and pillar would be kept on disk"
		}
	}
	if !value.Truthy(v) {
		return ""
	}
	if reason := unsafeInBoth(key); reason != "" {
		return reason
	}
	if r.role == roleMaster {
		return unsafeInMaster(key)
	}
	return unsafeInMinion(key)
}

func unsafeInBoth(key string) string {
	switch key {
	case "transport", "transport_opts":
		return "brine speaks only zeromq"
	case "open_mode":
		return "brine always checks keys"
	case "fips_mode":
		return "algorithms outside FIPS would be used"
	case "disable_modules", "whitelist_modules", "enable_whitelist_modules":
		return "the functions that it forbids would run"
	case "gitfs_env_whitelist", "gitfs_env_blacklist":
		return "the environments that it hides would be served; its name now starts with gitfs_saltenv"
	case "exclude_ext_pillar":
		return "the pillar that it excludes would be served"
	}
	return ""
}

func unsafeInMaster(key string) string {
	switch key {
	case "client_acl_blacklist":
		return "the users and functions that it forbids could publish; its name is now publisher_acl_blacklist"
	case "require_minion_sign_messages", "drop_messages_signature_fail":
		return "messages without a good signature would be accepted"
	case "key_pass", "signing_key_pass", "cluster_key_pass":
		return "private keys would not be encrypted"
	case "request_server_aes_session":
		return "session keys would not be renewed that often"
	case "keys.cache_driver", "cluster_id":
		return "keys would be taken from pki_dir, and not from where they are kept"
	}
	return ""
}

func unsafeInMinion(key string) string {
	switch key {
	case "sudo_user", "module_executors":
		return "jobs would run directly, as the minion's own user"
	case "minion_sign_messages":
		return "messages would not be signed"
	case "minion_blackout":
		return "jobs would run"
	}
	return ""
}
