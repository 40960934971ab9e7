#include "heap.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

struct block {
	struct block *next;
	struct block **link; /* what points at this block; NULL once it is frozen */
	size_t size;
	alignas(max_align_t) char memory[];
};

/* A frozen block's memory. An array of these is faster to walk than the blocks are. */
struct extent {
	char *memory;
	size_t size;
};

static struct block *block_of(void *memory)
{
	return (struct block *)((char *)memory - offsetof(struct block, memory));
}

static void block_free(struct heap *heap, struct block *block)
{
	if (!block->link)
		return;
	*block->link = block->next;
	if (block->next)
		block->next->link = block->link;
	heap->used -= sizeof(*block) + block->size;
	free(block);
}

static struct block *block_new(struct heap *heap, size_t size)
{
	struct block *block = malloc(sizeof(*block) + size);

	if (!block)
		return NULL;
	block->next = heap->blocks;
	block->link = &heap->blocks;
	block->size = size;
	if (block->next)
		block->next->link = &block->next;
	heap->blocks = block;
	heap->used += sizeof(*block) + size;
	return block;
}

void *heap_resize(struct heap *heap, void *memory, size_t size)
{
	struct block *old = memory ? block_of(memory) : NULL, *block = NULL;

	if (size > 0) {
		block = block_new(heap, size);
		if (!block)
			return NULL;
		if (old)
			memcpy(block->memory, memory, old->size < size ? old->size : size);
	}
	if (old)
		block_free(heap, old);
	return block ? block->memory : NULL;
}

int heap_freeze(struct heap *heap)
{
	size_t count = 1, offset = 0;

	for (const struct block *block = heap->blocks; block; block = block->next)
		count++;
	heap->frozen = calloc(count, sizeof(*heap->frozen));
	heap->image = malloc(heap->used + 1);
	if (!heap->frozen || !heap->image)
		return -1;
	for (struct block *block = heap->blocks; block; block = block->next) {
		heap->frozen[heap->frozen_count++] = (struct extent){ block->memory, block->size };
		memcpy(heap->image + offset, block->memory, block->size);
		offset += block->size;
		block->link = NULL;
	}
	heap->blocks = NULL;
	heap->frozen_used = heap->used;
	return 0;
}

static void free_later_blocks(struct heap *heap)
{
	while (heap->blocks) {
		struct block *block = heap->blocks;

		heap->blocks = block->next;
		free(block);
	}
	heap->used = heap->frozen_used;
}

void heap_restore(struct heap *heap)
{
	const char *image = heap->image;

	free_later_blocks(heap);
	for (size_t i = 0; i < heap->frozen_count; i++) {
		memcpy(heap->frozen[i].memory, image, heap->frozen[i].size);
		image += heap->frozen[i].size;
	}
}

void heap_release(struct heap *heap)
{
	free_later_blocks(heap);
	for (size_t i = 0; i < heap->frozen_count; i++)
		free(block_of(heap->frozen[i].memory));
	free(heap->frozen);
	free(heap->image);
}
