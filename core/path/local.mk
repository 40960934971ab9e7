core_libcore_la_SOURCES += \
	core/path/compile.c core/path/glob.c core/path/glob.h \
	core/path/listing.c core/path/listing.h core/path/parts.h \
	core/path/path.h core/path/resolve.c core/path/tree.c core/path/tree.h
