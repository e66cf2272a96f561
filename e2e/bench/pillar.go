//go:build linux

package main

import (
	"fmt"

	"brine/internal/value"
)

const (
	pillarUsers = 20
	// expensiveID has a pillar that keeps a core busy for a good while.
	expensiveID = "minion-00000.example.test"
)

func pillarTree() map[string]string {
	return map[string]string{
		"top.sls": "base:\n  '*':\n    - users\n    - web\n",
		"users.sls": fmt.Sprintf(`users:
{%% for n in range(%d) %%}
  user{{ n }}:
    uid: {{ 2000 + n }}
    fullname: User {{ n }} on {{ grains['id'] }}
    shell: /bin/bash
    groups: [staff, team{{ n %% 4 }}]
{%% endfor %%}
`, pillarUsers),
		"web.sls": `{% set web = salt['grains.filter_by']({
    'Debian': {'package': 'apache2', 'service': 'apache2', 'root': '/var/www/html'},
    'RedHat': {'package': 'httpd', 'service': 'httpd', 'root': '/var/www'},
}, default='Debian') %}
web:
  package: {{ web.package }}
  service: {{ web.service }}
  root: {{ web.root }}
  name: {{ grains['id'] }}
  workers: {{ grains['num_cpus'] * 2 }}
`,
	}
}

func expensivePillar() map[string]string {
	return map[string]string{
		"top.sls":       pillarTree()["top.sls"] + "  '" + expensiveID + "':\n    - expensive\n",
		"expensive.sls": "{% for a in range(1000) %}{% for b in range(3000) %}{% set c = a * b %}{% endfor %}{% endfor %}\nexpensive: true\n",
	}
}

func checkPillar(id string, pillar *value.Dict) error {
	if pillar.Has("_errors") || pillar.Dict("users").Len() != pillarUsers || pillar.Dict("web").Str("name") != id {
		return fmt.Errorf("wrong pillar: %.300s", value.Repr(pillar))
	}
	return nil
}
