#!/bin/sh
set -e
[ "$1" = remove ] || exit 0

if [ -d /run/systemd/system ]; then
	systemctl disable --now callward.service || true
fi

if [ -e /etc/apparmor.d/callward ]; then
	if aa-enabled --quiet 2>/dev/null; then
		apparmor_parser --remove /etc/apparmor.d/callward || true
	fi
	rm -f /etc/apparmor.d/callward
fi
