# Usage: sandbox.sh SCENARIO SALT-CALL
# Plays a scenario in private namespaces, with an /etc, /var, /run, /srv and /dev of its own and no network.
# A scenario's "# needs:" line names programs and files. With "# boots", systemd runs beside it as PID 1.
set -eu
PATH=/usr/sbin:/usr/bin:/sbin:/bin
if [ "${1:-}" != inside ]; then
  for need in ip $(sed -n 's/^# needs://p' "$1"); do
    command -v "$need" >/dev/null || [ -e "$need" ] || { echo "this scenario needs $need" >&2; exit 77; }
  done
  set -- unshare --map-root-user --mount --net --pid --uts --ipc --cgroup --kill-child --mount-proc \
    env -i HOME=/srv/home LANG=C.UTF-8 GORACE="${GORACE:-}" sh "$(realpath "$0")" inside "$(realpath "$1")" "$2"
  grep -q '^# boots' "$(shift $(($# - 2)); echo "$1")" || exec "$@"
  group=$(findmnt -nft cgroup2 -o TARGET)$(sed -n 's/^0:://p' /proc/self/cgroup)/brine-test.$$
  mkdir "$group" 2>/dev/null || { echo "this scenario needs a cgroup of its own" >&2; exit 77; }
  pipe=$(mktemp -u)
  mkfifo "$pipe"
  sh -c 'echo $$ >"$0/cgroup.procs" && exec "$@"' "$group" "$@" >"$pipe" &
  timeout 500 sed -nu '/^STOP$/q;p' "$pipe" || true
  kill -KILL $! || true
  while grep -q 'populated 1' "$group/cgroup.events"; do sleep 0.05; done
  find "$group" -depth -type d -exec rmdir {} +
  exec rm "$pipe"
fi

export PATH
scenario=$2 program=$3
mount -t tmpfs -o mode=755 tmpfs /srv
mkdir -p /srv/etc /srv/dev /srv/home /srv/salt
for kept in os-release debian_version passwd group nsswitch.conf ld.so.cache debconf.conf; do cp -L /etc/$kept /srv/etc 2>/dev/null || true; done
cp -dR /etc/alternatives /srv/etc
for device in null zero random urandom; do touch /srv/dev/$device; mount --bind /dev/$device /srv/dev/$device; done
ln -s /proc/self/fd /srv/dev/fd
mkdir /srv/dev/shm
mount --bind /srv/etc /etc
mount --rbind /srv/dev /dev
mount -o bind,ro /proc/sys /proc/sys
for private in /var /run; do mount -t tmpfs -o mode=755 tmpfs $private; done
mkdir -p /var/tmp /var/log/apt /var/lib/dpkg/alternatives /var/lib/dpkg/updates /var/lib/dpkg/info /var/lib/apt/lists /var/cache/apt/archives /var/cache/debconf \
  /etc/salt /etc/apt/apt.conf.d /etc/apt/sources.list.d /etc/apt/preferences.d /etc/apt/trusted.gpg.d /etc/apt/keyrings
touch /var/lib/dpkg/status /var/lib/dpkg/available
echo 'APT::Sandbox::User "root"; Dpkg::Use-Pty "0";' >/etc/apt/apt.conf.d/sandbox
echo '127.0.0.1 localhost sandbox' >/etc/hosts
printf 'id: sandbox\nfile_client: local\nenable_fqdns_grains: false\n' >/etc/salt/minion
ip link set lo up
hostname sandbox
cd /srv

# call prints a function's answer as a line of JSON, or its error.
call() { echo "## $*"; "$program" --out=json --out-indent=-1 --log-level=quiet "$@" 2>&1 </dev/null || true; }
# once applies the states on its input. converge does so in a dry run, for real, and again.
once() { cat >"/srv/salt/$1.sls"; call state.apply "$1"; }
converge() { cat >"/srv/salt/$1.sls"; call state.apply "$1" test=True; call state.apply "$1"; call state.apply "$1"; }
show() { for file in "$@"; do echo "## $file"; cat "$file" 2>/dev/null || echo "(missing)"; done; }

# deb NAME VERSION [FIELD] builds a package into the repository /srv/debs.
deb() {
  mkdir -p /srv/debs "/srv/build/$1/DEBIAN" "/srv/build/$1/etc"
  printf 'Package: %s\nVersion: %s\nArchitecture: all\nMaintainer: Nobody <nobody@example.org>\nDescription: a test\n%s\n' "$1" "$2" "${3:-}" >"/srv/build/$1/DEBIAN/control"
  echo "$1" >"/srv/build/$1/etc/$1.conf"
  echo "/etc/$1.conf" >"/srv/build/$1/DEBIAN/conffiles"
  file=$1_${2#*:}.deb
  dpkg-deb -Znone --build "/srv/build/$1" "/srv/debs/$file" >/dev/null
  printf '%s\nFilename: ./%s\nSize: %s\nSHA256: %s\n\n' "$(cat "/srv/build/$1/DEBIAN/control")" "$file" \
    "$(wc -c <"/srv/debs/$file")" "$(sha256sum <"/srv/debs/$file" | cut -c-64)" >>/srv/debs/Packages
  echo 'deb [trusted=yes] file:/srv/debs ./' >/etc/apt/sources.list
}

if ! grep -q '^# boots' "$scenario"; then
  . "$scenario"
  exec echo END
fi
mount -t tmpfs tmpfs /sys
mkdir -p /sys/fs/cgroup /etc/systemd/system
mount -t cgroup2 cgroup2 /sys/fs/cgroup
# With no units but these, booting starts nothing.
for target in default sysinit basic shutdown; do echo '[Unit]' >/etc/systemd/system/$target.target; done
for units in /lib/systemd/system /lib/systemd/system-generators; do mount -t tmpfs tmpfs $units; done
(
  trap 'echo STOP' EXIT
  for _ in $(seq 600); do systemctl is-system-running --wait >/dev/null 2>&1 && break; sleep 0.05; done
  . "$scenario"
  echo END
) &
exec env container=test SYSTEMD_LOG_TARGET=null /lib/systemd/systemd >/dev/null 2>&1
