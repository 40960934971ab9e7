core_libcore_la_SOURCES += \
	core/path/anchors.c core/path/compile.c core/path/glob.c core/path/glob.h \
	core/path/listing.c core/path/listing.h core/path/match.c core/path/parts.h \
	core/path/path.h core/path/resolve.c core/path/search.c core/path/tree.c core/path/tree.h

unit_tests += tests/unit/path
tests_unit_path_SOURCES = tests/unit/path.c
tests_unit_path_CPPFLAGS = $(CORE_CPPFLAGS)
tests_unit_path_LDADD = $(UNIT_LIBS)
