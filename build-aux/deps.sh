# shellcheck shell=bash
# The packages that ./dev needs, by their names in Debian and Ubuntu.

declare -A PACKAGES=(
	[build]="gcc libc6-dev make autoconf automake libtool pkg-config libyaml-dev libjansson-dev
		libsodium-dev libidn2-dev libseccomp-dev liblua5.4-dev liblmdb-dev libpcre2-dev
		libcurl4-openssl-dev libhiredis-dev libmicrohttpd-dev libpg-query-dev libcmocka-dev
		python3"
	[test]="python3-pytest python3-pytest-xdist python3-yaml python3-venv python3-pip git curl wget
		openssl minisign redis-server shfmt nodejs npm default-jdk-headless util-linux procps strace
		abigail-tools python3-jsonschema zsh runc runsc crun podman qemu-system-x86 busybox-static
		cpio lz4 xz-utils clang lld wasi-libc libclang-rt-dev-wasm32"
	[bench]="bubblewrap wrk curl"
	[fuzz]="clang lld llvm libclang-rt-dev python3-yaml"
	[stress]="valgrind"
	[package]="dpkg-dev git ccache"
	[lint]="clang-format clang-tidy shellcheck lua-check flake8 mandoc"
)

is_installed() {
	# Node's and Docker's own packages bring these along, and conflict with Debian's.
	case $1 in npm | runc) [ ! -x "/usr/bin/$1" ] || return 0 ;; esac
	[ "$(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null)" = installed ]
}

install_sets() {
	local set package wanted=() missing=() sudo=()
	for set in "$@"; do
		[ -n "${PACKAGES[$set]:-}" ] || { echo "dev: no set \"$set\"" >&2; return 2; }
		for package in ${PACKAGES[$set]}; do wanted+=("$package"); done
	done
	if ! command -v apt-get >/dev/null; then
		echo "dev: this is not Debian or Ubuntu; install your system's packages for:"
		echo "${wanted[*]}" | fold -s -w 96 | sed 's/^/    /'
		return
	fi
	for package in "${wanted[@]}"; do
		is_installed "$package" || missing+=("$package")
	done
	[ ${#missing[@]} -gt 0 ] || return 0
	echo "dev: installing ${missing[*]}"
	[ "$(id -u)" -eq 0 ] || sudo=(sudo)
	"${sudo[@]}" apt-get update -qq
	"${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
		apt-get install -y -qq --no-remove --no-install-recommends "${missing[@]}" >/dev/null
}
