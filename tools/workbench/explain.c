/* callward explain: every vote on a call, its sandbox, and what would allow it. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "advice.h"
#include "show.h"

struct request {
	struct door door;
	bool json, help;
	const char *command, *file;
	char **argv;

	const struct cw_value *policy;
	size_t count;
	int status;
};

static const char help_text[] =
	"usage: callward explain [OPTION...] CALL\n\n"
	"Shows each action of a call with the votes on it, the sandbox that would be built and, "
	"if\n"
	"the call is refused, the smallest change to the policy that allows it. Changes "
	"nothing.\n\n"
	"CALL is -- PROGRAM ARG..., -c COMMAND, a file of calls as JSON, or -.\n\n"
	"Options:\n" DOOR_HELP "      --json            print a line of JSON for each call\n\n"
	"Exit status: 0 allow, 1 deny, 3 ask, 2 bad usage, input or policy\n\n"
	"Examples:\n"
	"  callward explain -c 'curl https://example.com/ > page.html'\n"
	"  callward explain -p policy.yaml --session s1 --json -- git push\n";

static int explain_call(struct request *request, struct cw_str call, struct cw_error *err)
{
	static const int weights[] = { 0, 2, 3, 1 };
	const struct door *door = &request->door;
	struct cw_verdict *verdict = cw_check(door->engine, door->caller, call.ptr, call.len);
	const struct cw_value *seen =
		read_verdict(lasting, verdict, CW_DETAIL_VOTES | CW_DETAIL_GRANT, err);
	struct cw_value *explanation = copy_map(seen);

	if (weights[cw_verdict_status(verdict)] > weights[request->status])
		request->status = cw_verdict_status(verdict);
	cw_verdict_free(verdict);
	if (!seen)
		return -1;
	if (is_one_of(get_text(seen, "decision"), "deny ask"))
		cw->map_put(lasting, explanation, "advice",
			    advise(door, request->policy, call, seen));
	if (request->count++ > 0 && !request->json)
		putchar('\n');
	if (request->json)
		puts(as_json(explanation));
	else
		show_explanation(explanation);
	fflush(stdout);
	return 0;
}

static int explain_file(struct request *request, struct cw_error *err)
{
	bool is_input = strcmp(request->file, "-") == 0;
	int fd = is_input ? STDIN_FILENO : open(request->file, O_RDONLY | O_CLOEXEC);
	struct cw_reader *reader;
	struct cw_str call;
	size_t line;
	int rc;

	if (fd < 0)
		return cw->fail(err, NULL,
				"cannot read calls from %s: %s; for a program, put -- before it",
				request->file, strerror(errno));
	reader = cw_reader_new(fd, err);
	rc = reader ? 0 : -1;
	while (rc == 0 && (rc = cw_reader_next(reader, &call.ptr, &call.len, &line, err)) > 0)
		rc = explain_call(request, call, err);
	cw_reader_free(reader);
	if (!is_input)
		close(fd);
	if (rc == 0 && request->count == 0)
		return cw->fail(err, NULL, "%s holds no call",
				is_input ? "standard input" : request->file);
	return rc;
}

static int explain(struct request *request, struct cw_error *err)
{
	struct cw_str call;

	if (door_open(&request->door, NULL, err) < 0 ||
	    !(request->policy = describe_policy(&request->door, err)))
		return -1;
	if (request->file)
		return explain_file(request, err);
	if (door_call(lasting, request->command, request->argv, &call, err) < 0)
		return -1;
	return explain_call(request, call, err);
}

static int read_options(struct request *request, int argc, char **argv)
{
	static const struct option options[] = {
		DOOR_OPTIONS,
		{ "command", required_argument, NULL, 'c' },
		{ "json", no_argument, NULL, DOOR_OWN_OPTIONS },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	int calls = 0;

	while (optind < argc && !request->argv) {
		int before = optind,
		    letter = cli_option(argc, argv, "+" DOOR_LETTERS "c:h", options);

		calls += letter == -1 || letter == 'c';
		if (letter == -1 && optind > before)
			request->argv = argv + optind;
		else if (letter == -1)
			request->file = argv[optind++];
		else if (letter == 'c')
			request->command = optarg;
		else if (letter == DOOR_OWN_OPTIONS)
			request->json = true;
		else if (letter == 'h')
			request->help = true;
		else if (!door_option(&request->door, letter))
			return CLI_BAD_INPUT;
	}
	if (!request->help && (calls != 1 || (request->argv && !*request->argv)))
		return cli_fail(
			"give one call: -- PROGRAM ARG..., -c COMMAND, a file or - (see --help)");
	return 0;
}

int main(int argc, char **argv)
{
	struct request request = { 0 };
	struct cw_error err;
	int status;

	workbench_start();
	status = read_options(&request, argc, argv);
	if (status == 0 && request.help)
		fputs(help_text, stdout);
	else if (status == 0)
		status = explain(&request, &err) < 0 ? cli_fail("%s", err.message) : request.status;
	door_close(&request.door);
	return workbench_finish(status);
}
