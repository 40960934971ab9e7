#include "draft.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "scratch.h"

struct draft {
	const struct cw_value *policy, *changes;
	const char *root;
	struct cw_value *copies; /* by the real path of each file */
	size_t next_entry;
};

/* A policy may write its keys in any case. */
static struct cw_value *with_plain_keys(const struct cw_value *map)
{
	struct cw_value *copy = cw->new_map(lasting);

	FOR_EACH(member, map) {
		struct cw_str key = cw->value_key(map, member_index);
		char *plain = cw->alloc(lasting, key.len + 1, 1);

		for (size_t i = 0; plain && i < key.len; i++)
			plain[i] = (char)(key.ptr[i] >= 'A' && key.ptr[i] <= 'Z' ? key.ptr[i] | 0x20
										 : key.ptr[i]);
		cw->map_put(lasting, copy, plain ? plain : "", member);
	}
	return copy;
}

/* A lone item stands for a list of one. */
static struct cw_value *as_list(const struct cw_value *value)
{
	struct cw_value *list = cw->new_list(lasting);

	if (cw->value_type(value) == CW_TYPE_LIST) {
		FOR_EACH(item, value)
			cw->list_add(lasting, list, item);
	} else if (value) {
		cw->list_add(lasting, list, value);
	}
	return list;
}

static const char *beside(const char *file, const char *name)
{
	return name[0] == '/' ? name : FORMAT("%.*s%s", (int)(basename(file) - file), file, name);
}

/* The copy stands in another folder, so names of scripts, keys and programs become absolute. */
static const struct cw_value *anchored(const struct cw_value *value, const char *file)
{
	bool is_map = cw->value_type(value) == CW_TYPE_MAP;
	const char *name = cw->value_str(value).ptr;
	struct cw_value *copy;
	struct stat info;

	if (cw->value_count(value) == 0)
		return *name && stat(beside(file, name), &info) == 0 ? new_text(beside(file, name))
								     : value;
	copy = is_map ? cw->new_map(lasting) : cw->new_list(lasting);
	FOR_EACH(part, value) {
		if (is_map)
			cw->map_put(lasting, copy, cw->value_key(value, part_index).ptr,
				    anchored(part, file));
		else
			cw->list_add(lasting, copy, anchored(part, file));
	}
	return copy;
}

static void apply(struct cw_value *with, const struct cw_value *described,
		  const struct cw_value *change)
{
	const char *option = get_text(change, "option");
	const struct cw_value *rule = get(change, "rule");
	struct cw_value *list = cw->new_list(lasting);
	const struct cw_value *old = get(with, option);

	if (says(change, "change", "set")) {
		cw->map_put(lasting, with, option, rule);
		return;
	}
	old = as_list(old);
	/* A removed rule leaves a null, so that the list stays in step with its description. */
	FOR_EACH(item, old) {
		const struct cw_value *read = cw->value_at(get(described, option), item_index);
		bool goes = says(change, "change", "remove") &&
			    strcmp(as_json(read), as_json(rule)) == 0;

		cw->list_add(lasting, list, goes ? cw->new_null(lasting) : item);
	}
	if (says(change, "change", "add"))
		cw->list_add(lasting, list, rule);
	cw->map_put(lasting, with, option, list);
}

static const struct cw_value *without_nulls(const struct cw_value *with)
{
	struct cw_value *copy = copy_map(with);

	FOR_EACH(option, with) {
		struct cw_value *list = cw->new_list(lasting);

		if (cw->value_type(option) != CW_TYPE_LIST)
			continue;
		FOR_EACH(item, option)
			if (cw->value_type(item) != CW_TYPE_NULL)
				cw->list_add(lasting, list, item);
		cw->map_put(lasting, copy, cw->value_key(with, option_index).ptr, list);
	}
	return copy;
}

static struct cw_value *copy_entry(const struct draft *draft, const struct cw_value *written,
				   size_t index, const char *file)
{
	const struct cw_value *described = cw->value_at(get(draft->policy, "stack"), index);
	struct cw_value *entry = with_plain_keys(written);
	const char *module = get_text(entry, "module");
	/* The paths in these modules' rules start at the workspace. */
	bool names_files =
		!cli_among(module, "command filesystem network tool sql flow rate-limit");
	struct cw_value *with = with_plain_keys(get(entry, "with"));

	if (strpbrk(module, "./"))
		put_text(entry, "module", beside(file, module));
	if (names_files)
		with = copy_map(anchored(with, file));
	FOR_EACH(change, draft->changes)
		if (index != SIZE_MAX && (size_t)get_int(change, "entry") == index)
			apply(with, get(described, "with"), change);
	cw->map_put(lasting, entry, "with", without_nulls(with));
	return entry;
}

