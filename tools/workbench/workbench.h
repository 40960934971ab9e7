/* What explain, test and lint share: reading verdicts and the description of a policy. */
#ifndef CW_WORKBENCH_H
#define CW_WORKBENCH_H

#include "../common/door.h"

/* The core's functions, and memory that lasts until workbench_finish. */
extern const struct cw_host *cw;
extern struct cw_arena *lasting;

void workbench_start(void);

/* Returns `status`, or fails if memory ran out or output was lost. */
int workbench_finish(int status);

/* Loops with `item` as each item of a list or member of a map, and `item_index` as its place. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `item` is a name to declare. */
#define FOR_EACH(item, list)                                                                       \
	for (size_t item##_index = 0, item##_once = 1;                                             \
	     item##_once && item##_index < cw->value_count(list); item##_index++)                  \
		for (const struct cw_value *item =                                                 \
			     (item##_once = 0, cw->value_at(list, item##_index));                  \
		     !item##_once; (void)item, item##_once = 1)
/* NOLINTEND(bugprone-macro-parentheses) */

#define FORMAT(...) (cw->format(lasting, __VA_ARGS__).ptr)

/* Members of a map. One that is missing gives NULL, "", 0 or false. */
const struct cw_value *get(const struct cw_value *map, const char *key);
const char *get_text(const struct cw_value *map, const char *key);
int64_t get_int(const struct cw_value *map, const char *key);
bool says(const struct cw_value *map, const char *key, const char *text);

bool list_has(const struct cw_value *list, const char *text);
struct cw_value *new_text(const char *text);
void put_text(struct cw_value *map, const char *key, const char *text);
void put_int(struct cw_value *map, const char *key, int64_t number);
struct cw_value *copy_map(const struct cw_value *map);
const char *as_json(const struct cw_value *value);
const char *replace_all(const char *text, const char *old, const char *new);

/* The documents of a YAML file. */
const struct cw_value *read_yaml(const char *path, struct cw_error *err);

/* described.c. What cw_engine_describe says of the door's policy. */
const struct cw_value *describe_policy(const struct door *door, struct cw_error *err);
/* The file that was named as the policy, as against those that it includes. */
const char *policy_file(const struct cw_value *policy);
bool is_installed(const char *file);
/* Whether `file` is the policy's author's to change: the policy itself, or not an installed one. */
bool is_authors(const struct cw_value *policy, const char *file);
/* "policy.yaml:12", for a described entry, rule or tool. */
const char *place_of(const struct cw_value *described);

const struct cw_value *read_verdict(struct cw_arena *arena, struct cw_verdict *verdict,
				    unsigned details, struct cw_error *err);

/* Prints a line, escaped. */
void print_line(enum cli_colour colour, const char *format, ...) CW_PRINTF(2, 3);

#endif
