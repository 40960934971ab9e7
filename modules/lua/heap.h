/*
 * The memory of a Lua state, which can be put back as it was.
 *
 * Lua keeps all of its state in blocks from its allocator. heap_freeze copies the blocks that
 * exist; heap_restore copies them back and frees all later ones. Whatever a script did in between
 * is gone, even if it was abandoned halfway.
 */
#ifndef CW_LUA_HEAP_H
#define CW_LUA_HEAP_H

#include <stddef.h>

/* It starts zeroed. */
struct heap {
	struct block *blocks; /* those made since the freeze */
	size_t used;          /* bytes in use, frozen ones and overhead included */
	struct extent *frozen;
	size_t frozen_count;
	size_t frozen_used;
	char *image;
};

/* As realloc; a size of 0 frees. */
void *heap_resize(struct heap *heap, void *memory, size_t size);

/* Only once for a heap. */
int heap_freeze(struct heap *heap);
void heap_restore(struct heap *heap);
void heap_release(struct heap *heap);

#endif
