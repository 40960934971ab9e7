pkglibexec_PROGRAMS += tools/scaffold/callward-new-module
tools_scaffold_callward_new_module_SOURCES = tools/scaffold/new-module.c
tools_scaffold_callward_new_module_CPPFLAGS = $(AM_CPPFLAGS) \
	-DDATA_TO_PKGCONFIG=\"$(call relative,$(pkgdatadir),$(pkgconfigdir))\"
tools_scaffold_callward_new_module_LDFLAGS = $(PROGRAM_LDFLAGS)
tools_scaffold_callward_new_module_LDADD = tools/common/libcli.la core/libcallward.la
dist_man_MANS += tools/scaffold/callward-new-module.1

templatedir = $(pkgdatadir)/module-template
dist_template_DATA = tools/scaffold/template/cases.yaml tools/scaffold/template/module.c \
	tools/scaffold/template/module.mk tools/scaffold/template/policy.yaml
