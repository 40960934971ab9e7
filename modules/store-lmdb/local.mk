module_LTLIBRARIES += modules/store-lmdb/store-lmdb.la
modules_store_lmdb_store_lmdb_la_SOURCES = \
	modules/store-lmdb/store-lmdb.c \
	modules/store-lmdb/file.c modules/store-lmdb/file.h \
	modules/store-lmdb/records.c modules/store-lmdb/records.h \
	modules/store-lmdb/window.c modules/store-lmdb/members.c modules/store-lmdb/kinds.h
modules_store_lmdb_store_lmdb_la_CPPFLAGS = $(AM_CPPFLAGS) $(LMDB_CFLAGS)
modules_store_lmdb_store_lmdb_la_LDFLAGS = $(MODULE_LDFLAGS)
modules_store_lmdb_store_lmdb_la_LIBADD = $(LMDB_LIBS)
dist_man_MANS += modules/store-lmdb/callward-store-lmdb.7
