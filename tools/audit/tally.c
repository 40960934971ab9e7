#include "tally.h"

#include <stdlib.h>

#include "describe.h"

#define SLOTS ((size_t)2 * TALLY_ROWS)

void tally_text_set(struct tally_text *text, struct cw_str from)
{
	text->len = describe_cut(text->bytes, from, TALLY_TEXT_MAX);
}

static uint16_t *find_slot(struct tally *tally, uint64_t hash)
{
	size_t at = hash % SLOTS;

	while (tally->slots[at] && tally->rows[tally->slots[at] - 1].hash != hash)
		at = (at + 1) % SLOTS;
	return &tally->slots[at];
}

static int by_count(const void *a, const void *b)
{
	const struct tally_row *left = a, *right = b;

	if (left->count != right->count)
		return left->count < right->count ? 1 : -1;
	return strcmp(left->name.bytes, right->name.bytes);
}

static void keep_heaviest(struct tally *tally, size_t count)
{
	qsort(tally->rows, tally->row_count, sizeof(*tally->rows), by_count);
	if (count < tally->row_count) {
		tally->slack += tally->rows[count].count;
		tally->row_count = count;
	}
	memset(tally->slots, 0, sizeof(tally->slots));
	for (size_t i = 0; i < tally->row_count; i++)
		*find_slot(tally, tally->rows[i].hash) = i + 1;
}

void tally_sort(struct tally *tally)
{
	keep_heaviest(tally, TALLY_ROWS);
}

/* An agent chooses the names, so the hash has a random key; then 64 bits tell names apart. */
struct tally_row *tally_add(struct tally *tally, struct cw_str name)
{
	struct tally_row *row;
	uint16_t *slot;
	uint64_t hash;

	if (tally->row_count == 0)
		crypto_shorthash_keygen(tally->key);
	crypto_shorthash((unsigned char *)&hash, (const unsigned char *)name.ptr, name.len,
			 tally->key);
	if (tally->row_count == TALLY_ROWS && !*find_slot(tally, hash))
		keep_heaviest(tally, TALLY_ROWS / 2);
	slot = find_slot(tally, hash);
	if (!*slot) {
		*slot = ++tally->row_count;
		tally->rows[*slot - 1] = (struct tally_row){ .hash = hash };
		tally_text_set(&tally->rows[*slot - 1].name, name);
	}
	row = &tally->rows[*slot - 1];
	row->count++;
	return row;
}
