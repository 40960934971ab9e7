/* Fills in the result of a run that has ended, and settles its changes. */
#include <sys/wait.h>

#include "executor.h"

static void add_word(const struct job *job, struct cw_value *list, const char *word)
{
	job->cw->list_add(job->arena, list, job->cw->new_str(job->arena, cw_str_of(word)));
}

static const char *processes_word(unsigned holds)
{
	if (holds & CW_HOLD_PROCESSES_CGROUP)
		return "processes-cgroup";
	return holds & CW_HOLD_PROCESSES_RLIMIT ? "processes-rlimit" : "processes-sampled";
}

static struct cw_value *protections(const struct job *job)
{
	const unsigned holds = job->holds;
	const bool is_timed = !(job->flags & CW_RUN_SERVICE);
	const struct {
		bool is_in_force;
		const char *word;
	} words[] = {
		{ holds & CW_HOLD_NAMESPACES, "namespaces" },
		{ holds & CW_HOLD_PROC, "private-proc" },
		{ holds & CW_HOLD_LANDLOCK, "landlock" },
		{ true, "seccomp" },
		{ holds & CW_HOLD_BROKER, "broker" },
		{ true, "no-capabilities" },
		{ holds & CW_HOLD_UNIX_SOCKETS, "unix-sockets" },
		{ true, job->egress ? "egress-proxy" : "no-network" },
		{ job->is_overlaid, "overlay" },
		{ job->has_terminal, "private-terminal" },
		{ is_timed, holds & CW_HOLD_CPU_CGROUP ? "cpu-cgroup" : "cpu-sampled" },
		{ true, holds & CW_HOLD_MEMORY_CGROUP ? "memory-cgroup" : "memory-sampled" },
		{ true, processes_word(holds) },
		{ true, holds & CW_HOLD_DISK_TMPFS ? "disk-tmpfs" : "disk-sampled" },
	};
	struct cw_value *list = job->cw->new_list(job->arena);

	for (size_t i = 0; i < CW_COUNT(words); i++)
		if (words[i].is_in_force)
			add_word(job, list, words[i].word);
	for (int i = 0; i < WAIVERS; i++)
		if (job->waived & (1U << i))
			add_word(job, list,
				 job->cw->format(job->arena, "waived:%s", waiver_names[i]).ptr);
	return list;
}

static void put_int(const struct job *job, struct cw_value *map, const char *key, int64_t number)
{
	job->cw->map_put(job->arena, map, key, job->cw->new_int(job->arena, number));
}

static void put_text(const struct job *job, struct cw_value *map, const char *key, const char *text)
{
	job->cw->map_put(job->arena, map, key, job->cw->new_str(job->arena, cw_str_of(text)));
}

static void add_violation(const struct job *job, struct cw_value *violations, const char *code,
			  const char *message)
{
	struct cw_value *violation = job->cw->new_map(job->arena);

	put_text(job, violation, "code", code);
	put_text(job, violation, "message", message);
	job->cw->list_add(job->arena, violations, violation);
}

/* What a run leaves when it is cut short may be half written, and is not applied. */
static int settle(struct job *job, bool was_cut_short, struct cw_value *violations,
		  struct cw_error *err)
{
	const struct cw_str workspace = job->cw->call_fact(job->call, CW_FACT_WORKSPACE);
	const bool is_dry = job->flags & CW_RUN_DRY;

	/* The program's writes succeeded, so nothing else would tell that they are lost. */
	if (cw_str_is(workspace, "/tmp") &&
	    job->cw->run_access(job->run, workspace) != CW_ACCESS_NONE)
		add_violation(job, violations, "private-workspace",
			      "the workspace is /tmp, but a sandbox has a /tmp of its own: the run "
			      "could not list the host's, and new files there are gone; work in a "
			      "folder beneath /tmp instead");
	if (job->stage && was_cut_short && !is_dry)
		add_violation(
			job, violations, "changes-dropped",
			"the run was cut short, so its changes to the workspace were not applied");
	if (job->stage)
		return cw_stage_settle(job->stage, job->upper, !is_dry && !was_cut_short, err);
	if (!job->is_overlaid)
		cw_view_review(job->cw, job->run, &job->view, violations);
	return 0;
}

int result_fill(struct job *job, struct cw_error *err)
{
	const struct cw_host *cw = job->cw;
	struct cw_value *violations = cw->new_list(job->arena), *result, *usage;
	const int64_t traffic = job->egress ? cw_egress_finish(job->egress, violations) : 0;
	const int status = job->last.done.status;
	/* The program may have exited, on a connection that was cut, before the next step. */
	const bool passed_traffic = job->egress && cw_egress_step(job->egress) == 1;
	const int limit = passed_traffic ? CW_LIMIT_TRAFFIC : job->last.done.limit;
	const bool has_limit = limit >= 0 && limit < CW_WIRE_LIMITS;

	result = cw->run_result(job->run);
	if (WIFEXITED(status))
		put_int(job, result, "exit_code", WEXITSTATUS(status));
	else
		put_int(job, result, "signal", WTERMSIG(status));
	if (has_limit)
		put_text(job, result, "limit", cw->limit_name(limit));
	usage = cw->new_map(job->arena);
	put_int(job, usage, "cpu_ms", job->last.done.cpu_ms);
	put_int(job, usage, "wall_ms", job->last.done.wall_ms);
	put_int(job, usage, "memory_bytes", job->last.done.memory_bytes);
	put_int(job, usage, "traffic_bytes", traffic);
	cw->map_put(job->arena, result, "usage", usage);
	cw->map_put(job->arena, result, "protections", protections(job));
	cw->map_put(job->arena, result, "violations", violations);
	return settle(job,
		      has_limit || !WIFEXITED(status) || job->was_killed || job->streams.is_refused,
		      violations, err);
}
