/* What the parts of the `executor-oci` module share. */
#ifndef CW_OCI_H
#define CW_OCI_H

#include "../executor/executor.h"
#include "order.h"

struct oci {
	struct settings settings; /* first, since the shared code takes the state for one */
	const char *engine;       /* "docker" or "podman"; NULL if `runtime` is neither */
	enum oci_runtime runtime;
	bool takes_either; /* of crun and runc, as an engine's entry with no `under` does */
	bool has_proxy;
	const char *program, *rootfs, *image; /* each "" if it was not given */
	const struct cw_value *seccomp;       /* the policy's profile, or NULL */
};

/* By enum oci_runtime. */
extern const char *const runtime_names[];

static inline const struct oci *oci_of(const struct job *job)
{
	return (const struct oci *)job->settings;
}

/* bundle.c: the text of config.json */
struct cw_str bundle_config(const struct job *job, enum oci_runtime runtime);

/* order.c: as task_find_program, but NULL means that it has refused the call. */
const char *program_require(const struct job *job, const char *given, const char *name);
/* The runtime that runs this entry's calls on this host. */
enum oci_runtime runtime_choose(const struct job *job);

/*
 * image.c: returns the folder that holds the image's files, and gives the job the image's
 * variables; or NULL, having refused the call.
 */
const char *image_open(struct job *job);

#endif
