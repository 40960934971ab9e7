/* The functions that a policy must allow by name. */
#include "walk.h"

/* Those of PostgreSQL and its common extensions that get around rules on tables. */
static const char *const restricted[] = {
	/* Files, other sessions and the server itself. */
	"pg_*", "set_config", "setval", "autoprewarm_*", "binary_upgrade_*",
	/* Large objects, which can be read from files and written to them. */
	"lo_close", "lo_creat", "lo_create", "lo_export", "lo_from_bytea", "lo_get", "lo_import",
	"lo_open", "lo_put", "lo_truncate", "lo_truncate64", "lo_unlink", "loread", "lowrite",
	/* A query, or a table's name, in a string. */
	"*_to_xml", "*_to_xmlschema", "*_to_xml_and_xmlschema", "ts_stat", "ts_rewrite",
	"connectby", "crosstab", "crosstab[234]", "xpath_table", "get_raw_page", "bt_page_items",
	"heap_force_kill", "heap_force_freeze",
	/* Other servers. */
	"dblink", "dblink_*", "http", "http_delete", "http_get", "http_head", "http_patch",
	"http_post", "http_put", NULL
};

/* Those among them that only describe something. */
static const char *const harmless[] = { "pg_backend_pid",   "pg_client_encoding",
					"pg_collation_for", "pg_column_size",
					"pg_database_size", "pg_get_*def",
					"pg_get_expr",      "pg_get_serial_sequence",
					"pg_get_userbyid",  "pg_has_role",
					"pg_indexes_size",  "pg_is_in_recovery",
					"pg_*_is_visible",  "pg_relation_size",
					"pg_size_bytes",    "pg_size_pretty",
					"pg_table_size",    "pg_total_relation_size",
					"pg_typeof",        NULL };

static bool fits_any(const struct cw_host *cw, const char *const *globs, const char *name)
{
	for (; *globs; globs++)
		if ((**globs == '*' || **globs == *name) &&
		    cw->glob_match(cw_str_of(*globs), cw_str_of(name), 0))
			return true;
	return false;
}

bool function_is_restricted(const struct cw_host *cw, const char *schema, const char *name)
{
	/* Extensions that send requests or run jobs keep to schemas of their own. */
	if (schema && strcmp(schema, "public") != 0)
		return true;
	return fits_any(cw, restricted, name) && !fits_any(cw, harmless, name);
}
