package config

import (
	"os"
	"path/filepath"
	"time"

	"brine/internal/acl"
)

// Publishers says which local users may publish what.
type Publishers struct {
	ACL       acl.Table
	Blacklist acl.Blacklist
	SudoACL   bool // hold those who come through sudo to their own lists too
}

// Autosign says which new keys a master accepts or rejects by itself. An empty path is none.
type Autosign struct {
	File, RejectFile, GrainsDir string
	Timeout                     time.Duration // of a file in minions_autosign; 0 for none
	GroupWritable               bool          // permissive_pki_access
}

func (r *reader) publishers() Publishers {
	table, problems := acl.ParseTable(r.dict("publisher_acl"))
	for _, problem := range problems {
		r.notice("publisher_acl", "%v", problem)
	}
	blacklist, err := acl.ParseBlacklist(r.dict("publisher_acl_blacklist"))
	if err != nil {
		r.invalid("publisher_acl_blacklist", "%v", err)
	}
	return Publishers{ACL: table, Blacklist: blacklist, SudoACL: r.flag("sudo_acl")}
}

func (r *reader) autosign(root string) Autosign {
	path := func(key string) string {
		if r.text(key) == "" {
			return ""
		}
		return r.path(root, key)
	}
	minutes := 120
	if r.get("autosign_timeout") != nil {
		minutes = r.integer("autosign_timeout", 0, 100*365*24*60)
	}
	return Autosign{
		File: path("autosign_file"), RejectFile: path("autoreject_file"), GrainsDir: path("autosign_grains_dir"),
		Timeout: time.Duration(minutes) * time.Minute, GroupWritable: r.flag("permissive_pki_access"),
	}
}

// usualSignatureFile is Salt 3008's name for it, unless a file has the name that earlier releases gave it.
func usualSignatureFile(pkiDir, id string) string {
	const older = "master_pubkey_signature"
	if _, err := os.Stat(filepath.Join(pkiDir, older)); err == nil {
		return older
	}
	return id + "_pubkey_signature"
}
