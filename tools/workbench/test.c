/* callward test: puts cases to a policy, and compares the verdicts with what they expect. */
#include <stdlib.h>

#include "cases.h"
#include "coverage.h"
#include "results.h"
#include "scene.h"

/* Every case starts at 2026-01-01 12:00 UTC, so that it gives the same result on any day. */
#define START_MS INT64_C(1767268800000)
#define WAIT_MAX_MS (INT64_C(100) * 365 * 24 * 3600 * 1000)

struct run {
	struct door door;
	enum results_form form;
	bool help, wants_coverage;
	unsigned min_coverage;

	struct results results;
	struct coverage coverage;
};

/* One case under way. */
struct attempt {
	struct run *run;
	const struct scene *scene;
	const struct door *door;
	bool spends;
	int64_t waited_ms;
	struct cw_value *faults;
};

static const char help_text[] =
	"usage: callward test [OPTION...] FILE...\n\n"
	"Puts the cases in each FILE to a policy. Nothing is run or logged, and no real quota is\n"
	"spent. A FILE is YAML:\n\n"
	"  cases:\n"
	"    - {call: git status, expect: allow}\n"
	"    - {call: cat .env, expect: deny, code: denied-path}\n"
	"    - name: one search a minute\n"
	"      steps:\n"
	"        - {call: {tool: search}, expect: allow}\n"
	"        - {call: {tool: search}, expect: deny}\n"
	"        - {wait: 1m, call: {tool: search}, expect: allow}\n\n"
	"Options:\n" DOOR_HELP "  -v, --verbose         list the cases that pass too\n"
	"      --tap, --junit    print TAP, or JUnit's XML\n"
	"      --coverage        list the rules that decided no vote\n"
	"      --min-coverage N  the same, and fail if less than N percent of them did\n\n"
	"Exit status: 0 all passed, 1 some failed, 2 bad usage, file or policy\n\n"
	"Examples:\n"
	"  callward test -p policy.yaml cases.yaml\n"
	"  callward test -p policy.yaml --min-coverage 100 --junit tests/*.yaml > report.xml\n";

static bool any_reason_has(const struct cw_value *verdict, const char *code, const char *words)
{
	FOR_EACH(reason, get(verdict, "reasons"))
		if (*code ? says(reason, "code", code)
			  : !!strstr(get_text(reason, "message"), words))
			return true;
	return false;
}

/* How the verdict differs from what the step expects, or NULL. */
static const char *find_fault(const struct scene *scene, const struct cw_value *step,
			      const struct cw_value *verdict)
{
	const char *words = scene_fill(scene, get_text(step, "message"), false);

	if (!says(verdict, "decision", get_text(step, "expect")))
		return FORMAT("expected %s, got %s", get_text(step, "expect"),
			      get_text(verdict, "decision"));
	if (get(step, "code") && !any_reason_has(verdict, get_text(step, "code"), ""))
		return FORMAT("no reason has the code %s", get_text(step, "code"));
	if (*words && !any_reason_has(verdict, "", words))
		return FORMAT("no reason says \"%s\"", words);
	return NULL;
}

static void add_fault(struct attempt *attempt, const char *line)
{
	cw->list_add(lasting, attempt->faults, new_text(line));
}

/* Says where the step is, and what the policy gave as its grounds. */
static void report_fault(struct attempt *attempt, const struct cw_value *step, const char *fault,
			 const struct cw_value *verdict)
{
	add_fault(attempt, FORMAT("%s:%u: %s", cw->value_file(step), cw->value_line(step), fault));
	FOR_EACH(reason, get(verdict, "reasons"))
		add_fault(attempt,
			  FORMAT("  %s: %s (%s)", get_text(reason, "code"),
				 get_text(reason, "message"),
				 get_text(reason, get(reason, "rule") ? "rule" : "module")));
	if (!says(verdict, "decision", "allow"))
		return;
	FOR_EACH(vote, get(verdict, "votes"))
		if (says(vote, "vote", "allow") && get(vote, "value"))
			add_fault(attempt,
				  FORMAT("  allowed by %s (%s)", as_json(get(vote, "value")),
					 get_text(vote, "rule")));
}

static int take_step(struct attempt *attempt, const struct cw_value *step, struct cw_error *err)
{
	const struct door *door = attempt->door;
	const struct cw_value *seen;
	struct cw_verdict *verdict;
	struct cw_arena *arena;
	const char *call, *fault;

	if (get_int(step, "wait") > WAIT_MAX_MS - attempt->waited_ms)
		return cw->fail(err, step, "a case may wait for 100 years at most");
	attempt->waited_ms += get_int(step, "wait");
	if (!get(step, "call"))
		return 0;
	call = scene_fill(attempt->scene, as_json(cases_call(step, err)), true);
	cw_caller_set_time(door->caller, START_MS + attempt->waited_ms);
	verdict = (attempt->spends ? cw_authorize : cw_check)(door->engine, door->caller, call,
							      strlen(call));
	arena = cw->arena_new();
	seen = read_verdict(arena, verdict, CW_DETAIL_VOTES, err);
	if (seen && attempt->run->wants_coverage)
		coverage_count(&attempt->run->coverage, seen);
	if (seen && (fault = find_fault(attempt->scene, step, seen)))
		report_fault(attempt, step, fault, seen);
	cw->arena_free(arena);
	cw_verdict_free(verdict);
	return seen ? 0 : -1;
}

/* A sequence spends quota and earns labels, so it gets an engine with state of its own. */
static int take_steps(struct attempt attempt, struct scene *scene, const struct cw_value *steps,
		      struct cw_error *err)
{
	struct door own;
	int rc = scene_trial(scene, &own, err);

