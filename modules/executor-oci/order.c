/* In place of the `executor` module's host.c: finds the runtime, and tells the launcher of it. */
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../executor/pins.h"
#include "oci.h"

const char *program_require(const struct job *job, const char *given, const char *name)
{
	const char *path = task_find_program(job, given, name);

	if (!path)
		job_refuse(job, "no-runtime", "%s is not %s %s: install the package %s", name,
			   *given ? "at" : "in", *given ? given : CW_SYSTEM_PATH, name);
	return path;
}

/* The two isolate alike. Podman comes with crun, which is the quicker, and Docker with runc. */
enum oci_runtime runtime_choose(const struct job *job)
{
	const struct oci *oci = oci_of(job);

	return oci->takes_either && task_find_program(job, "", "crun") ? OCI_CRUN : oci->runtime;
}

static int send_order(const struct job *job, const struct oci_order *order)
{
	const struct cw_str config = bundle_config(job, order->runtime);
	struct cw_wire_message message = { .kind = CW_WIRE_PLAN };
	struct cw_wire_fds fds = { { memfd_create("callward-order", MFD_CLOEXEC) }, 1 };
	const size_t head = offsetof(struct oci_order, config);
	int result = 0;

	if (write(fds.items[0], order, head) != (ssize_t)head ||
	    write(fds.items[0], config.ptr, config.len + 1) != (ssize_t)config.len + 1 ||
	    cw_wire_send(job->launcher.socket, &message, &fds) < 0)
		result = job_refuse(job, "sandbox-failed", "cannot send the bundle: %m");
	cw_wire_close(&fds);
	return result;
}

/* All of it is shown under other names, where no rule on paths applies. */
static int check_rootfs(const struct job *job, const char *rootfs)
{
	const struct cw_host *cw = job->cw;
	const char *const guarded[] = { cw->call_fact(job->call, CW_FACT_WORKSPACE).ptr,
					cw->call_fact(job->call, CW_FACT_HOME).ptr,
					job->settings->state.ptr };
	char real[PATH_MAX];

	for (size_t i = 0; i < CW_COUNT(guarded); i++)
		if (realpath(guarded[i], real) &&
		    cw->path_within(cw_str_of(real), cw_str_of(rootfs)))
			return job_refuse(job, "cannot-hold-paths",
					  "the root file system %s would show all of %s: name "
					  "another, or none for the host's system folders",
					  rootfs, real);
	return 0;
}

/* http_request is a program of ours, built on the host's libraries. */
static int fill_rootfs(struct job *job, struct oci_order *order)
{
	const struct oci *oci = oci_of(job);
	const char *rootfs = oci->rootfs;

	if (job->helper || (!oci->engine && !*rootfs))
		return 0;
	if (pins_check_names(job) < 0 || (oci->engine && !(rootfs = image_open(job))))
		return -1;
	if (!realpath(rootfs, order->rootfs))
		return job_refuse(job, "no-image", "cannot open the root file system %s: %m",
				  rootfs);
	return check_rootfs(job, order->rootfs);
}

static int fill_own_file(const struct job *job, char path[PATH_MAX], const char *name)
{
	const char *found = task_own_file(job, name);

	if (!found)
		return job_refuse(job, "sandbox-failed",
				  "%s is missing from %s; install Callward again", name,
				  job->settings->programs.ptr);
	snprintf(path, PATH_MAX, "%s", found);
	return 0;
}

static int fill_order(struct job *job, struct oci_order *order)
{
	const struct oci *oci = oci_of(job);
	const char *program;

	order->runtime = runtime_choose(job);
	order->has_network = job->egress != NULL;
	program = program_require(job, oci->engine ? "" : oci->program,
				  runtime_names[order->runtime]);
	if (!program || fill_own_file(job, order->init, "callward-oci-init") < 0 ||
	    (order->runtime == OCI_RUNSC &&
	     fill_own_file(job, order->statx, "callward-oci-statx.so") < 0))
		return -1;
	snprintf(order->program, sizeof(order->program), "%s", program);
	return fill_rootfs(job, order);
}

int host_check_hello(struct job *job, unsigned landlock_abi)
{
	struct oci_order order = { 0 };

	(void)landlock_abi;
	if (!job->is_isolated)
		return job_refuse(job, "no-sandbox",
				  "a container needs user namespaces (%s): allow them (\"callward "
				  "doctor\" says how)",
				  job->cause.ptr);
	job->has_terminal = false;
	if (job->egress && !oci_of(job)->has_proxy) {
		cw_egress_free(job->egress);
		job->egress = NULL;
	}
	return fill_order(job, &order) < 0 ? -1 : send_order(job, &order);
}

int host_check_ready(struct job *job)
{
	if (job->holds & CW_HOLD_UNIX_SOCKETS)
		return 0;
	return job_refuse(job, "cannot-guard-sockets",
			  "this host cannot keep a container from the Unix sockets in a granted "
			  "folder, which takes Landlock ABI 9 or seccomp notification: use "
			  "`runtime: runsc`");
}
