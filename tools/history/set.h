/* A sorted set of texts, each with a record of its owner's. Zero it to start. */
#ifndef CW_TOOLS_SET_H
#define CW_TOOLS_SET_H

#include "../common/cli.h"

/* The first member of whatever a set holds. */
struct member {
	const char *key;
	struct member *left, *right;
	int level;
};

struct set {
	struct member *root;
	size_t count;
};

void *set_find(const struct set *set, const char *key);

/* The member with a copy of `key`, which is made of `size` zeroed bytes if it is new; or NULL. */
void *set_add(struct cw_arena *arena, struct set *set, const char *key, size_t size);

static inline void set_put(struct cw_arena *arena, struct set *set, const char *key)
{
	set_add(arena, set, key, sizeof(struct member));
}

/* The member after `member`, or the first after NULL; NULL at the end. */
void *set_next(const struct set *set, const void *member);

/* NOLINTBEGIN(bugprone-macro-parentheses): a declaration cannot have them. */
#define SET_EACH(type, name, set)                                                                  \
	for (type *name = set_next(set, NULL); (name); (name) = set_next(set, name))
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
