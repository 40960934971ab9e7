/* check, authorize and run: from the command line's calls to their verdicts and an exit status. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "../common/door.h"
#include "prompt.h"
#include "run.h"
#include "verbs.h"

#define RUN_FAILED 125

struct request {
	enum cw_verb verb;
	struct door door;
	bool json, dry_run, no_prompt, help;
	const char *command, *tool, *cwd;
	char **argv;
	const char *file;

	int status;
	size_t count;
};

static const char help_text[] =
	"usage: callward check|authorize|run [OPTION...] CALL\n\n"
	"check says what the policy decides. authorize also spends quota and writes the log.\n"
	"run also runs the call, in the sandbox.\n\n"
	"CALL is one of:\n"
	"  -- PROGRAM ARG...     the tool exec\n"
	"  -c COMMAND            the tool shell\n"
	"  FILE, or -            calls as JSON: one, an array, or one a line\n\n"
	"Options:\n" DOOR_HELP "      --json            print each verdict as a line of JSON; run "
	"captures the output in it\n"
	"      --dry-run         run only: list the changes to the workspace, and apply none\n"
	"      --no-prompt       never ask at the terminal; leave an approval id instead\n"
	"      --tool NAME       with -c or --: the call's tool, in place of shell or exec\n"
	"      --cwd DIR         with -c or --: the call's folder (default: the workspace)\n\n"
	"Exit status:\n"
	"  check, authorize      0 allow, 1 deny, 3 ask, 2 bad usage, input or policy\n"
	"  run                   the program's own; 124 a limit ended it, 125 Callward failed,\n"
	"                        126 refused, 127 not found\n\n"
	"Examples:\n"
	"  callward check -c 'git push --force'\n"
	"  callward authorize --agent coder --session s1 call.json\n"
	"  callward run -p read-only -- python3 report.py\n"
	"  echo '{\"tool\": \"read_file\", \"args\": {\"path\": \".env\"}}' | callward check "
	"--json -\n";

static int read_operands(struct request *request, int argc, char **argv, bool after_dashes)
{
	int given = argc - optind;

	if (request->command && given > 0)
		return cli_fail("-c takes the whole command as one word; quote it");
	if (request->command)
		return 0;
	if (given == 0)
		return cli_fail(
			"no call: give -- PROGRAM ARG..., -c COMMAND, a file or - (see --help)");
	if (after_dashes)
		request->argv = argv + optind;
	else if (given == 1)
		request->file = argv[optind];
	else
		return cli_fail("give one file of calls; or for a program, put -- first: callward "
				"%s -- %s ...",
				argv[0], argv[optind]);
	return 0;
}

static int read_options(struct request *request, int argc, char **argv)
{
	enum {
		JSON = DOOR_OWN_OPTIONS,
		DRY_RUN,
		NO_PROMPT,
		TOOL,
		CWD
	};
	static const struct option options[] = {
		DOOR_OPTIONS,
		{ "command", required_argument, NULL, 'c' },
		{ "json", no_argument, NULL, JSON },
		{ "dry-run", no_argument, NULL, DRY_RUN },
		{ "no-prompt", no_argument, NULL, NO_PROMPT },
		{ "tool", required_argument, NULL, TOOL },
		{ "cwd", required_argument, NULL, CWD },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	const char *file = NULL;
	int letter, before = optind;

	/* Options may follow a file, but never a program, whose own they are. */
	while ((letter = cli_option(argc, argv, "+" DOOR_LETTERS "c:h", options)) != -1 ||
	       (optind == before && !file && optind + 1 < argc &&
		cw_str_starts(cw_str_of(argv[optind + 1]), "-"))) {
		if (letter == -1)
			file = argv[optind++];
		else if (letter == 'c')
			request->command = optarg;
		else if (letter == JSON)
			request->json = true;
		else if (letter == DRY_RUN)
			request->dry_run = true;
		else if (letter == NO_PROMPT)
			request->no_prompt = true;
		else if (letter == TOOL)
			request->tool = optarg;
		else if (letter == CWD)
			request->cwd = optarg;
		else if (letter == 'h')
			request->help = true;
		else if (!door_option(&request->door, letter))
			return file ? cli_fail("for a program, put -- first: callward %s -- %s ...",
					       argv[0], file)
				    : -1;
		before = optind;
	}
	if (request->help)
		return 0;
	if (request->dry_run && request->verb != CW_VERB_RUN)
		return cli_fail("--dry-run goes with run; check changes nothing anyway");
	if (file && (request->command || optind < argc))
		return cli_fail("give one call; for a program, put -- first: callward %s -- %s ...",
				argv[0], file);
	request->file = file;
	return file ? 0 : read_operands(request, argc, argv, optind > before);
}

/* Of many statuses the first of 2, 1, 3 and 0; for runs, a failure of ours, else the first failure.
 */
static void keep_status(struct request *request, int status)
{
	static const int weights[] = { 0, 2, 3, 1 };

	if (request->verb == CW_VERB_RUN ? request->status == 0 || status == RUN_FAILED
					 : weights[status] > weights[request->status])
		request->status = status;
}

static void print_decision(struct cw_verdict *verdict)
{
	static const struct {
		const char *word;
		enum cli_colour colour;
	} looks[] = { { "error", CLI_RED },
		      { "deny", CLI_RED },
		      { "ask", CLI_YELLOW },
		      { "allow", CLI_GREEN } };
	enum cw_decision decision = cw_verdict_decision(verdict);

	printf("%s%s%s\n", cli_colour(stdout, looks[decision].colour), looks[decision].word,
	       cli_colour(stdout, CLI_PLAIN));
	if (decision != CW_DECISION_ERROR)
		cli_print_lines(stdout, "  ", cw_verdict_message(verdict));
}

