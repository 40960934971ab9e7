/* The subcommands of `callward audit`. Each returns the exit status. */
#ifndef CW_TOOLS_AUDIT_H
#define CW_TOOLS_AUDIT_H

#include "evidence.h"

int audit_checkpoint(struct evidence *evidence, int argc, char **argv);
int audit_report(struct evidence *evidence, int argc, char **argv);
int audit_show(struct evidence *evidence, int argc, char **argv);
int audit_verify(struct evidence *evidence, int argc, char **argv);

int audit_help(void);

#define AUDIT_LETTERS "p:h"
#define AUDIT_OPTIONS                                                                              \
	{ "policy", required_argument, NULL, 'p' },                                                \
	{                                                                                          \
		"help", no_argument, NULL, 'h'                                                     \
	}

/* The log: the operand that follows the options or, with none, the log of `policy`. */
int audit_find_log(struct cw_arena *arena, int argc, char **argv, const char *policy,
		   const char **path);

#endif
