#!/bin/sh
# dpkg says "remove", and rpm counts the versions that will be left. Anything else is an upgrade.
case "$1" in remove | 0) ;; *) exit 0 ;; esac

for dir in /usr/local/bin /usr/bin; do
	/usr/bin/brine takeover --undo --dir "$dir" || true
done
if [ -d /run/systemd/system ]; then
	systemctl disable --now --no-block brine-master.service brine-minion.service brine-watch.service || true
fi
