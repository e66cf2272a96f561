# needs: sysctl
# Modules and swap are the real machine's, so their programs and tables are stand-ins.
overlay /usr/lib
mkdir -p "/lib/modules/$(uname -r)" /etc/modules-load.d
touch "/lib/modules/$(uname -r)"/t_{one,two,old}.ko
echo t_old >loaded
printf '# boot\nt_old\n#t_two\n' >/etc/modules-load.d/salt_managed.conf
standin lsmod <<<'echo Module Size Used; sed "s/$/ 1 0/" /mnt/loaded'
standin modprobe <<<'echo ${!#} >>/mnt/loaded'
standin rmmod <<<'sed -i "/${!#}/d" /mnt/loaded'
standin swapon <<<'echo ${!#} file 10 0 -2 >>/mnt/swaps'
echo Filename Type Size Used Priority >swaps
mount --bind swaps /proc/swaps
printf '# mine\nnet.ipv4.ip_default_ttl=10\n' >/etc/sysctl.conf
printf '# table\nkept /mnt/gone tmpfs defaults\n' >/etc/fstab
mkdir source there
snapshot() {
  show /etc/sysctl.conf /etc/sysctl.d/new.conf /etc/fstab /etc/modules-load.d/salt_managed.conf
  echo $round $(sort -u loaded) $(sysctl -n net.ipv4.ip_default_ttl net.ipv4.ip_local_port_range)
  findmnt -rn -o TARGET,OPTIONS | grep '^/mnt/' | sed "s/,inode64//; s/^/$round /"
}
apply add <<'END'
net.ipv4.ip_default_ttl: {sysctl.present: [value: 70]}
net.ipv4.ip_local_port_range: {sysctl.present: [value: 20000 30000, config: /etc/sysctl.d/new.conf]}
t_one: {kmod.present: []}
t_two: {kmod.present: [persist: true]}
t_none: {kmod.present: []}
t_old: {kmod.absent: [persist: true]}
/mnt/made: {mount.mounted: [device: tmpfs, fstype: tmpfs, mkmnt: true, opts: 'nosuid,noexec']}
/mnt/missing: {mount.mounted: [device: tmpfs, fstype: tmpfs]}
/mnt/there: {mount.mounted: [device: /mnt/source, fstype: none, opts: bind, persist: false]}
/mnt/later: {mount.mounted: [device: tmpfs, fstype: tmpfs, mount: false, mkmnt: true]}
/mnt/swapfile: {mount.swap: []}
/dev/t-disk: {mount.fstab_present: [fs_file: /data, fs_vfstype: ext4, fs_passno: 2, mount: false]}
END
apply change <<'END'
/mnt/made: {mount.mounted: [device: tmpfs, fstype: tmpfs, opts: [nosuid, noexec, nodev]]}
/mnt/there: {mount.unmounted: []}
/mnt/gone: {mount.unmounted: [persist: true]}
/dev/t-disk: {mount.fstab_absent: [fs_file: /data]}
END
ask fstab mount.fstab
