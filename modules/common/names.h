/* Rules by name. Exact names are looked up, so only the globs of a list cost time. */
#ifndef CW_MODULES_NAMES_H
#define CW_MODULES_NAMES_H

#include <callward/module.h>

struct name {
	struct cw_str pattern;
	const void *rule;
	struct name *next;
};

struct names {
	struct name **buckets;
	size_t mask;
	struct name *globs;
};

/* Walks over the rules that fit one name. */
struct name_search {
	struct cw_str name;
	const struct name *exact;
	const struct name *glob;
};

/* Makes room for about `count` rules. These two return -1 if the arena has failed. */
int names_init(const struct cw_host *cw, struct cw_arena *arena, struct names *names, size_t count);

/* Of exact names, and of globs, the last added is found first. `pattern` is not copied. */
int names_add(const struct cw_host *cw, struct cw_arena *arena, struct names *names,
	      struct cw_str pattern, const void *rule);

struct name_search names_search(const struct names *names, struct cw_str name);

/* The next rule that fits, or NULL. */
const void *names_next(const struct cw_host *cw, struct name_search *search);

#endif
