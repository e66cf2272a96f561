package config

import (
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"brine/internal/atomicfile"
	"brine/internal/value"
	"brine/internal/yaml"
)

// idCache is a generated id and the file that should keep it.
type idCache struct{ id, file string }

// CacheID writes a generated id to the minion_id file, so that a new host name
// does not make a new minion. It does nothing if the id was set or already cached.
func (m *Minion) CacheID() error {
	if m.uncachedID.file == "" {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(m.uncachedID.file), 0o755); err != nil {
		return err
	}
	return atomicfile.Write(m.uncachedID.file, []byte(m.uncachedID.id), 0o644)
}

// settleID fills in the id setting: as written, else from minion_id, else from the host's name.
func (r *reader) settleID() (uncached idCache) {
	id, domain := r.text("id"), r.text("append_domain")
	caching := r.get("minion_id_caching") == nil || r.flag("minion_id_caching")
	lowercase, removeDomain := r.flag("minion_id_lowercase"), r.get("minion_id_remove_domain")
	written := id != ""
	// Salt looks under root_dir, wherever the configuration folder is.
	file := filepath.Join(r.text("root_dir"), dirBelowRoot, "minion_id")
	if id == "" && caching {
		id = cachedID(file)
	}
	if id == "" {
		id = withoutDomain(r.host.name(r.role), removeDomain)
		if lowercase {
			id = strings.ToLower(id)
		}
		if caching {
			uncached = idCache{id, file}
		}
		if address, err := netip.ParseAddr(id); err == nil && address.Is4() {
			domain = ""
		}
	}
	if domain != "" && !strings.HasSuffix(id, domain) && !strings.HasSuffix(id, ".") {
		id += "." + domain
	}
	if r.role == roleMaster && !written {
		id += "_master"
	}
	if r.role == roleMinion && (strings.ContainsAny(id, "/\\\x00") || id == "." || id == "..") {
		r.invalid("id", "%q cannot be an id, since masters use it as a file name", id)
	}
	r.opts.SetStr("id", id)
	return uncached
}

func cachedID(file string) string {
	data, _ := os.ReadFile(file) // without the file the id is generated
	text, _ := yaml.DecodeText(data)
	line, _, _ := strings.Cut(string(text), "\n")
	if id := strings.TrimSpace(line); id != "localhost" {
		return id
	}
	return ""
}

func withoutDomain(name string, setting value.Value) string {
	if setting == value.Bool(true) {
		host, _, _ := strings.Cut(name, ".")
		return host
	}
	if domain, ok := setting.(value.Str); ok {
		if cut := len(name) - len(domain) - 1; cut > 0 && strings.EqualFold(name[cut:], "."+string(domain)) {
			return name[:cut]
		}
	}
	return name
}

// firstRealName skips the names that every machine has.
func firstRealName(names []string) string {
	for _, name := range names {
		generic := slices.ContainsFunc([]string{"localhost", "ip6-", "ipv6-", "127.", "0.0.0.0", "::1", "fe00::", "fe02::"},
			func(prefix string) bool { return strings.HasPrefix(name, prefix) })
		if name != "" && !generic && !strings.HasSuffix(name, ".ip6.arpa") {
			return name
		}
	}
	return "localhost"
}
