/* What the parts of the `executor-oci` module share. */
#ifndef CW_OCI_H
#define CW_OCI_H

#include "../executor/executor.h"
#include "order.h"

struct oci {
	struct settings settings; /* first, since the shared code takes the state for one */
	const struct cw_value *options;
	const char *name;    /* `runtime`, as written */
	struct cw_str image; /* "" unless that is an engine */
	enum oci_runtime runtime;
	const struct cw_value *seccomp; /* the policy's profile, or NULL */
};

static inline const struct oci *oci_of(const struct job *job)
{
	return (const struct oci *)job->settings;
}

/* bundle.c: the text of config.json */
struct cw_str bundle_config(const struct job *job);

/* order.c: the path of a program in the system's folders; or NULL, having refused the call. */
const char *system_program(const struct job *job, const char *name, const char *package);

/* image.c: the folder that holds the image's files; or NULL, having refused the call. */
const char *image_unpack(const struct job *job);

#endif
