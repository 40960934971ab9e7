/* callward learn: prints the narrowest readable policy that allows what a log saw being allowed. */
#include "learn.h"

#include <inttypes.h>
#include <stdlib.h>

#include "scratch.h"

#define LINE_WIDTH 100
/* The log keeps this much of a text. */
#define CUT_AT ((size_t)64 * 1024)

static const char usage[] =
	"usage: callward learn [OPTION...] [LOG]\n"
	"\n"
	"Prints the narrowest readable policy that allows what an audit log saw being\n"
	"allowed. Read it before you use it: it trusts whatever the agent did.\n"
	"\n"
	"      --refused   also allow the calls that were denied, or that needed approval\n"
	"  -h, --help      show this text\n"
	"\n"
	"examples:\n"
	"  callward learn > learned.yaml\n"
	"  callward learn --refused audit.jsonl > learned.yaml\n"
	"  callward replay -p learned.yaml audit.jsonl\n";

static const char *const gap_texts[GAP_COUNT] = {
	[GAP_GUARD] = "objections of rate limits, flows or scripts, which you must add yourself",
	[GAP_CONFLICT] = "objections that no rule was found to tell from the allowed calls",
	[GAP_UNWRITABLE] = "actions that were masked or cut, or that no rule can name exactly",
	[GAP_UNMAPPED] = "calls whose actions could not all be traced to their arguments",
	[GAP_PROTECTED] = "refused uses of protected paths, which stay refused",
};

void note_gap(struct learner *l, enum gap gap, int64_t record)
{
	if (l->gaps[gap].count++ == 0 || record < l->gaps[gap].first)
		l->gaps[gap].first = record;
}

int64_t lesson_number(const struct lesson *lesson)
{
	return cw_host_get()->value_int(cw_host_get()->value_get(lesson->record, "seq"));
}

bool is_whole(const struct cw_value *text)
{
	struct cw_str str = cw_host_get()->value_str(text);

	return str.len > 0 && str.len < CUT_AT && strlen(str.ptr) == str.len &&
	       !strstr(str.ptr, "[masked:");
}

static void teach(struct learner *l, const struct lesson *lesson)
{
	const char *kind = text_at(lesson->action, "kind");

	if (strcmp(kind, "tool") == 0)
		tools_learn(l, lesson);
	else if (cli_among(kind, "exec opaque"))
		commands_learn(l, lesson);
	else if (cli_among(kind, "read write delete"))
		paths_learn(l, lesson);
	else if (strcmp(kind, "net") == 0)
		hosts_learn(l, lesson);
	else if (strcmp(kind, "sql") == 0)
		tables_learn(l, lesson);
}

/* Whether a reason is about its action alone, so that a list of rules can say the same. */
static bool is_learnable(const struct cw_value *reason)
{
	return cw_host_get()->value_get(reason, "action") &&
	       cli_among(text_at(reason, "module"), "core command filesystem network sql tool");
}

/* Whether the call was refused for something that no policy can allow. */
static bool is_banned(const struct cw_value *record)
{
	const struct cw_host *cw = cw_host_get();
	const struct cw_value *reasons = cw->value_get(record, "reasons");

	for (size_t i = 0; i < cw->value_count(reasons); i++)
		if (text_is(cw->value_at(reasons, i), "module", "core") &&
		    cli_among(text_at(cw->value_at(reasons, i), "code"),
			      " protected-path cloud-metadata self-approval bad-argument bad-url "
			      "too-large "))
			return true;
	return false;
}

/* Gives `outcome` to the actions that the record's reasons object to. Returns whether any does. */
static bool mark_objections(const struct cw_value *record, enum outcome outcome,
			    enum outcome *outcomes, size_t count)
{
	const struct cw_host *cw = cw_host_get();
	const struct cw_value *reasons = cw->value_get(record, "reasons");
	bool is_marked = false;

	for (size_t i = 0; i < cw->value_count(reasons); i++) {
		const struct cw_value *reason = cw->value_at(reasons, i);
		uint64_t index = (uint64_t)cw->value_int(cw->value_get(reason, "action"));

		if (!history_reason_counts(reason) || !is_learnable(reason) || index >= count ||
		    (outcome == OUTCOME_DENY && text_is(reason, "vote", "ask")))
			continue;
		outcomes[index] = outcome;
		is_marked = true;
	}
	return is_marked;
}

static int on_decision(void *user, const struct record *record, struct cw_error *err)
{
	struct learner *l = user;
	const struct cw_value *actions = l->cw->value_get(record->value, "actions");
	size_t count = l->cw->value_count(actions);
	struct lesson lesson = { .arena = record->arena, .record = record->value };
	enum outcome outcome = history_outcome(record->value), others = OUTCOME_ALLOW;
	enum outcome *outcomes = l->cw->alloc(record->arena, count + 1, sizeof(*outcomes));

	l->decisions++;
	if (!outcomes || count == 0 || is_banned(record->value) ||
	    text_at(record->value, "workspace")[0] != '/' ||
	    (outcome == OUTCOME_NONE && !l->takes_refused))
		return 0;
	if (outcome != OUTCOME_ALLOW && !l->takes_refused) {
		bool is_marked = mark_objections(record->value, outcome, outcomes, count);

		if (!is_marked)
			note_gap(l, GAP_GUARD, lesson_number(&lesson));
		/* A question needs the rest of its call to be allowed, but must not be lost. */
		if (outcome == OUTCOME_DENY || (!is_marked && !history_went_ahead(record->value)))
			others = OUTCOME_NONE;
	}
	if (others == OUTCOME_ALLOW) {
		l->allowed++;
		limits_learn_call(l, record);
	}
	lesson.outcome = others;
	lesson.catalogue = tools_explain(l, &lesson);
	for (; lesson.index < count; lesson.index++) {
		lesson.action = l->cw->value_at(actions, lesson.index);
		lesson.outcome = outcomes[lesson.index] ? outcomes[lesson.index] : others;
		if (lesson.outcome != OUTCOME_NONE)
			teach(l, &lesson);
	}
	return l->cw->arena_failed(l->arena) ? l->cw->fail(err, NULL, "out of memory") : 0;
}

