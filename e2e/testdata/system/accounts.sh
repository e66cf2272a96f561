# needs: useradd chpasswd
snapshot() {
  grep -h '^t[-_]' /etc/passwd /etc/group /etc/shadow | sed "s/:$(($(date +%s) / 86400)):/:today:/; s/^/$round /"
  stat -c "$round %n %u:%g" /home/t-*
}
groupadd -g 4100 t-old
useradd -u 4101 -g 4100 -M -s /bin/sh t-bob
useradd -u 4102 -U -m -s /bin/sh -p '$6$pepper$x' t-eve
groupmod -g 4102 t-eve
chage -d 100 t-eve
apply add <<'END'
t-staff: {group.present: [gid: 4200, members: [t-bob]]}
t-web: {group.present: [gid: 4201, system: true]}
t-taken: {group.present: [gid: 4100]}
t-old: {group.present: [addusers: [t-eve, t-bob]]}
t-ann:
  user.present:
    - {uid: 4300}
    - {gid: t-staff}
    - {groups: [t-web]}
    - {optional_groups: [t-old, t-none]}
    - {shell: /bin/bash}
    - {fullname: Ann Ö}
    - {workphone: 555}
    - {password: $6$salt$hash}
    - {date: 17000}
    - {maxdays: 90}
    - {expire: 30000}
t-sys: {user.present: [uid: 4301, gid: 4201, system: true, createhome: false, home: /nowhere, shell: /bin/false, empty_password: true]}
t-lost: {user.present: [groups: [t-none]]}
t-comma: {user.present: [fullname: 'a, b']}
t-bob: {user.present: [uid: 4999]}
t-eve: {user.present: [password: secret, hash_password: true, date: 100, warndays: 3, inactdays: 4]}
END
apply change <<'END'
t-web: {group.present: [gid: 4201, members: [t-bob, t-ann]]}
t-old: {group.present: [delusers: [t-eve, t-gone]]}
t-ann: {user.present: [groups: [t-web], shell: /bin/sh, home: /home/t-anne, roomnumber: 7, password: other, enforce_password: false, password_lock: true]}
t-bob: {user.present: [uid: 4103, gid: 4201, allow_uid_change: true, allow_gid_change: true, groups: [t-eve], remove_groups: false, createhome: false]}
t-sys: {user.absent: []}
t-nobody: {user.absent: []}
t-none: {group.absent: []}
END
gpasswd -d t-bob t-eve >/dev/null
apply remove <<'END'
t-eve: {user.absent: [purge: true]}
t-old: {group.absent: []}
t-staff: {group.absent: []}
END
ask info user.info t-ann
ask shadow shadow.info t-ann
ask sha256 shadow.gen_password 'a long password, of more than thirty-two bytes' salt sha256
