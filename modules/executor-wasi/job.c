/*
 * A run is the native executor's. That gets a table of the core's functions in which the task is
 * the runtime's command, the runtime can be read, and no connection is allowed.
 */
#include <unistd.h>

#include "wasi.h"

/* The table's functions get no state. A process has one core, so every entry stores the same. */
static const struct cw_host *_Atomic core;

static struct wasi_job *job_of(struct cw_run *run)
{
	return core->call_scratch(core->run_call(run), &wasi_executor, sizeof(struct wasi_job));
}

static const struct cw_value *runtime_task(struct cw_run *run)
{
	return job_of(run)->task;
}

static const struct cw_value *runtime_grant(struct cw_run *run)
{
	return job_of(run)->grant;
}

static enum cw_access runtime_access(struct cw_run *run, struct cw_str path)
{
	const struct cw_value *needed = job_of(run)->needed;
	const enum cw_access access = core->run_access(run, path);

	for (size_t i = 0; access == CW_ACCESS_NONE && i < core->value_count(needed); i++)
		if (core->path_within(path, core->value_str(core->value_at(needed, i))))
			return core->run_forbids(run, path) ? CW_ACCESS_NONE : CW_ACCESS_READ;
	return access;
}

/* The guest has no sockets, so a connection would be the runtime's own, to fetch a package. */
static struct cw_call *child_unless_connect(struct cw_run *run, const char *tool)
{
	return strcmp(tool, "connect") == 0 ? NULL : core->child_new(run, tool);
}

void wasi_host_make(const struct cw_host *cw, struct cw_host *table)
{
	core = cw;
	*table = *cw;
	table->run_task = runtime_task;
	table->run_grant = runtime_grant;
	table->run_access = runtime_access;
	table->child_new = child_unless_connect;
}

static const struct cw_value *runtime_pins(const struct wasi_job *job, const struct cw_value *pins)
{
	const struct cw_host *cw = job->cw;
	struct cw_value *list = cw->new_list(job->arena), *adapted = cw->new_map(job->arena);

	cw->map_put(job->arena, adapted, "path", cw->new_str(job->arena, job->module));
	cw->map_put(job->arena, adapted, "fd", cw->new_int(job->arena, job->adapted));
	for (size_t i = 0; i < cw->value_count(pins); i++) {
		const struct cw_value *pin = cw->value_at(pins, i);
		const bool is_module =
			cw_str_equal(cw->value_str(cw->value_get(pin, "path")), job->module);

		cw->list_add(job->arena, list, is_module && job->adapted >= 0 ? adapted : pin);
	}
	return list;
}

static void widen_grant(struct wasi_job *job)
{
	const struct cw_host *cw = job->cw;
	const struct cw_value *grant = cw->run_grant(job->run);
	const struct cw_value *lists[] = { cw->value_get(grant, "roots"), job->needed };
	struct cw_value *roots = cw->new_list(job->arena);

	for (size_t i = 0; i < sizeof(lists) / sizeof(lists[0]); i++)
		for (size_t j = 0; j < cw->value_count(lists[i]); j++)
			cw->list_add(job->arena, roots, cw->value_at(lists[i], j));
	job->grant = cw->new_map(job->arena);
	for (size_t i = 0; i < cw->value_count(grant); i++)
		cw->map_put(job->arena, job->grant, cw->value_key(grant, i).ptr,
			    cw->value_at(grant, i));
	cw->map_put(job->arena, job->grant, "roots", roots);
	cw->map_put(job->arena, job->grant, "pinned",
		    runtime_pins(job, cw->value_get(grant, "pinned")));
}

static enum cw_vote prepare(const struct cw_host *cw, void *state, struct cw_run *run,
			    struct cw_ballot *ballot, void **made)
{
	struct wasi_job *job = job_of(run);
	struct cw_call *call = cw->run_call(run);
	struct wasi *wasi = state;

	if (!job)
		return CW_VOTE_ERROR;
	*job = (struct wasi_job){ .cw = cw,
				  .wasi = wasi,
				  .run = run,
				  .call = call,
				  .arena = cw->call_arena(call),
				  .ballot = ballot,
				  .adapted = -1 };
	*made = job;
	if (wasi_command_make(job) < 0)
		return CW_VOTE_DENY;
	widen_grant(job);
	if (cw->arena_failed(job->arena))
		return CW_VOTE_ERROR;
	return wasi->native->executor->prepare(&wasi->native_host, wasi->native_state, run, ballot,
					       &job->native_job);
}

static const struct cw_executor *native(const struct wasi_job *job)
{
	return job->wasi->native->executor;
}

static int start(const struct cw_host *cw, void *handle, struct cw_error *err)
{
	struct wasi_job *job = handle;

	(void)cw;
	return native(job)->start(&job->wasi->native_host, job->native_job, err);
}

static int step(const struct cw_host *cw, void *handle, struct cw_error *err)
{
	struct wasi_job *job = handle;

	(void)cw;
	return native(job)->step(&job->wasi->native_host, job->native_job, err);
}

static void cancel(const struct cw_host *cw, void *handle, int signo)
{
	struct wasi_job *job = handle;

	(void)cw;
	native(job)->cancel(&job->wasi->native_host, job->native_job, signo);
}

static int64_t cpu_ms(const struct cw_host *cw, void *handle)
{
	struct wasi_job *job = handle;

	(void)cw;
	return native(job)->cpu_ms(&job->wasi->native_host, job->native_job);
}

static int finish(const struct cw_host *cw, void *handle, struct cw_error *err)
{
	struct wasi_job *job = handle;
	const int rc = native(job)->wait(&job->wasi->native_host, job->native_job, err);
	struct cw_value *result = cw->run_result(job->run), *words = cw->new_list(job->arena);
	const struct cw_value *held = cw->value_get(result, "protections");

	cw->list_add(job->arena, words, cw->new_str(job->arena, cw_str_of("wasi")));
	for (size_t i = 0; i < cw->value_count(held); i++) {
		struct cw_str word = cw->value_str(cw->value_at(held, i));

		if (cw_str_is(word, "egress-proxy"))
			word = cw_str_of("no-network");
		cw->list_add(job->arena, words, cw->new_str(job->arena, word));
	}
	cw->map_put(job->arena, result, "protections", words);
	return rc;
}

static void release(const struct cw_host *cw, void *handle)
{
	struct wasi_job *job = handle;

	(void)cw;
	if (job->native_job)
		native(job)->release(&job->wasi->native_host, job->native_job);
	if (job->adapted >= 0)
		close(job->adapted);
}

const struct cw_executor wasi_executor = {
	.prepare = prepare,
	.start = start,
	.step = step,
	.cancel = cancel,
	.cpu_ms = cpu_ms,
	.wait = finish,
	.release = release,
};
