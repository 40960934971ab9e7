/* PostgreSQL's parser, made safe to call from any thread of any program. */
#ifndef CW_SQL_PARSER_H
#define CW_SQL_PARSER_H

#include <jansson.h>

#include <callward/module.h>

#define SQL_BYTES_MAX ((size_t)256 * 1024)

/* The parse tree, for json_decref; or NULL. `text` has a NUL after its last byte. */
json_t *sql_parse(const struct cw_host *cw, struct cw_arena *arena, struct cw_str text,
		  struct cw_error *err);

#endif
