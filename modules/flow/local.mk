module_LTLIBRARIES += modules/flow/flow.la
modules_flow_flow_la_SOURCES = \
	modules/flow/flow.c \
	modules/flow/rules.c modules/flow/rules.h \
	modules/flow/selector.c modules/flow/selector.h
modules_flow_flow_la_LDFLAGS = $(MODULE_LDFLAGS)
dist_man_MANS += modules/flow/callward-flow.7
EXTRA_DIST += modules/flow/scenarios
