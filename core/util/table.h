/* A hash table from strings to pointers, in an arena. Once filled, many threads may read it. */
#ifndef CW_UTIL_TABLE_H
#define CW_UTIL_TABLE_H

#include "core/util/arena.h"

/* Start one as { 0 }. */
struct cw_table {
	struct cw_table_slot *slots;
	size_t count;
	size_t capacity;
};

void *cw_table_get(const struct cw_table *table, struct cw_str key);

/* Adds or replaces. The key is not copied, and `item` is not NULL. A failure spoils the arena. */
void cw_table_put(struct cw_arena *arena, struct cw_table *table, struct cw_str key,
		  const void *item);

#endif
