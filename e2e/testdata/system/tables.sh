printf '# hosts\n127.0.0.1\t\tlocalhost\n10.0.0.1\t\ta b\n10.0.0.9\t\tmoved\n' >/etc/hosts
printf '# aliases\npostmaster: root # who\nold: x\n' >/etc/aliases
printf 'top = 1\n\n[one]\n# about\na = 1\n#b = 0\nc = 3\n\n[two]\nx = 1\n\n[three]\ny = 1\n' | tee strict.ini >app.ini
chmod 640 app.ini; chown daemon app.ini
standin newaliases <<<'true'
snapshot() { show /etc/hosts /etc/aliases *.ini; }
apply add <<'END'
c: {host.present: [ip: 10.0.0.1]}
new: {host.present: [ip: [10.0.0.2], comment: why]}
moved: {host.present: [ip: 10.0.0.3, clean: true]}
10.0.0.4: {host.only: [hostnames: [p, q]]}
postmaster: {alias.present: [target: ann]}
team: {alias.present: [target: [ann, bob]]}
old: {alias.absent: []}
/mnt/app.ini: {ini.options_present: [sections: {top: 2, one: {a: 1, b: true, d: four}, four: {z: 1}}]}
/mnt/new.ini: {ini.options_present: [separator: ':', sections: {s: {k: v}}]}
/mnt/strict.ini: {ini.options_present: [strict: true, sections: {one: {a: 2}, two: {x: 1}}]}
END
apply remove <<'END'
new: {host.absent: [ip: 10.0.0.2]}
10.0.0.1: {host.only: [hostnames: z]}
options: {ini.options_absent: [name: /mnt/app.ini, sections: {one: [a, nothing]}]}
sections: {ini.sections_absent: [name: /mnt/app.ini, sections: [two, nothing]]}
END
ask ini ini.get_ini /mnt/app.ini
