/*
 * For the scenarios: timed-calls POLICY SCRATCH, then pairs of a time in milliseconds and a call.
 * Authorizes each call at its time in a trial engine, and prints the verdict.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <callward/callward.h>

int main(int argc, char **argv)
{
	struct cw_error err = { "usage: timed-calls POLICY SCRATCH [TIME CALL]..." };
	struct cw_engine *engine =
		argc > 2 ? cw_engine_open_trial(argv[1], NULL, argv[2], &err) : NULL;
	struct cw_caller *caller = engine ? cw_caller_new(NULL, &err) : NULL;
	int status = caller ? 0 : 2;

	if (!caller)
		fprintf(stderr, "%s\n", err.message);
	for (int i = 3; caller && i + 1 < argc; i += 2) {
		struct cw_verdict *verdict;

		cw_caller_set_time(caller, strtoll(argv[i], NULL, 10));
		verdict = cw_authorize(engine, caller, argv[i + 1], strlen(argv[i + 1]));
		puts(cw_verdict_json(verdict, 0));
		cw_verdict_free(verdict);
	}
	cw_caller_free(caller);
	cw_engine_close(engine);
	return status;
}
