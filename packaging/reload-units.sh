#!/bin/sh
# Nothing is started or restarted: a minion may be the one that runs this upgrade.
if [ -d /run/systemd/system ]; then
	systemctl daemon-reload || true
fi
