# needs: useradd crontab git /usr/sbin/sshd
# What brine promises beyond Salt. verdict prints each state's result, and whether it changed anything.
verdict() {
  cat >"tree/$1.sls"
  for run in first second; do
    echo "$1 $run" $("$BIN/salt-call" -c /mnt/conf -l debug --out=json state.apply "$1" 2>>log | tee -a log | grep -E '"(result|changes)"' | sed 's/"changes": {}.*//; s/"changes".*/changed/; s/"result": //; s/,//')
  done
}
useradd -m t-ann; useradd -m t-bob
mkdir private; echo secret >private/authorized_keys
ln -s /mnt/private /home/t-ann/.ssh; chown -h t-ann /home/t-ann/.ssh
mkdir /home/t-bob/.ssh; ln -s /mnt/private/authorized_keys /home/t-bob/.ssh/known_hosts; chown -hR t-bob /home/t-bob
git init -q --bare up.git
verdict links <<END
folder: {ssh_auth.present: [name: $KEY1, user: t-ann]}
file: {ssh_known_hosts.present: [user: t-bob, key: $KEY1, enc: ssh-ed25519]}
clone: {git.latest: [name: /mnt/up.git, target: /home/t-ann/.ssh, force_clone: true]}
END
ls private; cat private/*

verdict words <<END
--system: {user.present: []}
-r: {group.present: []}
hash: {user.present: [name: t-ann, password: "x\nroot:y"]}
job: {cron.present: [name: "a\n* * * * * b"]}
key: {ssh_auth.present: [name: $KEY1, user: t-bob, comment: "a\nssh-ed25519 $KEY2"]}
rev: {git.latest: [name: /mnt/up.git, target: /mnt/clone, branch: --orphan]}
address: {git.latest: [name: --upload-pack=touch /mnt/ran, target: /mnt/clone]}
"a\n10.0.0.1 b": {host.present: [ip: 10.0.0.2]}
net.ipv4.ip_default_ttl: {sysctl.present: [value: nonsense, config: /mnt/ran]}
option: {ini.options_present: [name: /mnt/ran, sections: {a: {b: "c\nd = e"}}]}
END
ls -d ran clone 2>/dev/null

for tool in useradd usermod chpasswd git; do standin $tool <<<"echo \"\$*\" >>/mnt/log; exec $(command -v $tool) \"\$@\""; done
verdict secrets <<'END'
t-eve: {user.present: [password: $6$salt$SECRET, password_lock: true, createhome: false]}
web: {git.latest: [name: 'https://127.0.0.1:9/a.git', target: /mnt/clone, https_user: ann, https_pass: SECRET]}
END
grep -c SECRET log; grep ^t-eve /etc/shadow | cut -d: -f2

printf '\xef\xbb\xbf# hosts\r\n\r\n10.0.0.1  a   # kept\r\n' >hosts; mount --bind hosts /etc/hosts
printf '; about\r\n[a]\r\n  k=1\r\n\r\n[b]\r\nk =  2' >app.ini
printf 'list: a,\n  b\nroot:ann\n' >/etc/aliases; standin newaliases <<<true
touch /etc/fstab; mkdir source
verdict files <<'END'
b: {host.present: [ip: 10.0.0.2]}
/mnt/app.ini: {ini.options_present: [sections: {a: {j: 0}}]}
sections: {ini.sections_present: [name: /mnt/app.ini, sections: [c]]}
list: {alias.present: [target: c]}
spread: {cron.present: [minute: '10:20', hour: random, user: t-ann]}
EMPTY: {cron.env_present: [user: t-ann]}
/mnt/a b: {mount.mounted: [device: tmpfs, fstype: tmpfs, mkmnt: true, opts: 'size=1M,mode=0750,exec,x-note,noatime']}
/mnt/bound: {mount.mounted: [device: /mnt/source, fstype: none, opts: bind, mkmnt: true]}
variable: {environ.setenv: [name: HOME, value: /root, update_minion: true]}
END
show hosts app.ini /etc/aliases
verdict dropped <<'END'
/mnt/a b: {mount.mounted: [device: tmpfs, fstype: tmpfs, opts: 'size=2M,mode=0750']}
END

mkdir /run/sshd
ssh-keygen -q -t ed25519 -N '' -f host; ssh-keygen -q -t ed25519 -N '' -f tree/id
useradd -m -p '*' t-git; git init -q --bare /home/t-git/a.git; chown -R t-git /home/t-git
/usr/sbin/sshd -f /dev/null -h /mnt/host -o ListenAddress=127.0.0.1:2222 </dev/null >/dev/null
until ssh-keyscan -p 2222 127.0.0.1 2>/dev/null | grep -q .; do sleep 0.05; done
verdict identity <<'END'
key: {ssh_auth.present: [user: t-git, source: 'salt://id.pub']}
clone: {git.cloned: [name: 'ssh://t-git@127.0.0.1:2222/~/a.git', target: /home/t-git/b, user: t-git, identity: [/mnt/none, 'salt://id']]}
END
