/* The executors of a policy: each gets one real run with the options that the policy gives it. */
#include <inttypes.h>
#include <stdlib.h>

#include "doctor.h"

/* Any other may be remote, and a run there billed. */
static const struct {
	const char *module, *call;
} local[] = {
	{ "executor", TRIAL_SHELL("echo >made") },
	{ "executor-oci", TRIAL_WRITE },
	{ "executor-vm", TRIAL_SHELL("echo >made") },
	{ "executor-wasi", TRIAL_WASM },
};

static const struct cw_value *take_json(const struct doctor *doctor, char *text,
					struct cw_error *err)
{
	const struct cw_host *cw = doctor->cw;
	const struct cw_value *value =
		text ? cw->json_read(doctor->arena, cw->copy(doctor->arena, cw_str_of(text)), err)
		     : NULL;

	free(text);
	return value;
}

int read_policy(struct doctor *doctor, const char *policy)
{
	struct cw_error err;
	struct cw_engine *engine = cw_engine_open(policy, &err);

	if (engine)
		doctor->stack = doctor->cw->value_get(
			take_json(doctor, cw_engine_describe(engine, &err), &err), "stack");
	cw_engine_close(engine);
	return doctor->stack ? CLI_OK : cli_fail("%s", err.message);
}

static const char *text_of(const struct cw_host *cw, const struct cw_value *map, const char *key)
{
	return cw->value_str(cw->value_get(map, key)).ptr;
}

/* The entry as YAML. A loaded policy has amounts as numbers, which need their units back. */
static const char *write_entry(const struct doctor *doctor, const struct cw_value *entry)
{
	const struct cw_host *cw = doctor->cw;
	const char *module = text_of(cw, entry, "module");
	struct cw_value *with = cw->new_map(doctor->arena);
	struct cw_error ignored;
	const struct cw_value *options = cw->value_get(
		take_json(doctor, cw_module_describe(module, &ignored), &ignored), "options");

	for (size_t i = 0; i < cw->value_count(options); i++) {
		const struct cw_value *option = cw->value_at(options, i);
		const char *name = text_of(cw, option, "name");
		const struct cw_value *value = cw->value_get(cw->value_get(entry, "with"), name);
		const bool is_size = strcmp(text_of(cw, option, "type"), "size") == 0;

		if (value && (is_size || strcmp(text_of(cw, option, "type"), "duration") == 0))
			value = cw->new_str(doctor->arena,
					    cw->format(doctor->arena, "%" PRId64 "%s",
						       cw->value_int(value), is_size ? "B" : "ms"));
		if (value)
			cw->map_put(doctor->arena, with, name, value);
	}
	return cw
		->format(doctor->arena, "module: %s, with: %s", module,
			 cw->json_write(doctor->arena, with).ptr)
		.ptr;
}

static bool examine_entry(const struct doctor *doctor, const struct cw_value *entry,
			  struct cw_value *reports)
{
	const struct cw_host *cw = doctor->cw;
	const char *module = text_of(cw, entry, "module"), *status = "untried";
	const struct cw_str place =
		cw->format(doctor->arena, "%s:%" PRId64, text_of(cw, entry, "file"),
			   cw->value_int(cw->value_get(entry, "line")));
	struct cw_value *checks = cw->new_list(doctor->arena);
	struct trial trial = { .problem = "a run there may be remote, and billed" };

	for (size_t i = 0; i < CLI_COUNT(local); i++) {
		if (strcmp(local[i].module, module) != 0)
			continue;
		trial = trial_run(doctor, "write: [.]", write_entry(doctor, entry), local[i].call);
		status = trial.problem ? "missing" : "ok";
	}
	put_text(doctor, add_check(doctor, checks, "policy", place.ptr, status), "cause",
		 trial.problem);
	add_report(doctor, reports, module, !trial.problem, checks);
	return strcmp(status, "missing") != 0;
}

bool examine_policy(const struct doctor *doctor, struct cw_value *reports)
{
	const struct cw_host *cw = doctor->cw;
	bool is_well = true;

	for (size_t i = 0; i < cw->value_count(doctor->stack); i++) {
		const struct cw_value *entry = cw->value_at(doctor->stack, i);

		if (lists(cw, cw->value_get(entry, "roles"), "executor"))
			is_well &= examine_entry(doctor, entry, reports);
	}
	return is_well;
}
