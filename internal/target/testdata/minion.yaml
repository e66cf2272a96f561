grains:
  a:b: c
  empty: {}
  ipv4: [127.0.0.1, 10.1.2.3]
  ipv6: ['fe80::1']
  mac: aa:bb:cc
  n: 12
  none: null
  ok: true
  os: Debian
  ports: {80: http}
  roles:
  - web
  - Cache
  - {db: main}
  site:
    dc: ams
    deep:
      x: [y]
    rack: 7
nodegroups:
  dbs: [db*]
  either: db* or web*
  grain: ['G@os:Debian', and, web*]
  list: [db01, web01]
  names: web01 db01
  nested: N@either and not N@dbs
  outer: N@names
  regex: web\d+
pillar:
  role: db*
  users:
    ann: {shell: zsh}
published: {dbs: db*, either: db* or web*, grain: 'G@os:Debian and web*', list: 'L@db01,web01',
  names: 'L@web01,db01', nested: ( ( db* or web* ) and not ( db* ) ), outer: '( L@web01,db01
    )', regex: E@web\d+}
