/* Allowed interpreters, whose code undoes a deny list where there is no sandbox. */
#include "lint.h"

/* Each runs code that no rule reads. These are only checked, never run. */
static const char *const interpreters[][3] = {
	{ "python3", "-c", "pass" }, { "python", "-c", "pass" }, { "node", "-e", "0" },
	{ "deno", "eval", "0" },     { "bun", "-e", "0" },       { "perl", "-e", "0" },
	{ "ruby", "-e", "0" },       { "php", "-r", "0;" },      { "lua", "-e", "return" },
	{ "Rscript", "-e", "0" },    { "awk", "BEGIN {}" },      { "gawk", "BEGIN {}" },
	{ "bash", "script" },        { "sh", "script" },         { "dash", "script" },
	{ "zsh", "script" },
};

/* What is known of where the policy's calls run. */
enum setting {
	SETTING_UNSAID,
	SETTING_SANDBOX,
	SETTING_BARE,
};

static bool is_hook_catalogue(const char *file)
{
	return is_installed(file) && strstr(file, "/tools/") &&
	       cli_among(basename(file), "claude-code.yaml codex.yaml cursor.yaml gemini.yaml");
}

/* A decision point and an agent's hook run nothing. Limits and executors serve only runs. */
static enum setting setting_of(const struct lint *lint)
{
	if (says(lint->policy, "paths", "lexical"))
		return SETTING_BARE;
	FOR_EACH(tool, get(lint->policy, "tools"))
		if (is_hook_catalogue(get_text(tool, "file")))
			return SETTING_BARE;
	FOR_EACH(entry, lint->stack)
		if (says(entry, "module", "resource") || list_has(get(entry, "roles"), "executor"))
			return SETTING_SANDBOX;
	return SETTING_UNSAID;
}

/* The first deny rule of one of `modules`; the author's, if there is one. */
static const struct cw_value *first_denial(const struct lint *lint, const char *modules)
{
	const struct cw_value *installed = NULL;

	FOR_EACH(entry, lint->stack) {
		if (!cli_among(get_text(entry, "module"), modules) ||
		    says(entry, "control", "monitor") || get(entry, "when"))
			continue;
		FOR_EACH(rule, get(entry, "rules")) {
			if (!cli_among(get_text(rule, "option"), "deny deny_write"))
				continue;
			if (is_authors(lint->policy, get_text(rule, "file")))
				return rule;
			installed = installed ? installed : rule;
		}
	}
	return installed;
}

/* Whether `program` is `name`, in any folder and of any version. */
static bool is_version_of(const char *program, const char *name)
{
	const char *base = basename(program);

	if (!cw_str_starts(cw_str_of(base), name))
		return false;
	base += strlen(name);
	return base[strspn(base, "0123456789.")] == '\0';
}

static void add_command(struct cw_value *commands, const char *program, size_t interpreter)
{
	struct cw_value *command = cw->new_map(lasting);

	put_text(command, "program", program);
	put_int(command, "interpreter", (int64_t)interpreter);
	cw->list_add(lasting, commands, command);
}

/* Each interpreter by its plain name, then as the allow rules spell it. */
static const struct cw_value *interpreter_commands(const struct lint *lint)
{
	struct cw_value *commands = cw->new_list(lasting);

	for (size_t i = 0; i < CLI_COUNT(interpreters); i++)
		add_command(commands, interpreters[i][0], i);
	FOR_EACH(entry, lint->stack) {
		if (!says(entry, "module", "command"))
			continue;
		FOR_EACH(rule, get(get(entry, "with"), "allow"))
			for (size_t i = 0; i < CLI_COUNT(interpreters); i++)
				if (is_version_of(cw->value_str(rule).ptr, interpreters[i][0]))
					add_command(commands, cw->value_str(rule).ptr, i);
	}
	return commands;
}

/* The vote that allows the command, if the policy as a whole does; or NULL. */
static const struct cw_value *allowing_vote(const struct door *door, const char *const *argv)
{
	const struct cw_value *seen, *allowing = NULL;
	struct cw_verdict *verdict;
	struct cw_error ignored;
	struct cw_str call;

	if (door_call(lasting, NULL, (char *const *)argv, &call, &ignored) < 0)
		return NULL;
	verdict = cw_check(door->engine, door->caller, call.ptr, call.len);
	seen = read_verdict(lasting, verdict, CW_DETAIL_VOTES, &ignored);
	cw_verdict_free(verdict);
	FOR_EACH(vote, get(seen, "votes"))
		if (says(vote, "vote", "allow") && get_int(vote, "action") == 1 &&
		    !says(vote, "control", "monitor"))
			allowing = vote;
	return says(seen, "decision", "allow") ? allowing : NULL;
}

/* If a sandbox may be there, only rules on commands are sure to be undone. */
static void report_interpreters(struct lint *lint, const struct door *door, enum setting setting)
{
	const struct cw_value *denial = first_denial(
		lint, setting == SETTING_BARE ? "command filesystem network" : "command");
	const char *hint = setting == SETTING_BARE
				   ? ""
				   : "; if `callward run` runs the calls, add an executor entry";
	struct cw_value *reported = cw->new_map(lasting);
	const struct cw_value *commands = denial ? interpreter_commands(lint) : NULL;

	FOR_EACH(command, commands) {
		const char *const *words = interpreters[get_int(command, "interpreter")];
		const char *argv[] = { get_text(command, "program"), words[1], words[2], NULL };
		const struct cw_value *vote = allowing_vote(door, argv);
		const char *rule = FORMAT("%s %s", get_text(vote, "rule"), get_text(vote, "value"));
		struct cw_value *at =
			copy_map(cw->value_at(lint->stack, (size_t)get_int(vote, "entry")));

		if (!vote || get(reported, rule))
			continue;
		put_text(reported, rule, "");
		if (get(vote, "line"))
			put_int(at, "line", get_int(vote, "line"));
		/* The fault is the whole policy's, even where an installed file has the rule. */
		if (!is_authors(lint->policy, get_text(at, "file"))) {
			put_text(at, "file", policy_file(lint->policy));
			put_int(at, "line", 1);
		}
		lint_report(
			lint, "open-interpreter", at,
			FORMAT("%s may run any code (allowed at %s), which with no sandbox undoes "
			       "deny rules such as %s at %s%s",
			       argv[0], get_text(vote, "rule"), as_json(get(denial, "value")),
			       place_of(denial), hint));
	}
}

void lint_interpreters(struct lint *lint, const struct door *door, bool no_sandbox)
{
	enum setting setting = no_sandbox ? SETTING_BARE : setting_of(lint);

	if (setting != SETTING_SANDBOX)
		report_interpreters(lint, door, setting);
}
