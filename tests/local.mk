unit_tests += tests/unit/test_values
tests_unit_test_values_CPPFLAGS = $(CORE_CPPFLAGS)
tests_unit_test_values_LDADD = $(UNIT_LIBS)