	attempt.door = &own;
	attempt.spends = true;
	for (size_t i = 0; rc == 0 && i < cw->value_count(steps); i++)
		rc = take_step(&attempt, cw->value_at(steps, i), err);
	door_close(&own);
	return rc;
}

static const char *name_of(const struct cw_value *suite, const struct cw_value *test)
{
	const struct cw_value *call = get(test, "call");
	const char *name = get_text(test, get(test, "name") ? "name" : "call");

	if (!*name)
		name = call ? as_json(call) : FORMAT("the steps at line %u", cw->value_line(test));
	return get(suite, "name") ? FORMAT("%s: %s", get_text(suite, "name"), name) : name;
}

static int run_cases(struct run *run, struct scene *scene, const struct door *door,
		     const struct cw_value *suite, struct cw_error *err)
{
	const struct cw_value *policy;

	if (run->wants_coverage &&
	    (!(policy = describe_policy(door, err)) ||
	     coverage_use(&run->coverage, policy, scene->inline_in, err) < 0))
		return -1;
	FOR_EACH(test, get(suite, "cases")) {
		struct attempt attempt = {
			.run = run, .scene = scene, .door = door, .faults = cw->new_list(lasting)
		};

		if ((get(test, "steps") ? take_steps(attempt, scene, get(test, "steps"), err)
					: take_step(&attempt, test, err)) < 0)
			return -1;
		results_add(&run->results, cw->value_file(test), cw->value_line(test),
			    name_of(suite, test), attempt.faults);
	}
	return 0;
}

static int run_suite(struct run *run, const struct cw_value *suite, struct cw_error *err)
{
	struct door door = { 0 };
	struct scene scene;
	int rc = scene_open(&scene, suite, &run->door, err);

	if (rc == 0)
		rc = scene_trial(&scene, &door, err);
	if (rc == 0)
		rc = run_cases(run, &scene, &door, suite, err);
	door_close(&door);
	scene_close(&scene);
	return rc;
}

/* Coverage that is asked for is one more case, so that TAP and JUnit show its failure too. */
static void judge_coverage(struct run *run)
{
	struct cw_value *faults = cw->new_list(lasting);
	unsigned percent = coverage_percent(&run->coverage);

	run->results.notes = coverage_lines(&run->coverage);
	if (percent < run->min_coverage)
		cw->list_add(
			lasting, faults,
			new_text(FORMAT("expected %u%%, got %u%%", run->min_coverage, percent)));
	if (run->min_coverage > 0)
		results_add(&run->results, "coverage", 0, "coverage of the rules", faults);
}

static int run_files(struct run *run, char *const *files)
{
	struct cw_value *suites = cw->new_list(lasting);
	struct cw_error err;
	int rc = 0;

	if (!*files)
		return cli_fail("no file of cases (see --help)");
	for (; *files; files++)
		if (cases_read(*files, suites, &err) < 0)
			return cli_fail("%s", err.message);
	run->results.cases = cw->new_list(lasting);
	for (size_t i = 0; rc == 0 && i < cw->value_count(suites); i++) {
		cli_progress("testing", i, cw->value_count(suites));
		rc = run_suite(run, cw->value_at(suites, i), &err);
	}
	cli_progress("testing", 1, 1);
	if (rc < 0)
		return cli_fail("%s", err.message);
	if (run->wants_coverage)
		judge_coverage(run);
	results_print(&run->results, run->form);
	return run->results.failed ? CLI_NO : CLI_OK;
}

static int read_percent(struct run *run, const char *text)
{
	char *end;
	unsigned long percent = strtoul(text, &end, 10);

	if (end == text || (*end && strcmp(end, "%") != 0) || percent > 100)
		return cli_fail("--min-coverage takes a whole number from 0 to 100, not \"%s\"",
				text);
	run->min_coverage = (unsigned)percent;
	run->wants_coverage = true;
	return 0;
}

static int read_options(struct run *run, int argc, char **argv)
{
	enum {
		TAP = DOOR_OWN_OPTIONS,
		JUNIT,
		COVERAGE,
		MIN_COVERAGE
	};
	static const struct option options[] = {
		DOOR_OPTIONS,
		{ "verbose", no_argument, NULL, 'v' },
		{ "tap", no_argument, NULL, TAP },
		{ "junit", no_argument, NULL, JUNIT },
		{ "coverage", no_argument, NULL, COVERAGE },
		{ "min-coverage", required_argument, NULL, MIN_COVERAGE },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	int letter, rc = 0;

	while (rc == 0 && (letter = cli_option(argc, argv, DOOR_LETTERS "vh", options)) != -1) {
		if (letter == 'v')
			run->form = run->form == RESULTS_FAILURES ? RESULTS_ALL : run->form;
		else if (letter == TAP || letter == JUNIT)
			run->form = letter == TAP ? RESULTS_TAP : RESULTS_JUNIT;
		else if (letter == COVERAGE)
			run->wants_coverage = true;
		else if (letter == MIN_COVERAGE)
			rc = read_percent(run, optarg);
		else if (letter == 'h')
			run->help = true;
		else if (!door_option(&run->door, letter))
			rc = CLI_BAD_INPUT;
	}
	return rc;
}

int main(int argc, char **argv)
{
	struct run run = { 0 };
	int status;

	workbench_start();
	status = read_options(&run, argc, argv);
	if (status == 0 && run.help)
		fputs(help_text, stdout);
	else if (status == 0)
		status = run_files(&run, argv + optind);
	coverage_free(&run.coverage);
	return workbench_finish(status);
}
