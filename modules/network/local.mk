module_LTLIBRARIES += modules/network/network.la
modules_network_network_la_SOURCES = modules/network/network.c
modules_network_network_la_LDFLAGS = $(MODULE_LDFLAGS)
