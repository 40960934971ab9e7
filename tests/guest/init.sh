#!/bin/busybox sh
# shellcheck shell=dash
# Process 1 of the guest that cgroup2.sh boots. Every loop here is bounded.
export PATH=/bin:/opt/callward/bin

# pivot_root cannot leave an initramfs, so the guest moves out of it first.
if [ "${1:-}" != moved ]; then
	/bin/busybox --install -s /bin
	mkdir /new && mount -t tmpfs -o mode=755 root /new
	cp -a /bin /dev /etc /init /lib* /opt /proc /sys /tmp /new/
	exec switch_root /new /init moved
fi

mount -t proc proc /proc
mount -t sysfs sys /sys
mount -t devtmpfs dev /dev
mount -t cgroup2 cgroup2 /sys/fs/cgroup
echo 'user:x:1234:1234::/home:/bin/sh' >/etc/passwd
mkdir /home /work && chown 1234 /home /work && chmod 777 /work && cd /work || exit
cat >/etc/policy.yaml <<'END'
version: 1
stack:
  - {module: command, with: {allow: ['*'], opaque: allow}}
  - {module: filesystem, with: {write: [.], unknown: allow}}
  - {module: resource, with: {cpu: 3s, wall: 60s, memory: 32MiB, processes: 8}}
END

failures=0

# expect NAME SCRIPT TEXT...: the result of the script, run as $who, holds each text.
expect() {
	local name=$1 result text
	printf '%s\n' "$2" >script
	shift 2
	result=$($who "echo 0 >$home/cgroup.procs; HOME=/home CALLWARD_CGROUP=$delegated \
		/opt/callward/bin/callward run -p /etc/policy.yaml --json -- /bin/sh script" 2>&1)
	for text in "$@"; do
		echo "$result" | tr -d ' ' | grep -qF "$text" && continue
		echo "guest: FAILED: $name: no $text in $result"
		failures=$((failures + 1))
		return
	done
	echo "guest: ok: $name"
}

limits() {
	local hog='dd if=/dev/zero of=/dev/null count=4'
	expect "$1: under the limits" "$hog bs=4M; sleep 0 & wait" '"exit_code":0' '"limit":null' \
		"$2" "$3" '"cpu-cgroup"' '"landlock"' '"broker"'
	expect "$1: memory" 'dd if=/dev/zero bs=100M count=1 | sleep 20' '"limit":"memory"'
	expect "$1: processes" 'for i in 1 2 3 4 5 6 7 8 9 10 11 12; do sleep 5 & done; wait' \
		'"limit":"processes"'
	expect "$1: cpu" 'timeout 30 sh -c "while :; do :; done"' '"limit":"cpu"'
}

echo "guest: Linux $(uname -r)"
groups=/sys/fs/cgroup
mkdir $groups/user $groups/user/main $groups/user/runs
for group in $groups $groups/user $groups/user/runs; do
	echo '+memory +pids' >"$group/cgroup.subtree_control"
done
chown -R 1234 $groups/user

who='sh -c' home=$groups delegated=
limits 'root' '"memory-cgroup"' '"processes-cgroup"'

echo $$ >$groups/user/main/cgroup.procs
who='su user -c' home=$groups/user/main delegated=$groups/user/runs
limits 'a user with a delegated cgroup' '"memory-cgroup"' '"processes-cgroup"'
delegated=
limits 'a user in a cgroup with processes' '"memory-sampled"' '"processes-rlimit"'

sleep 1
left=$(find $groups -name 'callward-*')
[ -z "$left" ] || { echo "guest: FAILED: left behind: $left"; failures=$((failures + 1)); }
[ "$failures" -ne 0 ] || echo 'guest: all passed'
reboot -f
