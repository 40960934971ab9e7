/* What each kind of statement does to the tables that it names. */
#include <stdio.h>
#include <strings.h>

#include "walk.h"

#define NAME_BYTES 128

static bool field_is(const json_t *node, const char *field, const char *text)
{
	return is_among(node_text(node, field), WORDS(text));
}

/* A statement that rules on tables cannot judge, which the policy must allow by name. */
static void require_name(struct walk *walk, const char *name)
{
	walk_add(walk, "statement", NULL, "statement", name);
}

static void enter_cte(struct walk *walk, const json_t *cte)
{
	const char *name = node_text(cte, "ctename");

	if (walk->cte_count == CTES_MAX || !name)
		walk->failure = "it has too many common table expressions";
	else
		walk->ctes[walk->cte_count++] = name;
}

/* Each query of a WITH sees the names before its own or, under RECURSIVE, all of them. */
static void enter_with(struct walk *walk, const json_t *node)
{
	const json_t *with = json_object_get(node, "withClause");
	const json_t *ctes = json_object_get(with, "ctes");
	bool recursive = json_is_true(json_object_get(with, "recursive"));

	for (size_t i = 0; recursive && i < json_array_size(ctes); i++)
		enter_cte(walk, json_object_get(json_array_get(ctes, i), "CommonTableExpr"));
	for (size_t i = 0; i < json_array_size(ctes); i++) {
		json_t *cte = json_object_get(json_array_get(ctes, i), "CommonTableExpr");

		walk_fields(walk, cte, "read", NULL);
		if (!recursive)
			enter_cte(walk, cte);
	}
}

/* Whether a FOR UPDATE or FOR SHARE among `locks` takes in the item of FROM known as `name`. */
static bool is_locked(const json_t *locks, const char *name)
{
	for (size_t i = 0; i < json_array_size(locks); i++) {
		const json_t *lock = json_object_get(json_array_get(locks, i), "LockingClause");
		const json_t *only = json_object_get(lock, "lockedRels");

		/* Reading long lists for each table would take quadratic time. */
		if (!only || !name || i > 8 || json_array_size(only) > 64)
			return true;
		for (size_t j = 0; j < json_array_size(only); j++)
			if (field_is(json_object_get(json_array_get(only, j), "RangeVar"),
				     "relname", name))
				return true;
	}
	return false;
}

static void walk_query(struct walk *walk, json_t *node, bool locked);

/* An item of FROM. Locking rows blocks writers, and PostgreSQL asks for UPDATE rights to do it. */
static void walk_source(struct walk *walk, json_t *item, const json_t *locks, bool locked)
{
	void *only = json_object_iter(item);
	const char *type = json_object_iter_key(only);
	json_t *node = json_object_iter_value(only);
	json_t *query = json_object_get(json_object_get(node, "subquery"), "SelectStmt");
	const char *name = node_text(json_object_get(node, "alias"), "aliasname");

	if (is_among(type, WORDS("JoinExpr", "RangeTableSample"))) {
		const char *const *inner = WORDS("larg", "rarg", "relation");

		for (const char *const *field = inner; *field; field++)
			if (json_object_get(node, *field))
				walk_source(walk, json_object_get(node, *field), locks, locked);
		walk_fields(walk, node, "read", inner);
		return;
	}
	locked = locked || is_locked(locks, name ? name : node_text(node, "relname"));
	if (query)
		walk_query(walk, query, locked);
	else
		walk_node(walk, item, locked ? "write" : "read");
}

static void walk_query(struct walk *walk, json_t *node, bool locked)
{
	const json_t *from = json_object_get(node, "fromClause");
	size_t outer = walk->cte_count;

	if (!node)
		return;
	enter_with(walk, node);
	walk_node(walk, json_object_get(node, "intoClause"), "ddl");
	for (size_t i = 0; i < json_array_size(from); i++)
		walk_source(walk, json_array_get(from, i), json_object_get(node, "lockingClause"),
			    locked);
	walk_query(walk, json_object_get(node, "larg"), locked);
	walk_query(walk, json_object_get(node, "rarg"), locked);
	walk_fields(
		walk, node, "read",
		WORDS("withClause", "intoClause", "fromClause", "lockingClause", "larg", "rarg"));
	walk->cte_count = outer;
}

static void walk_select(struct walk *walk, json_t *node)
{
	walk_query(walk, node, false);
}

