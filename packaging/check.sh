#!/usr/bin/env bash
# Installs Callward from a git clone, from that clone's tarball and from that tarball's Debian
# package, removes the sources, and has each installation do its job for an unprivileged user.
#
# As root it really installs the package with dpkg, and purges it again. Otherwise it unpacks it.
# It builds three times; with ccache and an earlier ./dev build, two of those cost little.
set -euo pipefail
cd "$(dirname "$0")/.."
umask 022

export JOBS=${JOBS:-$(nproc)} CCACHE_NOHASHDIR=1
[ ! -d /usr/lib/ccache ] || PATH=/usr/lib/ccache:$PATH
work=$(mktemp -d)
chmod 755 "$work"
package_installed=

clean_up() {
	[ -z "$package_installed" ] || dpkg --purge callward >/dev/null
	chmod -R u+rwX "$work"
	rm -rf "$work"
}
trap clean_up EXIT

fail() {
	echo "check: $*" >&2
	exit 1
}

# step TITLE COMMAND...: shows the command's output only if it fails.
step() {
	echo "check: $1"
	# In the background, since a condition would turn off "set -e" within the command.
	"${@:2}" >"$work/log" 2>&1 &
	wait $! || { cat "$work/log" >&2; fail "failed: $1"; }
}

# The files as they are now, committed or not, become a repository to clone.
from_clone() {
	local git=(git --git-dir="$work/origin.git" --work-tree=. -c user.name=check -c user.email=)

	git init --bare "$work/origin.git"
	"${git[@]}" add --all
	"${git[@]}" commit --no-gpg-sign --message 'Take the working tree'
	git clone "file://$work/origin.git" "$work/source/clone"
	cd "$work/source/clone"
	autoreconf --install
	./configure --prefix="$work/from-clone" CFLAGS=-O0
	make -j"$JOBS"
	make install dist
	tar -xf callward-*.tar.gz -C "$work/source"
}

# The depth of the folder and the flags are those of ./dev build, for ccache's sake.
from_tarball() {
	cd "$work"/source/callward-*
	mkdir -p build/tarball
	cd build/tarball
	../../configure --prefix="$work/from-tarball" --enable-werror
	make -j"$JOBS"
	make install
}

build_package() {
	cd "$work"/source/callward-*
	packaging/build-deb.sh --enable-werror
	mv build/package/callward_*.deb "$work/callward.deb"
}

# try PREFIX: runs first-use.sh in a new home, with nothing but that installation to go by.
try() {
	local home drop=()

	home=$(mktemp -d -p "$work")
	cp packaging/first-use.sh "$home"
	if [ "$(id -u)" -eq 0 ]; then
		chown -R 65534:65534 "$home"
		drop=(setpriv --reuid=65534 --regid=65534 --clear-groups)
	fi
	"${drop[@]}" env -i -C "$home" HOME="$home" PATH="$1/bin:/usr/bin:/bin" bash first-use.sh "$1"
}

if [ "$(id -u)" -eq 0 ] && dpkg-query -s callward >/dev/null 2>&1; then
	fail "the package callward is installed, and this check would remove it"
fi

step "building a clone" from_clone
step "building its tarball" from_tarball
step "building the package" build_package
rm -rf "$work/source" "$work/origin.git"

step "using the clone's installation" try "$work/from-clone"
step "using the tarball's installation" try "$work/from-tarball"
if [ "$(id -u)" -eq 0 ]; then
	package_installed=yes
	step "installing the package" dpkg --install "$work/callward.deb"
	step "using the installed package" try /usr
	step "purging the package" dpkg --purge callward
	package_installed=
	for path in /usr/bin/callward /usr/{share,libexec,lib/*}/callward /etc/apparmor.d/callward; do
		[ ! -e "$path" ] || fail "the package left $path behind"
	done
else
	step "unpacking the package, since only root can install it" \
		dpkg-deb --extract "$work/callward.deb" "$work/from-package"
	step "using the unpacked package" try "$work/from-package/usr"
fi
echo "check: all three installations work"
