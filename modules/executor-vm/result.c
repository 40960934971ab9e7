/* Fills in the result of a run that has ended, and settles its changes. */
#include "../executor/outcome.h"
#include "vm.h"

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
		job->cw->list_add(job->arena, list,
				  job->cw->new_str(job->arena, cw_str_of(words[i])));
	return list;
}

int vm_result_fill(struct vm *vm, struct cw_error *err)
{
	const struct job *job = &vm->job;
	const struct outcome outcome = { .status = vm->end.status,
					 .limit = vm->end.limit,
					 .cpu_ms = vm->end.cpu_ms,
					 .wall_ms = vm->wall_ms,
					 .memory_bytes = vm->end.memory_bytes,
					 .protections = protections(vm),
					 .violations = job->cw->new_list(job->arena) };

	outcome_put(job, &outcome);
	if (!job->stage)
		return 0;
	if (vm_upper_finish(vm) < 0 ||
	    (!outcome_is_cut_short(job, &outcome) && vm_upper_spare_unread(vm) < 0))
		return job->cw->fail(err, NULL, "%s", vm->err.message);
	return outcome_settle(job, &outcome, vm->upper.fd, err);
}
