module_LTLIBRARIES += modules/resource/resource.la
modules_resource_resource_la_SOURCES = modules/resource/resource.c
modules_resource_resource_la_LDFLAGS = $(MODULE_LDFLAGS)