/* INSERT, UPDATE, DELETE, MERGE and REFRESH. */
static void walk_change(struct walk *walk, json_t *node)
{
	size_t outer = walk->cte_count;

	enter_with(walk, node);
	walk_table(walk, json_object_get(node, "relation"), "write");
	walk_fields(walk, node, "read", WORDS("withClause", "relation"));
	walk->cte_count = outer;
}

static void walk_lock(struct walk *walk, json_t *node)
{
	walk_fields(walk, node, "write", NULL);
}

/* For a statement that defines all the tables it names, or that only wraps another. */
static void walk_definition(struct walk *walk, json_t *node)
{
	walk_fields(walk, node, "ddl", NULL);
}

/* A plain view of one table can be written to, and the write goes to that table. */
static void walk_view(struct walk *walk, json_t *node)
{
	json_t *query = json_object_get(json_object_get(node, "query"), "SelectStmt");
	const json_t *from = json_object_get(query, "fromClause");
	const char *const *read_only = WORDS("withClause", "distinctClause", "groupClause",
					     "havingClause", "limitCount", "limitOffset");

	walk_definition(walk, node);
	for (; *read_only; read_only++)
		if (json_object_get(query, *read_only))
			return;
	if (json_array_size(from) == 1)
		walk_node(walk, json_object_get(json_array_get(from, 0), "RangeVar"), "write");
}

/* "OBJECT_FOREIGN_TABLE" after "DROP" makes "DROP FOREIGN TABLE". */
static void require_verb_on(struct walk *walk, const char *verb, const char *object)
{
	const char *kind = object ? strchr(object, '_') : NULL;
	char name[NAME_BYTES];

	snprintf(name, sizeof(name), "%s%s", verb, kind ? kind : "");
	for (char *at = name; (at = strchr(at, '_'));)
		*at = ' ';
	require_name(walk, name);
}

static bool is_relation(const char *object)
{
	return is_among(object, WORDS("OBJECT_TABLE", "OBJECT_VIEW", "OBJECT_MATVIEW",
				      "OBJECT_INDEX", "OBJECT_SEQUENCE", "OBJECT_FOREIGN_TABLE"));
}

/* CASCADE reaches tables and views that the statement does not name. */
static void note_cascade(struct walk *walk, const json_t *node)
{
	if (field_is(node, "behavior", "DROP_CASCADE"))
		require_name(walk, "CASCADE");
}

static void walk_drop(struct walk *walk, json_t *node)
{
	const json_t *objects = json_object_get(node, "objects");

	note_cascade(walk, node);
	if (!is_relation(node_text(node, "removeType"))) {
		require_verb_on(walk, "DROP", node_text(node, "removeType"));
		return;
	}
	for (size_t i = 0; i < json_array_size(objects); i++) {
		const json_t *parts = json_object_get(
			json_object_get(json_array_get(objects, i), "List"), "items");

		walk_add(walk, "ddl", name_part(parts, 1), "table", name_part(parts, 0));
	}
}

static void walk_truncate(struct walk *walk, json_t *node)
{
	note_cascade(walk, node);
	walk_definition(walk, node);
}

static void walk_alter_table(struct walk *walk, json_t *node)
{
	const json_t *commands = json_object_get(node, "cmds");

	if (!is_relation(node_text(node, "objtype")))
		require_verb_on(walk, "ALTER", node_text(node, "objtype"));
	for (size_t i = 0; i < json_array_size(commands); i++)
		note_cascade(walk, json_object_get(json_array_get(commands, i), "AlterTableCmd"));
	walk_definition(walk, node);
}

/* A new name brings a table under other rules, so the policy must permit that name too. */
static void walk_rename(struct walk *walk, json_t *node)
{
	const json_t *table = json_object_get(node, "relation");
	const char *object = node_text(node, "renameType");

	walk_definition(walk, node);
	if (is_relation(object))
		walk_add(walk, "ddl", node_text(table, "schemaname"), "table",
			 node_text(node, "newname"));
	else if (!is_among(object, WORDS("OBJECT_COLUMN", "OBJECT_TABCONSTRAINT")))
		require_verb_on(walk, "ALTER", object);
}

static void walk_set_schema(struct walk *walk, json_t *node)
{
	walk_definition(walk, node);
	if (is_relation(node_text(node, "objectType")))
		walk_add(walk, "ddl", node_text(node, "newschema"), "table",
			 node_text(json_object_get(node, "relation"), "relname"));
	else
		require_verb_on(walk, "ALTER", node_text(node, "objectType"));
}

