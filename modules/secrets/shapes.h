/* The built-in shapes of keys and tokens. */
#ifndef CW_SECRETS_SHAPES_H
#define CW_SECRETS_SHAPES_H

#include <stdbool.h>
#include <stddef.h>

/*
 * A shape's regular expression is compiled, and tried, only where a text has its prefix. Most texts
 * have none, and then cost one pass over their bytes.
 */
struct shape {
	const char *name;
	const char *prefix; /* two bytes or more */
	const char *regex;  /* matched from the start of the prefix */
	bool starts_word;   /* the prefix is common inside words, and counts only at their start */
};

#define SHAPES_MAX 64

extern const struct shape shapes[];
extern const size_t shape_count;

#endif
