#!/bin/sh
set -e
[ "$1" = configure ] || exit 0

# Only AppArmor 4 restricts user namespaces. An older one cannot read the profile, and would fail
# at every boot if it were a file of the package. Local changes belong in local/callward.
if [ -e /etc/apparmor.d/abi/4.0 ]; then
	install -m 644 /usr/share/callward/apparmor/callward /etc/apparmor.d/callward
	if aa-enabled --quiet 2>/dev/null; then
		apparmor_parser --replace /etc/apparmor.d/callward ||
			echo 'callward: the AppArmor profile did not load; see "callward doctor"' >&2
	fi
fi

if [ -d /run/systemd/system ]; then
	systemctl daemon-reload || true
	# A running server would otherwise keep its old modules beside the new launcher.
	systemctl try-restart callward.service || true
fi
