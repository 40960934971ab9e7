/* Logged text as YAML. A model wrote it, so it reaches a policy only through these. */
#ifndef CW_TOOLS_QUOTE_H
#define CW_TOOLS_QUOTE_H

#include "../common/cli.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGITS "0123456789"

static inline bool is_made_of(const char *text, const char *alphabet)
{
	return *text && !text[strspn(text, alphabet)];
}

/* UTF-8 as one line of printable ASCII that YAML reads as that string, in any context. */
const char *quote_yaml(struct cw_arena *arena, const char *text);

/* A path pattern that fits this path and no other spelling. */
const char *quote_pattern(struct cw_arena *arena, const char *path);

#endif
