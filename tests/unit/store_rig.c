#include "store_rig.h"

#include <dlfcn.h>

struct rig rig;

static struct cw_arena *setup_arena(struct cw_setup *setup)
{
	(void)setup;
	return rig.arena;
}

static struct cw_str setup_path(struct cw_setup *setup, struct cw_str given)
{
	(void)setup;
	return given;
}

static void setup_protect(struct cw_setup *setup, struct cw_str path, enum cw_access access)
{
	(void)setup;
	(void)path;
	assert_int_equal(access, CW_ACCESS_NONE);
}

void rig_load(int argc, char **argv)
{
	void *library;

	assert_int_equal(argc, 3);
	library = dlopen(argv[1], RTLD_NOW);
	assert_non_null(library);
	rig.module = dlsym(library, "callward_module");
	assert_non_null(rig.module);
	rig.options = argv[2];
	rig.cw = *cw_host_get();
	rig.cw.setup_arena = setup_arena;
	rig.cw.setup_path = setup_path;
	rig.cw.setup_protect = setup_protect;
}

void *rig_open(void)
{
	const struct cw_value *options =
		rig.cw.json_read(rig.arena, cw_str_of(rig.options), &rig.err);
	void *store = NULL;

	options = rig.cw.options_check(rig.arena, options, rig.module->options, &rig.err);
	if (!options || rig.module->open(&rig.cw, NULL, options, &store, &rig.err) < 0)
		fail_msg("%s", rig.err.message);
	return store;
}

int rig_start(void **unused)
{
	const struct cw_value *rows;

	(void)unused;
	rig.arena = rig.cw.arena_new();
	rig.store = rig_open();
	rig.now = 1;
	rows = rig_list("");
	for (size_t i = 0; i < rig.cw.value_count(rows); i++) {
		const struct cw_value *key = rig.cw.value_get(rig.cw.value_at(rows, i), "key");

		assert_int_equal(COMMIT(OP(FORGET, rig.cw.value_str(key).ptr, "", 0)), 0);
	}
	rig.now = START;
	return 0;
}

int rig_finish(void **unused)
{
	(void)unused;
	rig.module->close(&rig.cw, rig.store);
	rig.cw.arena_free(rig.arena);
	return 0;
}

int rig_apply(bool commit, struct cw_op *const *ops)
{
	size_t count = 0;
	int outcome;

	while (ops[count])
		count++;
	outcome = rig.module->store->apply(&rig.cw, rig.store, rig.arena, ops, count, rig.now,
					   commit, &rig.err);
	for (size_t i = 0; i < count; i++)
		rig.ops[i] = *ops[i];
	return outcome;
}

int rig_commit_on(void *store, struct cw_op *op, int64_t now)
{
	struct cw_arena *arena = rig.cw.arena_new();
	struct cw_error err;
	int outcome = rig.module->store->apply(&rig.cw, store, arena, &op, 1, now, true, &err);

	rig.cw.arena_free(arena);
	return outcome;
}

const char *rig_json(const struct cw_value *value)
{
	return value ? rig.cw.json_write(rig.arena, value).ptr : "";
}

const struct cw_value *rig_list(const char *prefix)
{
	const struct cw_value *rows = rig.module->store->list(&rig.cw, rig.store, rig.arena,
							      cw_str_of(prefix), rig.now, &rig.err);

	if (!rows)
		fail_msg("%s", rig.err.message);
	return rows;
}

const char *rig_value(const char *prefix)
{
	const struct cw_value *rows = rig_list(prefix);

	assert_in_range(rig.cw.value_count(rows), 0, 1);
	return rig_json(rig.cw.value_get(rig.cw.value_at(rows, 0), "value"));
}
