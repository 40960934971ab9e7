/*
 * For the benchmarks: decide POLICY CALLS SECONDS. Checks each line of CALLS in turn, from its JSON
 * to the verdict's, for that long. Prints the time to load, the mean time of a decision, and how
 * many of the calls are allowed.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <callward/callward.h>

#define CALLS_MAX 10000

struct calls {
	char *lines[CALLS_MAX];
	size_t count;
};

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void read_calls(const char *path, struct calls *calls)
{
	FILE *file = fopen(path, "re");
	char *line = NULL;
	size_t size = 0;

	if (!file)
		return;
	while (calls->count < CALLS_MAX && getline(&line, &size, file) > 0) {
		calls->lines[calls->count++] = line;
		line = NULL;
	}
	free(line);
	fclose(file);
}

/* Returns how many are allowed, as the verdicts' text has it. */
static size_t check_all(struct cw_engine *engine, const struct cw_caller *caller,
			const struct calls *calls)
{
	static const char allow[] = "{\"decision\":\"allow\"";
	size_t allowed = 0;

	for (size_t i = 0; i < calls->count; i++) {
		struct cw_verdict *verdict =
			cw_check(engine, caller, calls->lines[i], strlen(calls->lines[i]));

		allowed += strncmp(cw_verdict_json(verdict, 0), allow, strlen(allow)) == 0;
		cw_verdict_free(verdict);
	}
	return allowed;
}

static void measure(struct cw_engine *engine, const struct cw_caller *caller,
		    const struct calls *calls, double seconds)
{
	size_t allowed = check_all(engine, caller, calls), made = 0;
	double start = now();

	do {
		check_all(engine, caller, calls);
		made += calls->count;
	} while (now() - start < seconds);
	printf("\"decide\": %g, \"allowed\": %zu}\n", (now() - start) / (double)made, allowed);
}

int main(int argc, char **argv)
{
	static struct calls calls;
	struct cw_error err = { "usage: decide POLICY CALLS SECONDS" };
	double start = now();
	struct cw_engine *engine = argc == 4 ? cw_engine_open(argv[1], &err) : NULL;
	double load = now() - start;
	struct cw_caller *caller = engine ? cw_caller_new(NULL, &err) : NULL;

	if (caller)
		read_calls(argv[2], &calls);
	if (calls.count > 0) {
		printf("{\"load\": %g, ", load);
		measure(engine, caller, &calls, strtod(argv[3], NULL));
	} else {
		fprintf(stderr, "%s\n", caller ? "no calls can be read" : err.message);
	}
	cw_caller_free(caller);
	cw_engine_close(engine);
	return calls.count == 0;
}
