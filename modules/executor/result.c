/* Fills in the result of a run that has ended, and settles its changes. */
#include "outcome.h"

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

static int settle(struct job *job, const struct outcome *outcome, struct cw_error *err)
{
	const struct cw_str workspace = job->cw->call_fact(job->call, CW_FACT_WORKSPACE);

	/* The program's writes succeeded, so nothing else would tell that they are lost. */
	if (cw_str_is(workspace, "/tmp") &&
	    job->cw->run_access(job->run, workspace) != CW_ACCESS_NONE)
		outcome_add_violation(
			job, outcome, "private-workspace",
			"the workspace is /tmp, but a sandbox has a /tmp of its own: the run "
			"could not list the host's, and new files there are gone; work in a "
			"folder beneath /tmp instead");
	if (job->stage)
		return outcome_settle(job, outcome, job->upper, err);
	if (!job->is_overlaid)
		cw_view_review(job->cw, job->run, &job->view, outcome->violations);
	return 0;
}

int result_fill(struct job *job, struct cw_error *err)
{
	struct outcome outcome = { .status = job->last.done.status,
				   .limit = job->last.done.limit,
				   .cpu_ms = job->last.done.cpu_ms,
				   .wall_ms = job->last.done.wall_ms,
				   .memory_bytes = job->last.done.memory_bytes,
				   .protections = protections(job),
				   .violations = job->cw->new_list(job->arena) };

	if (job->egress) {
		outcome.traffic_bytes = cw_egress_finish(job->egress, outcome.violations);
		/* The program may have exited, on a connection that was cut, before the next step.
		 */
		if (cw_egress_step(job->egress) == 1)
			outcome.limit = CW_LIMIT_TRAFFIC;
	}
	outcome_put(job, &outcome);
	return settle(job, &outcome, err);
}