static void walk_copy(struct walk *walk, json_t *node)
{
	if (json_is_true(json_object_get(node, "is_program")))
		require_name(walk, "COPY PROGRAM");
	else
		require_name(walk, json_object_get(node, "filename") ? "COPY FILE" : "COPY");
	walk_fields(walk, node, json_is_true(json_object_get(node, "is_from")) ? "write" : "read",
		    NULL);
}

/* Other settings, such as search_path and role, change what later statements mean. */
static void walk_set(struct walk *walk, json_t *node)
{
	const char *setting = node_text(node, "name");
	const char *const *harmless =
		WORDS("application_name", "datestyle", "extra_float_digits", "intervalstyle",
		      "lock_timeout", "statement_timeout", "timezone", "transaction");
	char name[NAME_BYTES];

	for (; setting && *harmless; harmless++)
		if (strcasecmp(setting, *harmless) == 0)
			return;
	snprintf(name, sizeof(name), "SET %s", setting ? setting : "ALL");
	require_name(walk, name);
}

static void walk_transaction(struct walk *walk, json_t *node)
{
	if (json_object_get(node, "gid") || field_is(node, "kind", "TRANS_STMT_PREPARE"))
		require_name(walk, "PREPARE TRANSACTION");
}

/* "CreateFunctionStmt" is "CREATE FUNCTION". */
static void require_type(struct walk *walk, const char *type)
{
	static const char *const irregular[][2] = {
		{ "AlterSeqStmt", "ALTER SEQUENCE" },        { "CheckPointStmt", "CHECKPOINT" },
		{ "CompositeTypeStmt", "CREATE TYPE" },      { "CreateEnumStmt", "CREATE TYPE" },
		{ "CreateTrigStmt", "CREATE TRIGGER" },      { "CreatedbStmt", "CREATE DATABASE" },
		{ "DropdbStmt", "DROP DATABASE" },           { "RuleStmt", "CREATE RULE" },
		{ "ConstraintsSetStmt", "SET CONSTRAINTS" },
	};
	char name[NAME_BYTES];
	size_t len = 0;

	for (size_t i = 0; i < sizeof(irregular) / sizeof(*irregular); i++) {
		if (strcmp(type, irregular[i][0]) == 0) {
			require_name(walk, irregular[i][1]);
			return;
		}
	}
	for (const char *at = type; strcmp(at, "Stmt") != 0 && len + 2 < sizeof(name); at++) {
		if (at > type && *at <= 'Z' && at[-1] >= 'a')
			name[len++] = ' ';
		name[len++] = (char)(*at & ~0x20);
	}
	name[len] = '\0';
	require_name(walk, name);
}

void walk_statement(struct walk *walk, const char *type, json_t *node)
{
	static const struct {
		const char *type;
		void (*walk)(struct walk *walk, json_t *node);
	} known[] = {
		{ "SelectStmt", walk_select },
		{ "InsertStmt", walk_change },
		{ "UpdateStmt", walk_change },
		{ "DeleteStmt", walk_change },
		{ "MergeStmt", walk_change },
		{ "RefreshMatViewStmt", walk_change },
		{ "LockStmt", walk_lock },
		{ "ExplainStmt", walk_definition },
		{ "PrepareStmt", walk_definition },
		{ "DeallocateStmt", walk_definition },
		{ "DeclareCursorStmt", walk_definition },
		{ "FetchStmt", walk_definition },
		{ "ClosePortalStmt", walk_definition },
		{ "VariableShowStmt", walk_definition },
		{ "VariableSetStmt", walk_set },
		{ "TransactionStmt", walk_transaction },
		{ "CreateStmt", walk_definition },
		{ "CreateTableAsStmt", walk_definition },
		{ "CreateSeqStmt", walk_definition },
		{ "IndexStmt", walk_definition },
		{ "ViewStmt", walk_view },
		{ "AlterTableStmt", walk_alter_table },
		{ "AlterObjectSchemaStmt", walk_set_schema },
		{ "RenameStmt", walk_rename },
		{ "DropStmt", walk_drop },
		{ "TruncateStmt", walk_truncate },
		{ "CopyStmt", walk_copy },
	};

	for (size_t i = 0; i < sizeof(known) / sizeof(*known); i++) {
		if (strcmp(type, known[i].type) == 0) {
			known[i].walk(walk, node);
			return;
		}
	}
	require_type(walk, type);
	walk_definition(walk, node);
}
