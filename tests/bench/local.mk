test_helpers += tests/bench/decide
tests_bench_decide_LDADD = core/libcallward.la
