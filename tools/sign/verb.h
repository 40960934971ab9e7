/* What the verbs for keys, signatures and the log share. These return an exit status. */
#ifndef CW_TOOLS_SIGN_VERB_H
#define CW_TOOLS_SIGN_VERB_H

#include <sys/types.h>

#include <callward/module.h>

typedef int verb_fn(struct cw_arena *arena, int argc, char **argv);

/* Runs a verb in an arena of its own, and flushes its output. */
int verb_run(verb_fn *verb, int argc, char **argv);

/* Replaces a file in one step, and never writes through a link. */
int verb_write_file(struct cw_arena *arena, const char *path, struct cw_str text, mode_t mode);

#endif
