/* Real runs, under temporary policies that keep no log and no state. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "doctor.h"

/* A module whose _start calls proc_exit(0), a section to a line. */
static const char exit_wasm[] = "\0asm\1\0\0\0"
				"\1\10\2\140\1\177\0\140\0\0"
				"\2\44\1\26wasi_snapshot_preview1\11proc_exit\0\0"
				"\3\2\1\1"
				"\5\3\1\0\1"
				"\7\23\2\6memory\2\0\6_start\0\1"
				"\12\10\1\6\0\101\0\20\0\13";

static const char *path_of(const struct doctor *doctor, const char *name)
{
	return doctor->cw->format(doctor->arena, "%s/%s", doctor->folder, name).ptr;
}

static int write_file(const struct doctor *doctor, const char *name, struct cw_str text)
{
	int fd = open(path_of(doctor, name), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	ssize_t len;

	if (fd < 0)
		return -1;
	len = write(fd, text.ptr, text.len);
	return close(fd) == 0 && len == (ssize_t)text.len ? 0 : -1;
}

int trial_set_up(struct doctor *doctor)
{
	const char *parent = getenv("TMPDIR");
	struct cw_str pattern = doctor->cw->format(doctor->arena, "%s/callward-doctor-XXXXXX",
						   parent && parent[0] ? parent : "/tmp");

	doctor->folder = mkdtemp((char *)pattern.ptr);
	if (!doctor->folder || mkdir(path_of(doctor, "work"), 0700) < 0 ||
	    write_file(doctor, "work/exit.wasm", cw_str_span(exit_wasm, sizeof(exit_wasm) - 1)) < 0)
		return -1;
	return write_file(doctor, "work/hidden", cw_str_of("hidden\n"));
}

void trial_clear_up(const struct doctor *doctor)
{
	static const char *const names[] = { "work/hidden", "work/made",   "work/exit.wasm",
					     "work",        "policy.yaml", "" };

	for (size_t i = 0; doctor->folder && i < CLI_COUNT(names); i++)
		remove(path_of(doctor, names[i]));
}

static const char *kept(const struct doctor *doctor, const char *text)
{
	return doctor->cw->copy(doctor->arena, cw_str_span(text, strcspn(text, "\n"))).ptr;
}

static struct trial read_verdict(const struct doctor *doctor, struct cw_verdict *verdict)
{
	const struct cw_host *cw = doctor->cw;
	const struct cw_value *json, *reason, *output;
	struct trial trial = { 0 };
	struct cw_error err;

	json = cw->json_read(doctor->arena, cw_str_of(cw_verdict_json(verdict, 0)), &err);
	trial.protections = cw->value_find(json, cw_str_of("result.protections"));
	reason = cw->value_find(json, cw_str_of("reasons.0.message"));
	output = cw->value_find(json, cw_str_of("result.stderr"));
	if (cw_verdict_decision(verdict) != CW_DECISION_ALLOW && reason)
		trial.problem = cw->value_str(reason).ptr;
	else if (cw_verdict_message(verdict)[0])
		trial.problem = kept(doctor, cw_verdict_message(verdict));
	else if (cw_verdict_status(verdict) != 0)
		trial.problem = cw->format(doctor->arena, "the trial ended with status %d. %s",
					   cw_verdict_status(verdict),
					   kept(doctor, cw->value_str(output).ptr))
					.ptr;
	return trial;
}

struct trial trial_run(const struct doctor *doctor, const char *paths, const char *executor,
		       const char *call)
{
	const struct cw_host *cw = doctor->cw;
	const struct cw_str policy =
		cw->format(doctor->arena,
			   "version: 1\nstack:\n"
			   "  - {module: command, with: {allow: ['*'], opaque: allow}}\n"
			   "  - {module: filesystem, with: {%s, unknown: allow}}\n  - {%s}\n",
			   paths, executor);
	struct cw_error err = { "cannot write a temporary policy" };
	struct cw_engine *engine = NULL;
	struct cw_caller *caller = NULL;
	struct trial trial = { 0 };

	if (write_file(doctor, "policy.yaml", policy) == 0 &&
	    (engine = cw_engine_open(path_of(doctor, "policy.yaml"), &err)) &&
	    (caller = cw_caller_new(path_of(doctor, "work"), &err))) {
		struct cw_verdict *verdict = cw_run(engine, caller, call, strlen(call));

		trial = read_verdict(doctor, verdict);
		cw_verdict_free(verdict);
	} else {
		trial.problem = kept(doctor, err.message);
	}
	cw_caller_free(caller);
	cw_engine_close(engine);
	return trial;
}
