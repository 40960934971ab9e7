/* The installation's descriptions of itself, as values. Each failure is printed here. */
#ifndef CW_TOOLS_INSTALLED_H
#define CW_TOOLS_INSTALLED_H

#include "../common/cli.h"

/* One module, by name or path; or NULL. */
const struct cw_value *installed_module(struct cw_arena *arena, const char *name);

/*
 * A map of every module that a policy can name, by that name. One that does not load is left out,
 * and sets *status.
 */
const struct cw_value *installed_modules(struct cw_arena *arena, int *status);

/* The keys of a policy, as a list of options; or NULL. */
const struct cw_value *installed_policy_keys(struct cw_arena *arena);

static inline const char *text_of(const struct cw_value *map, const char *key)
{
	return cw_host_get()->value_str(cw_host_get()->value_get(map, key)).ptr;
}

static inline bool has_flag(const struct cw_value *option, const char *flag)
{
	return cw_host_get()->value_bool(cw_host_get()->value_get(option, flag));
}

#endif
