/* Finds and loads modules. */
#ifndef CW_LOADER_LOADER_H
#define CW_LOADER_LOADER_H

#include "core/loader/layout.h"

struct cw_trust;

/* Whether a module's name in a policy is the path of its file. */
bool cw_module_is_path(struct cw_str name);

/* The file of the module called `name`: the installed one, else the user's, else the system's. */
int cw_module_find(struct cw_arena *arena, const struct cw_layout *layout, struct cw_str name,
		   struct cw_str *path, struct cw_error *err);

/*
 * Loads a module, for the life of the process. Its descriptor is copied, so that the members which
 * an older module lacks are NULL. `trust` is NULL if it need not be signed.
 */
int cw_module_load(struct cw_arena *arena, const struct cw_layout *layout,
		   const struct cw_trust *trust, struct cw_str path, struct cw_module *module,
		   struct cw_error *err);

/* [{name, type, help, default, flags that are set, choices, fields}] */
struct cw_value *cw_options_value(struct cw_arena *arena, const struct cw_option *options);

/* {name, summary, abi, roles, options} */
struct cw_value *cw_module_value(struct cw_arena *arena, const struct cw_module *module);

#endif