/* `line` is where the call stands in the request's file, if it has one. */
static void submit(struct request *request, struct cw_str call, size_t line)
{
	const struct door *door = &request->door;
	struct cw_verdict *verdict;
	bool unread;

	if (request->verb == CW_VERB_RUN)
		verdict = run_call(door, call, !request->json, request->dry_run,
				   !request->file || strcmp(request->file, "-") != 0);
	else if (request->verb == CW_VERB_AUTHORIZE)
		verdict = cw_authorize(door->engine, door->caller, call.ptr, call.len);
	else
		verdict = cw_check(door->engine, door->caller, call.ptr, call.len);

	unread = cw_verdict_decision(verdict) == CW_DECISION_ERROR;
	if (request->json)
		puts(cw_verdict_json(verdict, 0));
	else if (request->verb != CW_VERB_RUN)
		print_decision(verdict);
	else if (!unread)
		run_print_outcome(verdict, request->dry_run);
	/* Whoever feeds us one call at a time waits for this. */
	fflush(stdout);
	if (unread && request->file)
		cli_fail("%s:%zu: %s",
			 strcmp(request->file, "-") ? request->file : "standard input", line,
			 cw_verdict_message(verdict));
	else if (unread)
		cli_fail("%s", cw_verdict_message(verdict));
	keep_status(request, !verdict && request->verb == CW_VERB_RUN ? RUN_FAILED
								      : cw_verdict_status(verdict));
	request->count++;
	cw_verdict_free(verdict);
}

static int submit_file(struct request *request)
{
	bool is_input = strcmp(request->file, "-") == 0;
	const char *name = is_input ? "standard input" : request->file;
	int fd = is_input ? STDIN_FILENO : open(request->file, O_RDONLY | O_CLOEXEC);
	struct cw_reader *reader;
	struct cw_error err;
	struct cw_str call;
	size_t line;
	int rc = -1;

	if (fd < 0)
		return cli_fail("cannot read calls from %s: %s; for a program, put -- before it",
				name, strerror(errno));
	reader = cw_reader_new(fd, &err);
	while (reader && !ferror(stdout) && !run_was_interrupted() &&
	       (rc = cw_reader_next(reader, &call.ptr, &call.len, &line, &err)) > 0)
		submit(request, call, line);
	cw_reader_free(reader);
	if (!is_input)
		close(fd);
	if (rc < 0)
		return cli_fail("%s: %s", name, err.message);
	/* An exit status of 0 would read as an allow. */
	return request->count > 0 ? 0 : cli_fail("%s holds no call", name);
}

/* Puts --tool and --cwd into the call that door_call made. */
static int amend_call(const struct request *request, struct cw_arena *arena, struct cw_str *call,
		      struct cw_error *err)
{
	const struct cw_host *cw = cw_host_get();
	const struct cw_value *made = cw->json_read(arena, *call, err);
	struct cw_value *whole = cw->new_map(arena);
	char folder[PATH_MAX];

	if (request->cwd && !realpath(request->cwd, folder))
		return cw->fail(err, NULL, "--cwd %s: %s", request->cwd, strerror(errno));
	cw->map_put(arena, whole, "tool",
		    request->tool ? cw->new_str(arena, cw_str_of(request->tool))
				  : cw->value_get(made, "tool"));
	cw->map_put(arena, whole, "args", cw->value_get(made, "args"));
	if (request->cwd)
		cw->map_put(arena, whole, "cwd", cw->new_str(arena, cw_str_of(folder)));
	*call = cw->json_write(arena, whole);
	return made ? 0 : -1;
}

static int submit_words(struct request *request)
{
	struct cw_arena *arena = cw_host_get()->arena_new();
	struct cw_error err;
	struct cw_str call;
	int rc = door_call(arena, request->command, request->argv, &call, &err);

	if (rc == 0 && (request->tool || request->cwd))
		rc = amend_call(request, arena, &call, &err);
	if (rc == 0)
		submit(request, call, 0);
	cw_host_get()->arena_free(arena);
	return rc == 0 ? 0 : cli_fail("%s", err.message);
}

static int carry_out(enum cw_verb verb, int argc, char **argv)
{
	struct request request = { .verb = verb };
	struct cw_error err;
	int failed = read_options(&request, argc, argv);

	if (!failed && request.file && (request.tool || request.cwd))
		failed = cli_fail(
			"--tool and --cwd go with -c or --; a file's calls name their own");
	/* A reader that goes away must not keep a run from its last record. */
	signal(SIGPIPE, SIG_IGN);
	if (!failed && request.help)
		fputs(help_text, stdout);
	else if (!failed && (door_open(&request.door, NULL, &err) < 0 ||
			     (verb != CW_VERB_CHECK && !request.no_prompt &&
			      prompt_offer(request.door.caller, &err) < 0)))
		failed = cli_fail("%s", err.message);
	else if (!failed)
		failed = request.file ? submit_file(&request) : submit_words(&request);
	door_close(&request.door);
	if (cli_finish(failed) != 0)
		return verb == CW_VERB_RUN ? RUN_FAILED : CLI_BAD_INPUT;
	return request.status;
}

int verb_check(int argc, char **argv)
{
	return carry_out(CW_VERB_CHECK, argc, argv);
}

int verb_authorize(int argc, char **argv)
{
	return carry_out(CW_VERB_AUTHORIZE, argc, argv);
}

int verb_run(int argc, char **argv)
{
	return carry_out(CW_VERB_RUN, argc, argv);
}
