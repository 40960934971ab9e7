/* What is written into temporary folders. */
#ifndef CW_WORKBENCH_SCRATCH_H
#define CW_WORKBENCH_SCRATCH_H

#include "workbench.h"

/*
 * These make `path` and the folders above it, and refuse one that exists or that would lead out of
 * `root`. A text that starts with "#!" can be run.
 */
int scratch_write(const char *root, const char *path, const char *text, struct cw_error *err);
int scratch_link(const char *root, const char *path, const char *target, struct cw_error *err);

/* A value as YAML with each part on the line that it was read from, so that messages still fit. */
const char *yaml_in_place(const struct cw_value *value);

#endif
