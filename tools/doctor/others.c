/* The optional executors. Each gets one real run, and none bears on the exit status. */
#include "doctor.h"

static const struct other {
	const char *module, *runtime, *about, *with;
	const char *call; /* NULL: it is not tried, and `with` says why */
} others[] = {
	{ "executor-oci", "runc", "a container", "runtime: runc", TRIAL_SHELL("echo >made") },
	{ "executor-oci", "crun", "a container", "runtime: crun", TRIAL_SHELL("echo >made") },
	{ "executor-oci", "runsc", "gVisor", "runtime: runsc", TRIAL_SHELL("echo >made") },
	{ "executor-vm", "qemu", "a microVM on KVM", "vmm: qemu, timeout: 10s",
	  TRIAL_SHELL("echo >made") },
	{ "executor-vm", "qemu-tcg", "a microVM, emulated", "vmm: qemu, accel: tcg",
	  TRIAL_SHELL("echo >made") },
	{ "executor-vm", "firecracker", "a microVM on KVM", "vmm: firecracker, timeout: 10s",
	  TRIAL_SHELL("echo >made") },
	{ "executor-wasi", "wasmer", "WebAssembly", "runtime: wasmer", TRIAL_WASM },
	{ "executor-wasi", "wasmtime", "WebAssembly", "runtime: wasmtime", TRIAL_WASM },
	{ "executor-e2b", "e2b", "a remote sandbox", "a run there needs a key, and is billed",
	  NULL },
};

static void try_other(const struct doctor *doctor, const struct other *other,
		      struct cw_value *checks, bool *works)
{
	const struct cw_str entry = doctor->cw->format(doctor->arena, "module: %s, with: {%s}",
						       other->module, other->with);
	struct trial trial = { .problem = other->with };
	const char *status = "untried";

	if (other->call) {
		trial = trial_run(doctor, "write: [.]", entry.ptr, other->call);
		status = trial.problem ? "missing" : "ok";
	}
	put_text(doctor, add_check(doctor, checks, other->runtime, other->about, status), "cause",
		 trial.problem);
	*works |= !trial.problem;
}

void examine_others(const struct doctor *doctor, struct cw_value *reports)
{
	const struct cw_host *cw = doctor->cw;

	for (size_t i = 0; i < CLI_COUNT(others);) {
		struct cw_value *checks = cw->new_list(doctor->arena);
		const char *module = others[i].module;
		bool works = false;

		for (; i < CLI_COUNT(others) && strcmp(others[i].module, module) == 0; i++)
			try_other(doctor, &others[i], checks, &works);
		add_report(doctor, reports, module, works, checks);
	}
}
