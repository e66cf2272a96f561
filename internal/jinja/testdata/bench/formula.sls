{#- A state file in the manner of a formula, for the benchmark. #}
{%- from "map.jinja" import web, files_switch with context %}
{%- set root = tpldir.split('/')[0] %}

{%- set sites = salt['pillar.get']('web:sites', {}) %}
{%- set managed = [] %}

web-sites-package:
  pkg.installed:
    - name: {{ web.pkg }}-sites
    {%- if grains.os_family == 'Debian' and web.version is defined %}
    - version: {{ web.version | string }}
    {%- endif %}

{%- for name, item in sites.items() if item.get('enabled', true) %}
{%- set path = '%s/sites/%s.conf' | format(web.dir, name | replace('.', '_')) %}
{%- do managed.append(name) %}

web-sites-{{ name }}:
  file.managed:
    - name: {{ path }}
    - source: {{ files_switch([name ~ '.conf', 'sites.conf'], root) }}
    - user: {{ item.user | default(web.user) }}
    - mode: '{{ item.get('mode', '0644') }}'
    - template: jinja
    - context:
        settings: {{ item.settings | json }}
        names: {{ item.aliases | map('lower') | sort | join(' ') }}
        workers: {{ [grains.num_cpus * 2, 16] | min }}
    {%- if loop.first %}
    - require:
      - pkg: web-sites-package
    {%- endif %}
    - watch_in:
      - service: {{ web.service }}
{%- endfor %}

web-sites-summary:
  test.show_notification:
    - text: {{ '{} managed: {}'.format(managed | length, managed | join(', ')) | yaml_dquote }}

{%- set modules = salt['pillar.get']('web:modules', {}) %}
{%- set managed = [] %}

web-modules-package:
  pkg.installed:
    - name: {{ web.pkg }}-modules
    {%- if grains.os_family == 'Debian' and web.version is defined %}
    - version: {{ web.version | string }}
    {%- endif %}

{%- for name, item in modules.items() if item.get('enabled', true) %}
{%- set path = '%s/modules/%s.conf' | format(web.dir, name | replace('.', '_')) %}
{%- do managed.append(name) %}

web-modules-{{ name }}:
  file.managed:
    - name: {{ path }}
    - source: {{ files_switch([name ~ '.conf', 'modules.conf'], root) }}
    - user: {{ item.user | default(web.user) }}
    - mode: '{{ item.get('mode', '0644') }}'
    - template: jinja
    - context:
        settings: {{ item.settings | json }}
        names: {{ item.aliases | map('lower') | sort | join(' ') }}
        workers: {{ [grains.num_cpus * 2, 16] | min }}
    {%- if loop.first %}
    - require:
      - pkg: web-modules-package
    {%- endif %}
    - watch_in:
      - service: {{ web.service }}
{%- endfor %}

web-modules-summary:
  test.show_notification:
    - text: {{ '{} managed: {}'.format(managed | length, managed | join(', ')) | yaml_dquote }}

{%- set upstreams = salt['pillar.get']('web:upstreams', {}) %}
{%- set managed = [] %}

web-upstreams-package:
  pkg.installed:
    - name: {{ web.pkg }}-upstreams
    {%- if grains.os_family == 'Debian' and web.version is defined %}
    - version: {{ web.version | string }}
    {%- endif %}

{%- for name, item in upstreams.items() if item.get('enabled', true) %}
{%- set path = '%s/upstreams/%s.conf' | format(web.dir, name | replace('.', '_')) %}
{%- do managed.append(name) %}

web-upstreams-{{ name }}:
  file.managed:
    - name: {{ path }}
    - source: {{ files_switch([name ~ '.conf', 'upstreams.conf'], root) }}
    - user: {{ item.user | default(web.user) }}
    - mode: '{{ item.get('mode', '0644') }}'
    - template: jinja
    - context:
        settings: {{ item.settings | json }}
        names: {{ item.aliases | map('lower') | sort | join(' ') }}
        workers: {{ [grains.num_cpus * 2, 16] | min }}
    {%- if loop.first %}
    - require:
      - pkg: web-upstreams-package
    {%- endif %}
    - watch_in:
      - service: {{ web.service }}
{%- endfor %}

web-upstreams-summary:
  test.show_notification:
    - text: {{ '{} managed: {}'.format(managed | length, managed | join(', ')) | yaml_dquote }}

{%- set streams = salt['pillar.get']('web:streams', {}) %}
{%- set managed = [] %}

web-streams-package:
  pkg.installed:
    - name: {{ web.pkg }}-streams
    {%- if grains.os_family == 'Debian' and web.version is defined %}
    - version: {{ web.version | string }}
    {%- endif %}

{%- for name, item in streams.items() if item.get('enabled', true) %}
{%- set path = '%s/streams/%s.conf' | format(web.dir, name | replace('.', '_')) %}
{%- do managed.append(name) %}

web-streams-{{ name }}:
  file.managed:
    - name: {{ path }}
    - source: {{ files_switch([name ~ '.conf', 'streams.conf'], root) }}
    - user: {{ item.user | default(web.user) }}
    - mode: '{{ item.get('mode', '0644') }}'
    - template: jinja
    - context:
        settings: {{ item.settings | json }}
        names: {{ item.aliases | map('lower') | sort | join(' ') }}
        workers: {{ [grains.num_cpus * 2, 16] | min }}
    {%- if loop.first %}
    - require:
      - pkg: web-streams-package
    {%- endif %}
    - watch_in:
      - service: {{ web.service }}
{%- endfor %}

web-streams-summary:
  test.show_notification:
    - text: {{ '{} managed: {}'.format(managed | length, managed | join(', ')) | yaml_dquote }}

{%- set snippets = salt['pillar.get']('web:snippets', {}) %}
{%- set managed = [] %}

web-snippets-package:
  pkg.installed:
    - name: {{ web.pkg }}-snippets
    {%- if grains.os_family == 'Debian' and web.version is defined %}
    - version: {{ web.version | string }}
    {%- endif %}

{%- for name, item in snippets.items() if item.get('enabled', true) %}
{%- set path = '%s/snippets/%s.conf' | format(web.dir, name | replace('.', '_')) %}
{%- do managed.append(name) %}

web-snippets-{{ name }}:
  file.managed:
    - name: {{ path }}
    - source: {{ files_switch([name ~ '.conf', 'snippets.conf'], root) }}
    - user: {{ item.user | default(web.user) }}
    - mode: '{{ item.get('mode', '0644') }}'
    - template: jinja
    - context:
        settings: {{ item.settings | json }}
        names: {{ item.aliases | map('lower') | sort | join(' ') }}
        workers: {{ [grains.num_cpus * 2, 16] | min }}
    {%- if loop.first %}
    - require:
      - pkg: web-snippets-package
    {%- endif %}
    - watch_in:
      - service: {{ web.service }}
{%- endfor %}

web-snippets-summary:
  test.show_notification:
    - text: {{ '{} managed: {}'.format(managed | length, managed | join(', ')) | yaml_dquote }}

{%- set certs = salt['pillar.get']('web:certs', {}) %}
{%- set managed = [] %}

web-certs-package:
  pkg.installed:
    - name: {{ web.pkg }}-certs
    {%- if grains.os_family == 'Debian' and web.version is defined %}
    - version: {{ web.version | string }}
    {%- endif %}

{%- for name, item in certs.items() if item.get('enabled', true) %}
{%- set path = '%s/certs/%s.conf' | format(web.dir, name | replace('.', '_')) %}
{%- do managed.append(name) %}

web-certs-{{ name }}:
  file.managed:
    - name: {{ path }}
    - source: {{ files_switch([name ~ '.conf', 'certs.conf'], root) }}
    - user: {{ item.user | default(web.user) }}
    - mode: '{{ item.get('mode', '0644') }}'
    - template: jinja
    - context:
        settings: {{ item.settings | json }}
        names: {{ item.aliases | map('lower') | sort | join(' ') }}
        workers: {{ [grains.num_cpus * 2, 16] | min }}
    {%- if loop.first %}
    - require:
      - pkg: web-certs-package
    {%- endif %}
    - watch_in:
      - service: {{ web.service }}
{%- endfor %}

web-certs-summary:
  test.show_notification:
    - text: {{ '{} managed: {}'.format(managed | length, managed | join(', ')) | yaml_dquote }}

{%- set maps = salt['pillar.get']('web:maps', {}) %}
{%- set managed = [] %}

web-maps-package:
  pkg.installed:
    - name: {{ web.pkg }}-maps
    {%- if grains.os_family == 'Debian' and web.version is defined %}
    - version: {{ web.version | string }}
    {%- endif %}

{%- for name, item in maps.items() if item.get('enabled', true) %}
{%- set path = '%s/maps/%s.conf' | format(web.dir, name | replace('.', '_')) %}
{%- do managed.append(name) %}

web-maps-{{ name }}:
  file.managed:
    - name: {{ path }}
    - source: {{ files_switch([name ~ '.conf', 'maps.conf'], root) }}
    - user: {{ item.user | default(web.user) }}
    - mode: '{{ item.get('mode', '0644') }}'
    - template: jinja
    - context:
        settings: {{ item.settings | json }}
        names: {{ item.aliases | map('lower') | sort | join(' ') }}
        workers: {{ [grains.num_cpus * 2, 16] | min }}
    {%- if loop.first %}
    - require:
      - pkg: web-maps-package
    {%- endif %}
    - watch_in:
      - service: {{ web.service }}
{%- endfor %}

web-maps-summary:
  test.show_notification:
    - text: {{ '{} managed: {}'.format(managed | length, managed | join(', ')) | yaml_dquote }}

{%- set limits = salt['pillar.get']('web:limits', {}) %}
{%- set managed = [] %}

web-limits-package:
  pkg.installed:
    - name: {{ web.pkg }}-limits
    {%- if grains.os_family == 'Debian' and web.version is defined %}
    - version: {{ web.version | string }}
    {%- endif %}

{%- for name, item in limits.items() if item.get('enabled', true) %}
{%- set path = '%s/limits/%s.conf' | format(web.dir, name | replace('.', '_')) %}
{%- do managed.append(name) %}

web-limits-{{ name }}:
  file.managed:
    - name: {{ path }}
    - source: {{ files_switch([name ~ '.conf', 'limits.conf'], root) }}
    - user: {{ item.user | default(web.user) }}
    - mode: '{{ item.get('mode', '0644') }}'
    - template: jinja
    - context:
        settings: {{ item.settings | json }}
        names: {{ item.aliases | map('lower') | sort | join(' ') }}
        workers: {{ [grains.num_cpus * 2, 16] | min }}
    {%- if loop.first %}
    - require:
      - pkg: web-limits-package
    {%- endif %}
    - watch_in:
      - service: {{ web.service }}
{%- endfor %}

web-limits-summary:
  test.show_notification:
    - text: {{ '{} managed: {}'.format(managed | length, managed | join(', ')) | yaml_dquote }}

{%- set caches = salt['pillar.get']('web:caches', {}) %}
{%- set managed = [] %}

web-caches-package:
  pkg.installed:
    - name: {{ web.pkg }}-caches
    {%- if grains.os_family == 'Debian' and web.version is defined %}
    - version: {{ web.version | string }}
    {%- endif %}

{%- for name, item in caches.items() if item.get('enabled', true) %}
{%- set path = '%s/caches/%s.conf' | format(web.dir, name | replace('.', '_')) %}
{%- do managed.append(name) %}

web-caches-{{ name }}:
  file.managed:
    - name: {{ path }}
    - source: {{ files_switch([name ~ '.conf', 'caches.conf'], root) }}
    - user: {{ item.user | default(web.user) }}
    - mode: '{{ item.get('mode', '0644') }}'
    - template: jinja
    - context:
        settings: {{ item.settings | json }}
        names: {{ item.aliases | map('lower') | sort | join(' ') }}
        workers: {{ [grains.num_cpus * 2, 16] | min }}
    {%- if loop.first %}
    - require:
      - pkg: web-caches-package
    {%- endif %}
    - watch_in:
      - service: {{ web.service }}
{%- endfor %}

web-caches-summary:
  test.show_notification:
    - text: {{ '{} managed: {}'.format(managed | length, managed | join(', ')) | yaml_dquote }}

{%- set logs = salt['pillar.get']('web:logs', {}) %}
{%- set managed = [] %}

web-logs-package:
  pkg.installed:
    - name: {{ web.pkg }}-logs
    {%- if grains.os_family == 'Debian' and web.version is defined %}
    - version: {{ web.version | string }}
    {%- endif %}

{%- for name, item in logs.items() if item.get('enabled', true) %}
{%- set path = '%s/logs/%s.conf' | format(web.dir, name | replace('.', '_')) %}
{%- do managed.append(name) %}

web-logs-{{ name }}:
  file.managed:
    - name: {{ path }}
    - source: {{ files_switch([name ~ '.conf', 'logs.conf'], root) }}
    - user: {{ item.user | default(web.user) }}
    - mode: '{{ item.get('mode', '0644') }}'
    - template: jinja
    - context:
        settings: {{ item.settings | json }}
        names: {{ item.aliases | map('lower') | sort | join(' ') }}
        workers: {{ [grains.num_cpus * 2, 16] | min }}
    {%- if loop.first %}
    - require:
      - pkg: web-logs-package
    {%- endif %}
    - watch_in:
      - service: {{ web.service }}
{%- endfor %}

web-logs-summary:
  test.show_notification:
    - text: {{ '{} managed: {}'.format(managed | length, managed | join(', ')) | yaml_dquote }}
