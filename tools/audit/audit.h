/* The subcommands of `callward audit`. Each returns the exit status. */
#ifndef CW_TOOLS_AUDIT_H
#define CW_TOOLS_AUDIT_H

#include "evidence.h"

int audit_checkpoint(struct evidence *evidence, int argc, char **argv);
int audit_report(struct evidence *evidence, int argc, char **argv);
int audit_show(struct evidence *evidence, int argc, char **argv);
int audit_verify(struct evidence *evidence, int argc, char **argv);

int audit_help(void);

/* Takes the one operand that may follow the options; NULL if there is none. */
int audit_log_operand(int argc, char **argv, const char **path);

#endif
