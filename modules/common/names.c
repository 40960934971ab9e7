#include "names.h"

/* FNV-1a. Only a policy's author fills the table, so nobody gains by making keys collide. */
static size_t hash(struct cw_str name)
{
	uint32_t sum = 2166136261U;

	for (size_t i = 0; i < name.len; i++)
		sum = (sum ^ (unsigned char)name.ptr[i]) * 16777619U;
	return sum;
}

static bool is_glob(struct cw_str pattern)
{
	static const char special[] = { '*', '?', '[', '\\' };

	for (size_t i = 0; i < sizeof(special); i++)
		if (memchr(pattern.ptr, special[i], pattern.len))
			return true;
	return false;
}

int names_init(const struct cw_host *cw, struct cw_arena *arena, struct names *names, size_t count)
{
	size_t size = 1;

	while (size < count)
		size *= 2;
	names->buckets = cw->alloc(arena, size, sizeof(*names->buckets));
	names->mask = size - 1;
	names->globs = NULL;
	return names->buckets ? 0 : -1;
}

int names_add(const struct cw_host *cw, struct cw_arena *arena, struct names *names,
	      struct cw_str pattern, const void *rule)
{
	struct name *name = cw->alloc(arena, 1, sizeof(*name));
	struct name **list =
		is_glob(pattern) ? &names->globs : &names->buckets[hash(pattern) & names->mask];

	if (!name)
		return -1;
	*name = (struct name){ .pattern = pattern, .rule = rule, .next = *list };
	*list = name;
	return 0;
}

struct name_search names_search(const struct names *names, struct cw_str name)
{
	return (struct name_search){ name, names->buckets[hash(name) & names->mask], names->globs };
}

const void *names_next(const struct cw_host *cw, struct name_search *search)
{
	const struct name *name;

	while ((name = search->exact)) {
		search->exact = name->next;
		if (cw_str_equal(name->pattern, search->name))
			return name->rule;
	}
	while ((name = search->glob)) {
		search->glob = name->next;
		if (cw->glob_match(name->pattern, search->name, 0))
			return name->rule;
	}
	return NULL;
}
