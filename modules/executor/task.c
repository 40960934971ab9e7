/* Turns the core's task into a program or a file tool, with its arguments and its input. */
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "executor.h"

int job_refuse(const struct job *job, const char *code, const char *format, ...)
{
	char message[2048];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	job->cw->ballot_reason(job->ballot, code, job->settings->entry, "%s", message);
	return -1;
}

const char *task_own_file(const struct job *job, const char *name)
{
	const struct cw_host *cw = job->cw;
	char real[PATH_MAX];

	if (!realpath(cw->format(job->arena, "%s/%s", job->settings->programs.ptr, name).ptr, real))
		return NULL;
	return cw->copy(job->arena, cw_str_of(real)).ptr;
}

/* Not the caller's PATH, in which a call may be able to plant a program. */
const char *task_find_program(const struct job *job, const char *given, const char *name)
{
	const char *rest = CW_SYSTEM_PATH;

	if (*given)
		return access(given, X_OK) == 0 ? given : NULL;
	for (struct cw_str folder; cw_search_next(&rest, &folder);) {
		const char *path =
			job->cw->format(job->arena, "%.*s/%s", (int)folder.len, folder.ptr, name)
				.ptr;

		if (access(path, X_OK) == 0)
			return path;
	}
	return NULL;
}

static void set_argument(struct job *job, const struct cw_value *only)
{
	struct cw_value *argv = job->cw->new_list(job->arena);

	job->cw->list_add(job->arena, argv, only);
	job->argv = argv;
}

static int read_request(struct job *job, const struct cw_value *task)
{
	struct cw_error err;

	job->helper = task_own_file(job, "callward-http");
	if (!job->helper)
		return job_refuse(job, "sandbox-failed",
				  "callward-http is missing from %s; install Callward again",
				  job->settings->programs.ptr);
	if (cw_egress_request_input(job->cw, job->arena, task, &job->input, &err) < 0)
		return job_refuse(job, "sandbox-failed", "%s", err.message);
	set_argument(job, job->cw->new_str(job->arena, cw_str_of(job->helper)));
	return 0;
}

int task_read(struct job *job)
{
	static const char *const file_tools[] = { [CW_TASK_READ_FILE] = "read_file",
						  [CW_TASK_WRITE_FILE] = "write_file",
						  [CW_TASK_LIST_DIR] = "list_dir" };
	const struct cw_host *cw = job->cw;
	const struct cw_value *task = cw->run_task(job->run);
	const struct cw_str kind = cw->value_str(cw->value_get(task, "kind"));

	job->task = CW_TASK_PROGRAM;
	job->has_input = true;
	if (cw_str_is(kind, "http_request"))
		return read_request(job, task);
	if (cw_str_is(kind, "program")) {
		job->argv = cw->value_get(task, "argv");
		job->input = cw->value_str(cw->value_get(task, "input"));
		job->has_input = cw->value_type(cw->value_get(task, "input")) == CW_TYPE_STRING;
		return 0;
	}
	for (job->task = CW_TASK_READ_FILE; job->task <= CW_TASK_LIST_DIR; job->task++) {
		if (!cw_str_is(kind, file_tools[job->task]))
			continue;
		set_argument(job, cw->value_get(task, "path"));
		job->input = cw->value_str(cw->value_get(task, "content"));
		return 0;
	}
	return job_refuse(job, "unknown-task", "this executor cannot run a task of the kind \"%s\"",
			  kind.ptr);
}
