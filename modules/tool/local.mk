module_LTLIBRARIES += modules/tool/tool.la
modules_tool_tool_la_SOURCES = \
	modules/tool/condition.c \
	modules/tool/condition.h \
	modules/tool/tool.c \
	modules/common/names.c \
	modules/common/names.h \
	modules/common/regex.c \
	modules/common/regex.h
modules_tool_tool_la_CPPFLAGS = $(AM_CPPFLAGS) $(PCRE2_CFLAGS)
modules_tool_tool_la_LDFLAGS = $(MODULE_LDFLAGS)
modules_tool_tool_la_LIBADD = $(PCRE2_LIBS)
dist_man_MANS += modules/tool/callward-tool.7
EXTRA_DIST += modules/tool/scenarios
