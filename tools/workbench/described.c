/* A loaded policy as the engine describes it, and the files that it came from. */
#include "workbench.h"

static const struct cw_value *describe_engine(struct cw_engine *engine, struct cw_error *err)
{
	return cli_take_json(lasting, cw_engine_describe(engine, err), err);
}

/* With --include the first file is the included one, so the policy is also loaded alone. */
static const struct cw_value *describe_alone(const char *policy, struct cw_error *err)
{
	const char *scratch = cli_scratch_make(lasting, err);
	struct cw_engine *engine =
		scratch ? cw_engine_open_trial(policy, NULL, scratch, err) : NULL;
	const struct cw_value *described = engine ? describe_engine(engine, err) : NULL;

	cw_engine_close(engine);
	cli_scratch_remove(scratch);
	return described;
}

const struct cw_value *describe_policy(const struct door *door, struct cw_error *err)
{
	const struct cw_value *whole = describe_engine(door->engine, err);
	const struct cw_value *alone =
		whole && door->include ? describe_alone(door->policy, err) : whole;
	struct cw_value *policy = copy_map(whole);

	if (!alone)
		return NULL;
	cw->map_put(lasting, policy, "file", cw->value_at(get(alone, "files"), 0));
	return policy;
}

const char *policy_file(const struct cw_value *policy)
{
	return get_text(policy, "file");
}

bool is_installed(const char *file)
{
	static const char *installed;

	if (!installed)
		installed = cli_folder(lasting, CW_FOLDER_POLICIES, "/", NULL);
	/* The built-in tools are listed in no file. */
	return file[0] != '/' || (installed && cw_str_starts(cw_str_of(file), installed));
}

bool is_authors(const struct cw_value *policy, const char *file)
{
	return strcmp(file, policy_file(policy)) == 0 || !is_installed(file);
}

const char *place_of(const struct cw_value *described)
{
	return FORMAT("%s:%d", basename(get_text(described, "file")),
		      (int)get_int(described, "line"));
}
