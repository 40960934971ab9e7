/* callward lint: finds the parts of a policy that cannot work as they seem to. */
#include "lint.h"

struct request {
	struct door door;
	bool json, no_sandbox, help;
};

static const char help_text[] =
	"usage: callward lint [OPTION...] [POLICY]\n\n"
	"Finds dead and shadowed rules, entries that never vote, listed tools that no rule can\n"
	"permit, and allowed interpreters that undo a deny list where there is no sandbox.\n\n"
	"Options:\n"
	"  -p, --policy POLICY   a file, or the name of an installed policy\n"
	"      --include NAME    one more file to include first, such as tools/claude-code\n"
	"      --no-sandbox      calls will run outside the sandbox, whatever the policy has\n"
	"      --agent NAME      the agent for whom interpreters are tried\n"
	"      --json            print each finding as a line of JSON\n\n"
	"Exit status: 0 no findings, 1 findings, 2 bad usage or policy\n\n"
	"Examples:\n"
	"  callward lint -p policy.yaml\n"
	"  callward lint -p policy.yaml --no-sandbox --json\n";

/* Each runs code that no rule reads. These are only checked, never run. */
static const char *const interpreters[][3] = {
	{ "python3", "-c", "pass" }, { "python", "-c", "pass" }, { "node", "-e", "0" },
	{ "deno", "eval", "0" },     { "bun", "-e", "0" },       { "perl", "-e", "0" },
	{ "ruby", "-e", "0" },       { "php", "-r", "0;" },      { "lua", "-e", "return" },
	{ "Rscript", "-e", "0" },    { "awk", "BEGIN {}" },      { "gawk", "BEGIN {}" },
	{ "bash", "script" },        { "sh", "script" },         { "dash", "script" },
	{ "zsh", "script" },
};

void lint_report(struct lint *lint, const char *code, const struct cw_value *at,
		 const char *message)
{
	struct cw_value *finding = cw->new_map(lasting);

	if (!is_authors(lint->policy, get_text(at, "file")))
		return;
	put_text(finding, "code", code);
	put_text(finding, "file", get_text(at, "file"));
	put_int(finding, "line", get_int(at, "line"));
	put_text(finding, "message", message);
	cw->list_add(lasting, lint->findings, finding);
}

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
static void lint_interpreters(struct lint *lint, const struct door *door, enum setting setting)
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

static int print_findings(const struct cw_value *findings, bool json)
{
	FOR_EACH(finding, findings) {
		if (json)
			puts(as_json(finding));
		else
			print_line(CLI_YELLOW, "%s: %s [%s]", place_of(finding),
				   get_text(finding, "message"), get_text(finding, "code"));
	}
	if (!json && cw->value_count(findings) == 0)
		print_line(CLI_GREEN, "no findings");
	return cw->value_count(findings) > 0 ? CLI_NO : CLI_OK;
}

static int lint_policy(struct request *request, const char *scratch, struct cw_error *err)
{
	struct lint lint = { .findings = cw->new_list(lasting) };
	enum setting setting;

	if (door_open(&request->door, scratch, err) < 0 ||
	    !(lint.policy = describe_policy(&request->door, err)))
		return -1;
	lint.stack = get(lint.policy, "stack");
	if (lint_rules(&lint, err) < 0)
		return -1;
	lint_entries(&lint);
	lint_tools(&lint);
	setting = request->no_sandbox ? SETTING_BARE : setting_of(&lint);
	if (setting != SETTING_SANDBOX)
		lint_interpreters(&lint, &request->door, setting);
	return print_findings(lint.findings, request->json);
}

static int read_options(struct request *request, int argc, char **argv)
{
	enum {
		JSON = DOOR_OWN_OPTIONS,
		NO_SANDBOX
	};
	static const struct option options[] = {
		DOOR_OPTIONS,
		{ "json", no_argument, NULL, JSON },
		{ "no-sandbox", no_argument, NULL, NO_SANDBOX },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	int letter;

	while ((letter = cli_option(argc, argv, DOOR_LETTERS "h", options)) != -1) {
		if (letter == JSON)
			request->json = true;
		else if (letter == NO_SANDBOX)
			request->no_sandbox = true;
		else if (letter == 'h')
			request->help = true;
		else if (!door_option(&request->door, letter))
			return CLI_BAD_INPUT;
	}
	if (optind < argc && !request->door.policy)
		request->door.policy = argv[optind++];
	return optind < argc ? cli_fail("give one policy (see --help)") : 0;
}

int main(int argc, char **argv)
{
	/* A policy that selects on agents refuses every call that names none. */
	struct request request = { .door.agent = "agent" };
	const char *scratch = NULL;
	struct cw_error err;
	int status;

	workbench_start();
	status = read_options(&request, argc, argv);
	if (status == 0 && request.help)
		fputs(help_text, stdout);
	else if (status == 0 && (!(scratch = cli_scratch_make(lasting, &err)) ||
				 (status = lint_policy(&request, scratch, &err)) < 0))
		status = cli_fail("%s", err.message);
	door_close(&request.door);
	cli_scratch_remove(scratch);
	return workbench_finish(status);
}