static int on_result(void *user, const struct record *record, struct cw_error *err)
{
	(void)err;
	limits_learn_result(user, cw_host_get()->value_get(record->value, "result"));
	return 0;
}

void print_rules(struct learner *l, const char *name, const struct set *rules)
{
	size_t width = strlen("      : ") + strlen(name);
	const char *before = " [";

	if (rules->count == 0)
		return;
	SET_EACH(struct member, rule, rules)
		width += strlen(quote_yaml(l->arena, rule->key)) + strlen(", ");
	printf("      %s:", name);
	SET_EACH(struct member, rule, rules) {
		printf("%s%s", width > LINE_WIDTH ? "\n        - " : before,
		       quote_yaml(l->arena, rule->key));
		before = ", ";
	}
	puts(width > LINE_WIDTH ? "" : "]");
}

void print_fate(const char *name, unsigned seen, const char *comment)
{
	if (seen & (SEEN(OUTCOME_ALLOW) | SEEN(OUTCOME_ASK)))
		printf("      # %s\n      %s: %s\n", comment, name,
		       seen & SEEN(OUTCOME_ALLOW) ? "allow" : "ask");
}

static void print_gaps(struct learner *l)
{
	for (int i = 0; i < GAP_COUNT; i++) {
		const char *text = FORMAT(l->arena, "%s: %" PRId64 ", from record %" PRId64 " on",
					  gap_texts[i], l->gaps[i].count, l->gaps[i].first);

		if (l->gaps[i].count == 0)
			continue;
		printf("\n# Not learned: %s.\n", text);
		cli_fail("not learned: %s", text);
	}
}

static void print_policy(struct learner *l, bool is_verified)
{
	printf("# Learned from the %" PRId64 " decisions of an audit log%s.\n"
	       "# Read it before you use it: it trusts whatever the agent did.\n",
	       l->decisions, l->takes_refused ? ", refusals included" : "");
	if (!is_verified)
		puts("# WARNING: that log does not verify, so it may have been altered.");
	puts("version: 1");
	if (l->breaks_protections)
		puts("# WARNING: `protections` is not included, since calls used paths that it "
		     "denies.");
	tools_print_includes(l, !l->breaks_protections);
	tools_print_catalogue(l);
	fputs("stack:", stdout);
	tools_print(l);
	commands_print(l);
	paths_print(l);
	hosts_print(l);
	tables_print(l);
	limits_print(l);
	if (is_staged(l))
		puts("\n  - module: executor\n    with: {workspace: staged}");
	puts("\n  - module: audit");
	print_gaps(l);
}

static const char *find_home(struct cw_arena *arena)
{
	const char *given = getenv("HOME");
	char *real = given && *given == '/' ? realpath(given, NULL) : NULL;
	const char *home = FORMAT(arena, "%s", real && strcmp(real, "/") != 0 ? real : "");

	free(real);
	return home;
}

static int learn_log(struct learner *l, const char *path, struct cw_error *err)
{
	struct history history = { .path = path,
				   .label = "learning",
				   .on_decision = on_decision,
				   .on_result = on_result,
				   .user = l };

	l->home = find_home(l->arena);
	l->scratch = scratch_make(l->arena, err);
	if (!l->scratch || tools_open(l, err) < 0 || history_read(&history, err) < 0)
		return -1;
	if (l->allowed == 0)
		return l->cw->fail(err, NULL, "the log holds no %s",
				   l->decisions == 0 || l->takes_refused
					   ? "call to learn from"
					   : "allowed call; --refused learns from the others");
	print_policy(l, history.is_verified);
	return l->cw->arena_failed(l->arena) ? l->cw->fail(err, NULL, "out of memory") : 0;
}

int main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "refused", no_argument, NULL, 'R' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	struct learner learner = { .cw = cw_host_get() };
	struct cw_error err;
	int option, rc;

	while ((option = cli_option(argc, argv, "h", options)) == 'R')
		learner.takes_refused = true;
	if (option == '?')
		return CLI_BAD_INPUT;
	if (option == 'h') {
		fputs(usage, stdout);
		return cli_finish(CLI_OK);
	}
	if (argc - optind > 1)
		return cli_fail("learn reads one log, with the files rotated out of it");
	learner.arena = learner.cw->arena_new();
	rc = learn_log(&learner, argv[optind], &err);
	probes_close(&learner);
	scratch_remove(learner.scratch);
	learner.cw->arena_free(learner.arena);
	return cli_finish(rc < 0 ? cli_fail("%s", err.message) : CLI_OK);
}
