module_LTLIBRARIES += modules/urls/urls.la
modules_urls_urls_la_SOURCES = modules/urls/urls.c modules/common/mapping.h
modules_urls_urls_la_LDFLAGS = $(MODULE_LDFLAGS)
dist_man_MANS += modules/urls/callward-urls.7
EXTRA_DIST += modules/urls/scenarios
