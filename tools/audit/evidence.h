/* Verification: the chain, and the keys and checkpoints that it is held against. */
#ifndef CW_TOOLS_EVIDENCE_H
#define CW_TOOLS_EVIDENCE_H

#include "../common/cli.h"
#include "log.h"

struct checkpoint {
	struct log_head head;
	struct log_time time;
	struct cw_str signature; /* empty if it is not signed */
};

/* Zero it, set `arena`, give it its options, read a log, and release it. */
struct evidence {
	struct log_chain chain;
	struct cw_arena *arena;
	struct cw_value *keys; /* a list of public keys, or NULL */

	struct checkpoint *exported; /* by number */
	size_t exported_count;
	size_t exported_passed;
	size_t exported_matched; /* the others are of records that rotation has dropped */

	int64_t signed_count; /* of the checkpoints within the log */
	struct checkpoint newest;
	struct cw_arena *newest_arena;
	int64_t signed_up_to; /* the last record under a signature that was checked */
};

#define EVIDENCE_LETTERS "k:c:"
#define EVIDENCE_OPTIONS                                                                           \
	{ "key", required_argument, NULL, 'k' }, { "checkpoint", required_argument, NULL, 'c' },   \
	{                                                                                          \
		"partial", no_argument, NULL, 'P'                                                  \
	}

/* Takes one of those options. Returns an exit status. */
int evidence_option(struct evidence *evidence, int option);

typedef void evidence_line_fn(void *user, const struct log_line *line);

/*
 * Returns CLI_OK, CLI_NO with chain.fault set, or CLI_BAD_INPUT after saying why the log cannot be
 * read. `each` may be NULL; if not, it gets every line, past a fault too.
 */
int evidence_read_log(struct evidence *evidence, const char *path, evidence_line_fn *each,
		      void *user);

void evidence_release(struct evidence *evidence);

struct cw_str checkpoint_json(struct cw_arena *arena, const struct checkpoint *checkpoint);

#endif
