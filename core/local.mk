# The core is built once, for the shared library and for the tests of its insides.
noinst_LTLIBRARIES += core/libcore.la
core_libcore_la_CPPFLAGS = $(CORE_CPPFLAGS)
core_libcore_la_LIBADD = $(YAML_LIBS) $(JANSSON_LIBS) $(SODIUM_LIBS) $(IDN2_LIBS)
core_libcore_la_SOURCES = \
	core/call/action.c core/call/action.h core/call/call.h \
	core/util/arena.c core/util/arena.h core/util/buf.c core/util/buf.h core/util/error.c \
	core/util/error.h core/util/file.c core/util/file.h core/util/table.c core/util/table.h \
	core/util/text.c core/util/text.h core/util/units.c core/util/units.h \
	core/value/json.h core/value/json_read.c core/value/json_write.c core/value/options.c \
	core/value/options.h core/value/value.c core/value/value.h core/value/yaml.c \
	core/value/yaml.h

lib_LTLIBRARIES += core/libcallward.la
core_libcallward_la_SOURCES =
core_libcallward_la_LIBADD = core/libcore.la
core_libcallward_la_LDFLAGS = $(AM_LDFLAGS) -version-info 0:0:0
