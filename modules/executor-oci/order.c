/* In place of the `executor` module's host.c: finds the runtime, and tells the launcher of it. */
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../executor/system.h"
#include "oci.h"

/* The caller's PATH is not searched: calls may be able to write to a folder in it. */
const char *system_program(const struct job *job, const char *name, const char *package)
{
	const struct cw_host *cw = job->cw;
	const struct oci *oci = oci_of(job);
	const char *given = cw->value_str(cw->value_get(oci->options, "program")).ptr;
	const bool is_given = given[0] && strcmp(name, oci->name) == 0;
	const char *rest = CW_SYSTEM_PATH;

	if (is_given && access(given, X_OK) == 0)
		return given;
	for (size_t len; !is_given && *rest; rest += len + (rest[len] == ':')) {
		const char *path;

		len = strcspn(rest, ":");
		path = cw->format(job->arena, "%.*s/%s", (int)len, rest, name).ptr;
		if (access(path, X_OK) == 0)
			return path;
	}
	job_refuse(job, "no-runtime", "%s is not %s %s: install the package %s", name,
		   is_given ? "at" : "in", is_given ? given : CW_SYSTEM_PATH, package);
	return NULL;
}

static int send_order(const struct job *job, const struct oci_order *order)
{
	const struct cw_str config = bundle_config(job);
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

static int fill_order(const struct job *job, struct oci_order *order)
{
	static const char *const names[] = { "runc", "crun", "runsc" };
	const struct oci *oci = oci_of(job);
	const char *init = task_own_file(job, "callward-oci-init");
	const char *program = system_program(job, names[oci->runtime], names[oci->runtime]);
	const char *rootfs = job->cw->value_str(job->cw->value_get(oci->options, "rootfs")).ptr;

	if (!program)
		return -1;
	if (!init)
		return job_refuse(job, "sandbox-failed", "callward-oci-init is missing from %s",
				  job->settings->programs.ptr);
	if (job->helper && (rootfs[0] || oci->image.len > 0))
		return job_refuse(
			job, "unknown-task",
			"http_request needs the host's libraries: leave it to an executor "
			"with no `rootfs` or `image`");
	if (oci->image.len > 0 && !(rootfs = image_unpack(job)))
		return -1;
	if (rootfs[0] && !realpath(rootfs, order->rootfs))
		return job_refuse(job, "no-image", "cannot open the root file system %s: %m",
				  rootfs);
	if (rootfs[0] && check_rootfs(job, order->rootfs) < 0)
		return -1;
	order->runtime = oci->runtime;
	order->has_network = job->egress != NULL;
	snprintf(order->program, sizeof(order->program), "%s", program);
	snprintf(order->init, sizeof(order->init), "%s", init);
	return 0;
}

int host_check_hello(struct job *job, unsigned landlock_abi)
{
	const struct cw_value *network = job->cw->value_get(oci_of(job)->options, "network");
	struct oci_order order = { 0 };

	(void)landlock_abi;
	if (!job->is_isolated)
		return job_refuse(job, "no-sandbox",
				  "a container needs user namespaces (%s): allow them (\"callward "
				  "doctor\" says how)",
				  job->cause.ptr);
	job->has_terminal = false;
	if (job->egress && cw_str_is(job->cw->value_str(network), "none")) {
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
