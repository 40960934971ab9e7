#!/usr/bin/env bash
# For check.sh: a new user's first minutes with the installation under the prefix $1.
set -euxo pipefail

# status_is STATUS COMMAND...
status_is() {
	local status=0

	"${@:2}" || status=$?
	[ "$status" -eq "$1" ]
}

[ "$(id -u)" -ne 0 ]
[ "$(command -v callward)" = "$1/bin/callward" ]
echo dummy-secret >"$HOME/private"
mkdir work
cd work

# A call runs, a call is refused, the sandbox stops what the call does not show, and all is logged.
callward run -c 'echo hello >greeting'
[ "$(cat greeting)" = hello ]
status_is 126 callward run -c 'cat .env'
printf 'cat %s\n' "$HOME/private" >reader.sh
status_is 1 callward run -- sh reader.sh
callward audit verify
callward audit show --decision deny | grep -F .env

# A package that was only unpacked still says that its headers are in /usr.
if [[ $1 != */usr || $1 = /usr ]]; then
	callward new-module first
	make -C first check
fi
