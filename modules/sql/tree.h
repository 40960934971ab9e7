#ifndef CW_SQL_TREE_H
#define CW_SQL_TREE_H

#include <jansson.h>

#include <callward/module.h>

/* Reads the JSON in which libpg_query gives a parse tree. The caller drops the reference. */
json_t *tree_read(const struct cw_host *cw, struct cw_arena *arena, const char *text,
		  struct cw_error *err);

#endif
