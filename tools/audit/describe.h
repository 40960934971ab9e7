/* A record in a few words, for people. The texts come from the log and are not yet escaped. */
#ifndef CW_TOOLS_DESCRIBE_H
#define CW_TOOLS_DESCRIBE_H

#include "log.h"

/* The decision if the record is of one, else its event. */
struct cw_str describe_kind(const struct cw_value *record);

/* What was called, or what happened. */
struct cw_str describe_subject(struct cw_arena *arena, const struct cw_value *record);

/*
 * Copies at most `max` bytes of `text`, in whole characters, then "..." if it was longer, then a
 * NUL. Returns the length.
 */
size_t describe_cut(char *room, struct cw_str text, size_t max);

#endif
