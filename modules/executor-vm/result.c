/* Fills in the result of a run that has ended, and settles its changes. */
#include <sys/wait.h>

#include "vm.h"

static struct cw_value *text(const struct job *job, const char *word)
{
	return job->cw->new_str(job->arena, cw_str_of(word));
}

static struct cw_value *protections(const struct vm *vm)
{
	const struct job *job = &vm->job;
	const char *const words[] = {
		"vm",
		vm->settings->is_firecracker ? "firecracker" : "qemu",
		vm->settings->is_emulated ? "tcg" : "kvm",
		vm->settings->jailer ? "vmm-jailer" : "vmm-namespaces",
		"no-network",
		"files-copied",
		"cpu-guest",
		"memory-guest",
		"processes-guest",
		"disk-guest",
	};
	struct cw_value *list = job->cw->new_list(job->arena);

	for (size_t i = 0; i < CW_COUNT(words); i++)
		job->cw->list_add(job->arena, list, text(job, words[i]));
	return list;
}

static struct cw_value *usage(const struct vm *vm)
{
	const struct cw_host *cw = vm->job.cw;
	struct cw_arena *arena = vm->job.arena;
	struct cw_value *map = cw->new_map(arena);

	cw->map_put(arena, map, "cpu_ms", cw->new_int(arena, vm->end.cpu_ms));
	cw->map_put(arena, map, "wall_ms", cw->new_int(arena, vm->wall_ms));
	cw->map_put(arena, map, "memory_bytes", cw->new_int(arena, vm->end.memory_bytes));
	cw->map_put(arena, map, "traffic_bytes", cw->new_int(arena, 0));
	return map;
}

/* What a run leaves when it is cut short may be half written, and is not applied. */
static int settle(struct vm *vm, struct cw_value *violations, struct cw_error *err)
{
	const struct job *job = &vm->job;
	const struct cw_host *cw = job->cw;
	const bool is_dry = job->flags & CW_RUN_DRY;
	const bool was_cut_short = vm->end.limit != CW_WIRE_NO_LIMIT || !WIFEXITED(vm->end.status);

	if (was_cut_short && !is_dry) {
		struct cw_value *violation = cw->new_map(job->arena);

		cw->map_put(job->arena, violation, "code", text(job, "changes-dropped"));
		cw->map_put(job->arena, violation, "message",
			    text(job, "the run was cut short, so its changes stayed in the guest"));
		cw->list_add(job->arena, violations, violation);
	}
	if (vm_upper_finish(vm) < 0 || (!was_cut_short && vm_upper_spare_unread(vm) < 0))
		return cw->fail(err, NULL, "%s", vm->err.message);
	return cw_stage_settle(job->stage, vm->upper.fd, !is_dry && !was_cut_short, err);
}

int vm_result_fill(struct vm *vm, struct cw_error *err)
{
	const struct job *job = &vm->job;
	const struct cw_host *cw = job->cw;
	struct cw_value *result = cw->run_result(job->run), *violations = cw->new_list(job->arena);
	const int status = vm->end.status;

	cw->map_put(job->arena, result, WIFEXITED(status) ? "exit_code" : "signal",
		    cw->new_int(job->arena,
				WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status)));
	if (vm->end.limit != CW_WIRE_NO_LIMIT)
		cw->map_put(job->arena, result, "limit", text(job, cw->limit_name(vm->end.limit)));
	cw->map_put(job->arena, result, "usage", usage(vm));
	cw->map_put(job->arena, result, "protections", protections(vm));
	cw->map_put(job->arena, result, "violations", violations);
	return job->stage ? settle(vm, violations, err) : 0;
}
