/* Rules that never decide, because another rule fits all that they do and comes before them. */
#include <search.h>

#include "lint.h"

#define MODULES "command filesystem network tool sql"

/* A rule, filed under a scope and its key. */
struct filed {
	const char *key;
	const struct cw_value *rule;
};

struct shadows {
	struct lint *lint;
	void *tree;
	bool failed;
};

static int compare(const void *a, const void *b)
{
	return strcmp(((const struct filed *)a)->key, ((const struct filed *)b)->key);
}

/* The first rule with a key is kept, so that of two equal ones the second is reported. */
static void file_rule(struct shadows *shadows, const char *scope, const struct cw_value *entry,
		      const struct cw_value *rule)
{
	struct filed *filed = cw->alloc(lasting, 1, sizeof(*filed));

	if (!filed)
		return;
	filed->key =
		FORMAT("%s %s", scope, rule_key(get_text(entry, "module"), get(rule, "value")));
	filed->rule = rule;
	shadows->failed |= !tsearch(filed, &shadows->tree, compare);
}

static const struct cw_value *find_wider(struct shadows *shadows, const char *scope,
					 const struct cw_value *keys, const struct cw_value *rule)
{
	FOR_EACH(key, keys) {
		char text[512];
		struct filed wanted = { text, NULL }, **found;

		if (snprintf(text, sizeof(text), "%s %s", scope, cw->value_str(key).ptr) >=
		    (int)sizeof(text))
			wanted.key = FORMAT("%s %s", scope, cw->value_str(key).ptr);
		found = tfind(&wanted, &shadows->tree, compare);
		if (found && (*found)->rule != rule)
			return (*found)->rule;
	}
	return NULL;
}

/* A list that takes something back, with "!x", surely covers nothing. */
static bool takes_back(const struct cw_value *list)
{
	FOR_EACH(item, list)
		if (cw->value_str(item).ptr[0] == '!')
			return true;
	return false;
}

static bool is_skippable(const struct lint *lint, size_t index)
{
	const char *file = get_text(cw->value_at(lint->stack, index), "file");

	while (index-- > 0 && says(cw->value_at(lint->stack, index), "file", file))
		if (says(cw->value_at(lint->stack, index), "control", "sufficient"))
			return true;
	return false;
}

static void file_list(struct shadows *shadows, const char *scope, const struct cw_value *entry,
		      const char *option)
{
	if (takes_back(get(get(entry, "with"), option)))
		return;
	FOR_EACH(rule, get(entry, "rules"))
		if (says(rule, "option", option))
			file_rule(shadows, scope, entry, rule);
}

static void file_entry(struct shadows *shadows, const struct cw_value *entry, size_t index)
{
	const struct cw_value *with = get(entry, "with");

	FOR_EACH(list, with) {
		const char *option = cw->value_key(with, list_index).ptr;

		file_list(shadows, FORMAT("%zu/%s", index, option), entry, option);
	}
	if (!get(entry, "when") && !says(entry, "control", "monitor") &&
	    !is_skippable(shadows->lint, index))
		file_list(shadows, FORMAT("all/%s", get_text(entry, "module")), entry, "deny");
}

static const char *exception_scope(const struct cw_value *entry)
{
	return FORMAT("sufficient/%s/%s", get_text(entry, "module"), get_text(entry, "file"));
}

/* An entry that objects to nothing allows all that its list fits. Hosts differ in their ports. */
static void file_exceptions(struct shadows *shadows, const struct cw_value *entry)
{
	const struct cw_value *with = get(entry, "with");

	if (says(entry, "control", "sufficient") && !get(entry, "when") && !get(with, "ask") &&
	    !get(with, "deny") && !get(with, "deny_write") &&
	    !cli_among(get_text(entry, "module"), "network sql"))
		file_list(shadows, exception_scope(entry), entry,
			  says(entry, "module", "filesystem") ? "write" : "allow");
}

static bool report_wider(struct shadows *shadows, const struct cw_value *rule, const char *scope,
			 const struct cw_value *keys, const char *code, const char *fault)
{
	const struct cw_value *wider = find_wider(shadows, scope, keys, rule);

	if (wider)
		lint_report(shadows->lint, code, rule,
			    FORMAT("the %s rule %s %s the %s rule %s at %s",
				   get_text(rule, "option"), as_json(get(rule, "value")), fault,
				   get_text(wider, "option"), as_json(get(wider, "value")),
				   place_of(wider)));
	return wider != NULL;
}

static bool check_beaten(struct shadows *shadows, const struct cw_value *entry, size_t index,
			 const struct cw_value *rule, const struct cw_value *keys)
{
	static const char fault[] = "has no effect: all that it fits is decided by";
	const char *module = get_text(entry, "module");

	if (cli_among(get_text(rule, "option"), "deny deny_write functions statements"))
		return false;
	/* Beside an ask rule, a path or a host may still be what grants it to the sandbox. */
	return report_wider(shadows, rule, FORMAT("%zu/deny", index), keys, "dead-rule", fault) ||
	       (!says(entry, "control", "monitor") &&
		report_wider(shadows, rule, FORMAT("all/%s", module), keys, "dead-rule", fault)) ||
	       (!says(rule, "option", "ask") && !cli_among(module, "filesystem network") &&
		report_wider(shadows, rule, FORMAT("%zu/ask", index), keys, "dead-rule", fault));
}

static void check_rule(struct shadows *shadows, const struct cw_value *entry, size_t index,
		       const struct cw_value *rule)
{
	const char *module = get_text(entry, "module"), *option = get_text(rule, "option");
	const struct cw_value *keys = wider_keys(module, get(rule, "value"), true);

	if (get_text(rule, "value")[0] == '!' || check_beaten(shadows, entry, index, rule, keys) ||
	    report_wider(shadows, rule, exception_scope(entry), keys, "skipped-rule",
			 "is skipped, since an earlier sufficient entry has"))
		return;
	if (strcmp(module, "network") == 0 && strcmp(option, "allow") == 0)
		keys = wider_keys(module, get(rule, "value"), false);
	report_wider(shadows, rule, FORMAT("%zu/%s", index, option), keys, "shadowed-rule",
		     "adds nothing to");
}

static void leave_to_arena(void *filed)
{
	(void)filed;
}

int lint_rules(struct lint *lint, struct cw_error *err)
{
	struct shadows shadows = { .lint = lint };

	FOR_EACH(entry, lint->stack)
		if (cli_among(get_text(entry, "module"), MODULES))
			file_entry(&shadows, entry, entry_index);
	FOR_EACH(entry, lint->stack) {
		if (!cli_among(get_text(entry, "module"), MODULES))
			continue;
		FOR_EACH(rule, get(entry, "rules"))
			check_rule(&shadows, entry, entry_index, rule);
		file_exceptions(&shadows, entry);
	}
	tdestroy(shadows.tree, leave_to_arena);
	return shadows.failed ? cw->fail(err, NULL, "out of memory") : 0;
}
