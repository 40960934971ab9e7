/* Opens a store through its descriptor, with no policy around it, for the tests of stores. */
#ifndef CW_TESTS_STORE_RIG_H
#define CW_TESTS_STORE_RIG_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <callward/module.h>

/* Redis also expires keys by the real clock, so spans are long beside any test. */
#define HOUR ((int64_t)60 * 60 * 1000)
#define START ((int64_t)1800000000000)

#define SPEND(name, how_much, most)                                                                \
	(&(struct cw_op){ .kind = CW_OP_SPEND,                                                     \
			  .key = cw_str_of(name),                                                  \
			  .amount = (how_much),                                                    \
			  .max = (most),                                                           \
			  .span_ms = HOUR })
#define OP(what, name, text, most)                                                                 \
	(&(struct cw_op){ .kind = CW_OP_##what,                                                    \
			  .key = cw_str_of(name),                                                  \
			  .value = cw_str_of(text),                                                \
			  .max = (most),                                                           \
			  .span_ms = HOUR })

/* Each gives what the store's `apply` returns, and leaves the ops in rig.ops. */
#define COMMIT(...) rig_apply(true, (struct cw_op *[]){ __VA_ARGS__, NULL })
#define TRY(...) rig_apply(false, (struct cw_op *[]){ __VA_ARGS__, NULL })

extern struct rig {
	struct cw_host cw;
	const struct cw_module *module;
	const char *options; /* JSON */
	struct cw_arena *arena;
	void *store;
	int64_t now;
	struct cw_op ops[8];
	struct cw_error err;
} rig;

/* From the command line: the module's file, and its options. */
void rig_load(int argc, char **argv);

/* For cmocka: each test starts at START, with an open store that holds nothing. */
int rig_start(void **unused);
int rig_finish(void **unused);
#define TEST(name) static void name(void **unused __attribute__((unused)))
#define RIG_TEST(test) cmocka_unit_test_setup_teardown(test, rig_start, rig_finish)

/* Another opening of the same store, as a second engine would make. */
void *rig_open(void);
int rig_apply(bool commit, struct cw_op *const *ops);

/* Commits one op and asserts nothing, for threads and child processes. */
int rig_commit_on(void *store, struct cw_op *op, int64_t now);

const char *rig_json(const struct cw_value *value);
const struct cw_value *rig_list(const char *prefix);

/* The value of the one key with this prefix, as JSON; "" if there is none. */
const char *rig_value(const char *prefix);

#endif
