module_LTLIBRARIES += modules/lua/lua.la
modules_lua_lua_la_SOURCES = \
	modules/lua/heap.c \
	modules/lua/heap.h \
	modules/lua/helpers.c \
	modules/lua/hooks.c \
	modules/lua/library.c \
	modules/lua/library.h \
	modules/lua/lua.c \
	modules/lua/pattern.c \
	modules/lua/pattern.h \
	modules/lua/search.c \
	modules/lua/state.c \
	modules/lua/task.h \
	modules/lua/values.c \
	modules/lua/vm.c \
	modules/lua/vm.h
modules_lua_lua_la_CPPFLAGS = $(AM_CPPFLAGS) $(LUA_CFLAGS)
modules_lua_lua_la_LDFLAGS = $(MODULE_LDFLAGS)
modules_lua_lua_la_LIBADD = $(LUA_LIBS)
dist_man_MANS += modules/lua/callward-lua.7
EXTRA_DIST += modules/lua/scenarios

unit_tests += tests/unit/test_lua_library
tests_unit_test_lua_library_SOURCES = tests/unit/test_lua_library.c modules/lua/heap.c \
	modules/lua/library.c modules/lua/pattern.c modules/lua/search.c modules/lua/vm.c
tests_unit_test_lua_library_CPPFLAGS = $(AM_CPPFLAGS) $(LUA_CFLAGS)
tests_unit_test_lua_library_LDADD = $(LUA_LIBS) $(CMOCKA_LIBS)
