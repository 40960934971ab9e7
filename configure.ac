AC_PREREQ([2.69])
AC_INIT([Callward], [1.0.0], [], [callward])

# From its first lines on, configure removes "core" and "conftest*" as its own litter. In a build in
# the source folder, those are our folder and pytest's file.
m4_divert_text([DEFAULTS], [rm() {
	for cw_word; do
		shift
		test "$cw_word" = core || test "$cw_word" = conftest.py || set -- "$][@" "$cw_word"
	done
	command rm "$][@"
}])

AC_CONFIG_SRCDIR([include/callward/callward.h])
AC_CONFIG_AUX_DIR([build-aux/autotools])
AC_CONFIG_MACRO_DIRS([m4])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AM_PROG_AR
LT_INIT([disable-static])

AS_CASE([$host_os], [linux*], [], [AC_MSG_ERROR([Callward runs on Linux only])])

# CW_FLAG(VARIABLE, FLAG): adds FLAG to VARIABLE if the compiler and the linker take it.
AC_DEFUN([CW_FLAG], [
	AC_MSG_CHECKING([whether $CC takes $2])
	cw_saved_cflags=$CFLAGS
	CFLAGS="$CFLAGS -Werror $2"
	AC_LINK_IFELSE([AC_LANG_PROGRAM([@%:@include <string.h>], [])],
		[AC_MSG_RESULT([yes]); $1="$$1 $2"], [AC_MSG_RESULT([no])])
	CFLAGS=$cw_saved_cflags
])

WARNINGS="-Wall -Wextra -Wshadow -Wformat=2 -Wno-format-nonliteral -Wno-format-truncation -Wvla"
WARNINGS="$WARNINGS -Wstrict-prototypes -Wmissing-prototypes -Wwrite-strings -Wundef"
AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [make warnings errors])])
AS_IF([test "$enable_werror" = yes], [WARNINGS="$WARNINGS -Werror"])
AC_SUBST([WARNINGS])

HARDENING="-fstack-protector-strong"
CW_FLAG([HARDENING], [-fstack-clash-protection])
CW_FLAG([HARDENING], [-fcf-protection])
CW_FLAG([HARDENING], [-ftrivial-auto-var-init=zero])

AC_ARG_ENABLE([sanitizers],
	[AS_HELP_STRING([--enable-sanitizers=LIST], [build with -fsanitize=LIST, for testing])])
AS_IF([test -n "$enable_sanitizers" && test "$enable_sanitizers" != no],
	[SANITIZERS="-fsanitize=$enable_sanitizers -fno-sanitize-recover=all -fno-omit-frame-pointer"],
	[CW_FLAG([HARDENING], [-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=3])])
AC_SUBST([HARDENING])
AC_SUBST([SANITIZERS])

PKG_PROG_PKG_CONFIG
PKG_INSTALLDIR
PKG_CHECK_MODULES([YAML], [yaml-0.1])
PKG_CHECK_MODULES([JANSSON], [jansson >= 2.13])
PKG_CHECK_MODULES([SODIUM], [libsodium])
PKG_CHECK_MODULES([IDN2], [libidn2])
PKG_CHECK_MODULES([SECCOMP], [libseccomp >= 2.5])
PKG_CHECK_MODULES([LUA], [lua5.4], [], [PKG_CHECK_MODULES([LUA], [lua >= 5.4])])
PKG_CHECK_MODULES([LMDB], [lmdb])
PKG_CHECK_MODULES([PCRE2], [libpcre2-8])
PKG_CHECK_MODULES([CURL], [libcurl])
PKG_CHECK_MODULES([HIREDIS], [hiredis])
PKG_CHECK_MODULES([MICROHTTPD], [libmicrohttpd])
PKG_CHECK_MODULES([CMOCKA], [cmocka], [], [AC_MSG_WARN([without cmocka, make check cannot run])])
AC_CHECK_LIB([pg_query], [pg_query_parse], [AC_SUBST([PG_QUERY_LIBS], ["-lpg_query -lm"])],
	[AC_MSG_ERROR([libpg_query is missing; "./dev deps" lists what to install])], [-lm])
AC_SEARCH_LIBS([dlopen], [dl])

# Makefile.am sets these. Unless they are declared here, Automake takes each for a slip of the pen.
m4_foreach_w([cw_name], [MODULE_LDFLAGS BIN_LDFLAGS PROGRAM_LDFLAGS],
	[AC_SUBST(cw_name)AM_SUBST_NOTMAKE(cw_name)])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
