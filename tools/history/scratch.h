/* A temporary folder for trial engines: their state, and policies that are made on the spot. */
#ifndef CW_TOOLS_SCRATCH_H
#define CW_TOOLS_SCRATCH_H

#include "../common/cli.h"

/* Also catches the signals that would end the program before it has removed the folder. */
const char *scratch_make(struct cw_arena *arena, struct cw_error *err);

bool scratch_is_interrupted(void);

/* A trial engine for a policy's text. */
struct cw_engine *scratch_load(const char *folder, const char *policy, struct cw_error *err);

/* Accepts NULL. If a signal was caught, it then takes its usual course. */
void scratch_remove(const char *folder);

#endif
