/* From a parse tree to the `sql` actions of a call. */
#ifndef CW_SQL_WALK_H
#define CW_SQL_WALK_H

#include <jansson.h>

#include <callward/module.h>

/* How many names of common table expressions may be in scope at once. */
#define CTES_MAX 1000

struct walk {
	const struct cw_host *cw;
	struct cw_call *call;
	json_t *seen; /* the actions added so far, as keys */
	const char *failure;
	const char *ctes[CTES_MAX];
	size_t cte_count;
};

/* Adds the actions of a text of SQL, or one that says why it cannot be read. */
void sql_map_text(const struct cw_host *cw, struct cw_call *call, struct cw_str text);

/* Adds the action {access, schema, FIELD: name}, once. `schema` may be NULL. */
void walk_add(struct walk *walk, const char *access, const char *schema, const char *field,
	      const char *name);

/* Adds a table, given as a RangeVar node. It is never a common table expression. */
void walk_table(struct walk *walk, json_t *range, const char *access);

/* Any node or list. The tables that it names, outside of inner statements, get `access`. */
void walk_node(struct walk *walk, json_t *node, const char *access);

/* The fields of a node, but for those in `except`, which ends with NULL. */
void walk_fields(struct walk *walk, json_t *node, const char *access, const char *const *except);

/* statements.c: the fields of a node whose type ends in "Stmt". */
void walk_statement(struct walk *walk, const char *type, json_t *node);

/* functions.c: whether a function reaches beyond the tables that a statement names. */
bool function_is_restricted(const struct cw_host *cw, const char *schema, const char *name);

static inline const char *node_text(const json_t *node, const char *field)
{
	return json_string_value(json_object_get(node, field));
}

/* A part of a dotted name, counted from the last, which is 0; or NULL. */
const char *name_part(const json_t *parts, size_t from_last);

bool is_among(const char *word, const char *const *words);

#define WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

#endif
