/*
 * Counts by name, in fixed memory. When the table is full its lighter half is forgotten, so the
 * heavy names stay, and a count falls short by at most `slack`.
 */
#ifndef CW_TOOLS_TALLY_H
#define CW_TOOLS_TALLY_H

#include <sodium.h>

#include <callward/module.h>

#define TALLY_ROWS 4096
#define TALLY_VALUES 4
#define TALLY_TEXT_MAX 200

/* A text from the log, cut to a size that can be kept. */
struct tally_text {
	size_t len;
	char bytes[TALLY_TEXT_MAX + sizeof("...")];
};

struct tally_row {
	struct tally_text name;
	uint64_t hash; /* of the whole name */
	int64_t count;

	/* The caller's. */
	int64_t values[TALLY_VALUES];
	struct tally_text note;
};

/* Starts zeroed. */
struct tally {
	struct tally_row rows[TALLY_ROWS];
	size_t row_count;
	int64_t slack;
	uint16_t slots[2 * TALLY_ROWS]; /* a row's index plus one, or 0 */
	unsigned char key[crypto_shorthash_KEYBYTES];
};

/* Counts `name` once more. The row is valid until the next is added. */
struct tally_row *tally_add(struct tally *tally, struct cw_str name);

/* Puts the highest counts first. */
void tally_sort(struct tally *tally);

void tally_text_set(struct tally_text *text, struct cw_str from);

static inline struct cw_str tally_text_str(const struct tally_text *text)
{
	return cw_str_span(text->bytes, text->len);
}

#endif
