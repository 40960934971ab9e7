module_LTLIBRARIES += modules/network/network.la
modules_network_network_la_SOURCES = modules/network/network.c
modules_network_network_la_LDFLAGS = $(MODULE_LDFLAGS)
dist_man_MANS += modules/network/callward-network.7
EXTRA_DIST += modules/network/scenarios
