/* `callward doctor`: finds out what this host can enforce by running calls on it. */
#ifndef CW_TOOLS_DOCTOR_H
#define CW_TOOLS_DOCTOR_H

#include "../common/cli.h"

struct doctor {
	const struct cw_host *cw;
	struct cw_arena *arena;
	const struct cw_value *stack; /* of the policy given, or NULL */
	const char *folder;           /* temporary: holds the policy and the workspace */
};

/* What came of one real run. */
struct trial {
	const char *problem; /* NULL if the program ran and did as expected */
	const struct cw_value *protections;
};

/* main.c */
void put_text(const struct doctor *doctor, struct cw_value *map, const char *key, const char *text);
struct cw_value *add_check(const struct doctor *doctor, struct cw_value *checks, const char *name,
			   const char *about, const char *status);
struct cw_value *add_report(const struct doctor *doctor, struct cw_value *reports,
			    const char *module, bool works, const struct cw_value *checks);
bool lists(const struct cw_host *cw, const struct cw_value *words, const char *word);

/* others.c: adds a report on each optional executor. */
void examine_others(const struct doctor *doctor, struct cw_value *reports);

/* policy.c */
int read_policy(struct doctor *doctor, const char *policy);
/* Adds a report on each executor in `stack`. Returns whether all that were tried work. */
bool examine_policy(const struct doctor *doctor, struct cw_value *reports);

/* Calls for a trial. The second needs no program, and an image may have none that we know. */
#define TRIAL_SHELL(script) "{\"tool\": \"shell\", \"args\": {\"command\": \"" script "\"}}"
#define TRIAL_WRITE "{\"tool\": \"write_file\", \"args\": {\"path\": \"made\", \"content\": \"\"}}"
#define TRIAL_WASM "{\"tool\": \"exec\", \"args\": {\"argv\": [\"./exit.wasm\"]}}"

/* trial.c */
int trial_set_up(struct doctor *doctor);
void trial_clear_up(const struct doctor *doctor);
/* Runs a call that must succeed. `paths` and `executor` are YAML for the stack. */
struct trial trial_run(const struct doctor *doctor, const char *paths, const char *executor,
		       const char *call);

/* advice.c: how to get a protection on this host. */
const char *advise_namespaces(const struct doctor *doctor);
const char *advise_proc(const struct doctor *doctor);
const char *advise_landlock(const struct doctor *doctor);
const char *advise_cgroups(const struct doctor *doctor);

#endif
