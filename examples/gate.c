/*
 * Runs a tool call, given as JSON, if a policy allows it.
 *
 *     cc gate.c -o gate $(pkg-config --cflags --libs callward)
 *     ./gate default '{"tool": "shell", "args": {"command": "echo hello"}}'
 */
#include <stdio.h>
#include <string.h>

#include <callward/callward.h>

static int print_output(void *user, enum cw_stream stream, const char *bytes, size_t len)
{
	(void)user;
	return fwrite(bytes, 1, len, stream == CW_STDERR ? stderr : stdout) == len ? 0 : -1;
}

int main(int argc, char **argv)
{
	struct cw_error err = { "usage: gate POLICY CALL" };
	struct cw_engine *engine = argc == 3 ? cw_engine_open(argv[1], &err) : NULL;
	struct cw_caller *caller = engine ? cw_caller_new(".", &err) : NULL;
	struct cw_verdict *verdict;
	int status;

	if (!caller) {
		fprintf(stderr, "%s\n", err.message);
		cw_engine_close(engine);
		return 2;
	}
	cw_caller_set_output(caller, print_output, NULL);
	verdict = cw_run(engine, caller, argv[2], strlen(argv[2]));
	if (cw_verdict_decision(verdict) != CW_DECISION_ALLOW)
		fprintf(stderr, "refused: %s\n", cw_verdict_message(verdict));
	status = cw_verdict_status(verdict);

	cw_verdict_free(verdict);
	cw_caller_free(caller);
	cw_engine_close(engine);
	return status;
}
