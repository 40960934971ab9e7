# The core is built once, for the shared library and for the tests of its insides.
noinst_LTLIBRARIES += core/libcore.la
core_libcore_la_CPPFLAGS = $(CORE_CPPFLAGS)
core_libcore_la_LIBADD = $(YAML_LIBS) $(JANSSON_LIBS) $(SODIUM_LIBS) $(IDN2_LIBS)
core_libcore_la_SOURCES = \
	core/util/arena.c core/util/arena.h

lib_LTLIBRARIES += core/libcallward.la
core_libcallward_la_SOURCES =
core_libcallward_la_LIBADD = core/libcore.la
core_libcallward_la_LDFLAGS = $(AM_LDFLAGS) -version-info 0:0:0
