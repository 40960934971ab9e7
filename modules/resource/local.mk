module_LTLIBRARIES += modules/resource/resource.la
modules_resource_resource_la_SOURCES = modules/resource/resource.c
modules_resource_resource_la_LDFLAGS = $(MODULE_LDFLAGS)
dist_man_MANS += modules/resource/callward-resource.7
EXTRA_DIST += modules/resource/scenarios
