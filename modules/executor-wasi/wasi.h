/* What the parts of the `executor-wasi` module share. */
#ifndef CW_WASI_H
#define CW_WASI_H

#include "wasm.h"

/* How one runtime's command line is spelt. */
struct runtime {
	const char *name;
	const char *const *flags; /* ending with NULL */
	const char *folder_flag;
	const char *separator; /* between a folder and its name for the guest */
	bool needs_guards;     /* those of guard.c, to look paths up in the right folders */
};

/* One stack entry. */
struct wasi {
	const struct cw_value *entry;
	const struct runtime *runtime;
	struct cw_str program; /* as the policy names it, or "" */
	const struct cw_value *libraries;
	bool is_overlaid; /* `workspace` is not direct */
	bool waives_pins;

	void *handle;
	const struct cw_module *native;
	void *native_state;
	struct cw_host native_host; /* the core's table, with a few functions of ours */
};

struct wasi_job {
	const struct cw_host *cw;
	struct wasi *wasi;
	struct cw_run *run;
	struct cw_call *call;
	struct cw_arena *arena;
	struct cw_ballot *ballot; /* during `prepare` */

	struct cw_value *task, *grant; /* as the native executor is to see them */
	struct cw_value *needed;       /* the real paths of the runtime and its libraries */
	struct cw_str module;          /* its real path */
	int pin;                       /* its bytes, which the call owns */
	int adapted;                   /* ours: what the runtime finds in their place, or -1 */
	void *native_job;
};

/* Gives the reason for refusing the call, as a format and its arguments. Is -1. */
#define wasi_refuse(job, code, ...)                                                                \
	((job)->cw->ballot_reason((job)->ballot, code, (job)->wasi->entry, __VA_ARGS__), -1)

/* command.c */
extern const struct runtime wasi_runtimes[];
/* Fills in `task` and `needed`, or refuses the call. */
int wasi_command_make(struct wasi_job *job);

/* pin.c: fills in `module` and `pin`, for the program `given`, whose bytes can no longer change. */
int wasi_pin(struct wasi_job *job, struct cw_str given);
/* Fills in `adapted`, if the module takes paths. */
int wasi_adapt(struct wasi_job *job, const struct routes *routes);

/* job.c */
extern const struct cw_executor wasi_executor;
void wasi_host_make(const struct cw_host *cw, struct cw_host *table);

#endif