static void add_new_entries(struct draft *draft, struct cw_value *stack, const char *file)
{
	size_t count = cw->value_count(get(draft->policy, "stack"));

	FOR_EACH(change, draft->changes) {
		size_t index = (size_t)get_int(change, "entry");

		/* Pruning may have left a gap, which a `tool` entry with no rules fills. */
		while (index >= count && draft->next_entry <= index) {
			struct cw_value *entry = cw->new_map(lasting);

			put_text(entry, "module", "tool");
			put_text(entry, "control", "optional");
			FOR_EACH(other, draft->changes)
				if ((size_t)get_int(other, "entry") == draft->next_entry)
					put_text(entry, "module", get_text(other, "module"));
			cw->list_add(lasting, stack,
				     copy_entry(draft, entry, draft->next_entry++, file));
		}
	}
}

static const struct cw_value *copy_tools(const struct cw_value *tools, const char *file)
{
	struct cw_value *copy = copy_map(tools);

	FOR_EACH(tool, tools) {
		struct cw_value *listing = with_plain_keys(tool);

		if (!get(listing, "run"))
			continue;
		cw->map_put(lasting, listing, "run", anchored(get(listing, "run"), file));
		cw->map_put(lasting, copy, cw->value_key(tools, tool_index).ptr, listing);
	}
	return copy;
}

/* As the loader looks: an installed policy for a bare name, else beside the file first. */
static const char *find_include(const char *file, const char *name)
{
	const char *folder = cli_folder(lasting, CW_FOLDER_POLICIES, "", NULL);
	bool bare = name[0] != '/' && !strchr(name, '.');
	const char *installed = FORMAT("%s/%s%s", folder ? folder : "", name, bare ? ".yaml" : "");
	struct stat info;

	if (bare && lstat(installed, &info) == 0)
		return installed;
	return lstat(beside(file, name), &info) == 0 ? beside(file, name) : installed;
}

/* Copies a file after those that it includes, which is the order of the stack. */
static const char *copy_file(struct draft *draft, const char *file, struct cw_error *err)
{
	struct cw_value *keys, *includes = cw->new_list(lasting), *stack = cw->new_list(lasting);
	bool is_top = strcmp(file, policy_file(draft->policy)) == 0;
	const struct cw_value *documents, *names, *entries;
	char real[PATH_MAX];
	const char *copy, *key = realpath(file, real) ? real : file;

	if (get(draft->copies, key))
		return get_text(draft->copies, key);
	/* Counters are kept under the file's name, so the copy has the same. */
	copy = FORMAT("%s/%zu/%s", draft->root, cw->value_count(draft->copies), basename(file));
	put_text(draft->copies, key, copy);
	if (!(documents = read_yaml(file, err)))
		return NULL;
	keys = with_plain_keys(cw->value_at(documents, 0));
	names = as_list(get(keys, "include"));
	FOR_EACH(name, names) {
		const char *included =
			copy_file(draft, find_include(file, cw->value_str(name).ptr), err);

		if (!included)
			return NULL;
		cw->list_add(lasting, includes, new_text(included));
	}
	entries = as_list(get(keys, "stack"));
	FOR_EACH(entry, entries)
		cw->list_add(lasting, stack, copy_entry(draft, entry, draft->next_entry++, file));
	if (is_top)
		add_new_entries(draft, stack, file);
	cw->map_put(lasting, keys, "include", includes);
	cw->map_put(lasting, keys, "stack", stack);
	cw->map_put(lasting, keys, "tools", copy_tools(get(keys, "tools"), file));
	if (get(keys, "store"))
		cw->map_put(lasting, keys, "store",
			    copy_entry(draft, get(keys, "store"), SIZE_MAX, file));
	return scratch_write(draft->root, copy, yaml_in_place(keys), err) < 0 ? NULL : copy;
}

const struct cw_value *draft_check(const struct door *door, const struct cw_value *policy,
				   const struct cw_value *changes, struct cw_str call,
				   struct cw_error *err)
{
	struct draft draft = { policy, changes, cli_scratch_make(lasting, err),
			       cw->new_map(lasting), 0 };
	const char *first = cw->value_str(cw->value_at(get(policy, "files"), 0)).ptr;
	/* That is the file given with --include, or else the policy itself. A file is read once. */
	const char *include = draft.root ? copy_file(&draft, first, err) : NULL;
	const char *copy = include ? copy_file(&draft, policy_file(policy), err) : NULL;
	/* The real store knows the quotas and labels. Where policies must be signed, a trial does.
	 */
	struct cw_engine *engine = copy ? cw_engine_open_with(copy, include, err) : NULL;
	const struct cw_value *seen = NULL;

	if (copy && !engine)
		engine = cw_engine_open_trial(copy, include, draft.root, err);
	if (engine) {
		struct cw_verdict *verdict = cw_check(engine, door->caller, call.ptr, call.len);

		seen = read_verdict(lasting, verdict, CW_DETAIL_VOTES, err);
		cw_verdict_free(verdict);
	}
	cw_engine_close(engine);
	cli_scratch_remove(draft.root);
	return seen;
}
