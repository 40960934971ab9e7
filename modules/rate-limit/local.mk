module_LTLIBRARIES += modules/rate-limit/rate-limit.la
modules_rate_limit_rate_limit_la_SOURCES = \
	modules/rate-limit/rate-limit.c modules/rate-limit/rules.c modules/rate-limit/rules.h
modules_rate_limit_rate_limit_la_LDFLAGS = $(MODULE_LDFLAGS)
dist_man_MANS += modules/rate-limit/callward-rate-limit.7
EXTRA_DIST += modules/rate-limit/scenarios

test_helpers += tests/unit/timed-calls
tests_unit_timed_calls_SOURCES = tests/unit/timed_calls.c
tests_unit_timed_calls_LDADD = core/libcallward.la
