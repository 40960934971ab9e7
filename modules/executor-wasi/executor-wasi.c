/* The `executor-wasi` module: runs a WebAssembly program, with its runtime in the native sandbox.
 */
#include <dlfcn.h>

#include "wasi.h"

/* In the order of wasi_runtimes. */
static const char *const runtime_names[] = { "wasmer", "wasmtime", NULL };

/* Those of the module `executor`, which checks them again. */
static const char *const mode_names[] = { "direct", "staged", "discard", NULL };
static const char *const waiver_names[] = { "nested-paths", "pinned-files", "unix-sockets", NULL };

static const struct cw_option options[] = {
	{ .name = "runtime",
	  .type = CW_OPTION_CHOICE,
	  .choices = runtime_names,
	  .fallback = "wasmer",
	  .help = "The WebAssembly runtime." },
	{ .name = "program",
	  .type = CW_OPTION_FILE,
	  .help = "The runtime's executable, if it is not in a system folder." },
	{ .name = "libraries",
	  .type = CW_OPTION_FILE,
	  .flags = CW_OPTION_LIST,
	  .help = "Files or folders that the runtime needs, and the guest does not get." },
	{ .name = "workspace",
	  .type = CW_OPTION_CHOICE,
	  .choices = mode_names,
	  .fallback = "direct",
	  .help = "As for `executor`: when writes to the workspace land." },
	{ .name = "env",
	  .type = CW_OPTION_ANY,
	  .flags = CW_OPTION_LIST,
	  .help = "As for `executor`: the program's variables." },
	{ .name = "waive",
	  .type = CW_OPTION_CHOICE,
	  .flags = CW_OPTION_LIST,
	  .choices = waiver_names,
	  .help = "As for `executor`: protections that a run may go without." },
	{ 0 },
};

/* Left alone, a runtime starts threads for each processor, and they count as processes. */
static const struct cw_value *native_env(const struct cw_host *cw, struct cw_arena *arena,
					 const struct cw_value *given)
{
	struct cw_value *env = cw->new_list(arena), *pools = cw->new_map(arena);

	cw->map_put(arena, pools, "TOKIO_WORKER_THREADS", cw->new_int(arena, 1));
	cw->map_put(arena, pools, "RAYON_NUM_THREADS", cw->new_int(arena, 2));
	cw->list_add(arena, env, pools);
	for (size_t i = 0; i < cw->value_count(given); i++)
		cw->list_add(arena, env, cw->value_at(given, i));
	return env;
}

static int open_native(const struct cw_host *cw, struct cw_setup *setup, struct wasi *wasi,
		       const struct cw_value *with, struct cw_error *err)
{
	static const char *const passed_on[] = { "workspace", "waive", NULL };
	struct cw_arena *arena = cw->setup_arena(setup);
	struct cw_value *given = cw->new_map(arena);
	const struct cw_value *checked;
	const struct cw_str path =
		cw->format(arena, "%s/executor.so", cw->setup_folder(setup, CW_FOLDER_MODULES).ptr);

	wasi->handle = dlopen(path.ptr, RTLD_NOW | RTLD_LOCAL);
	wasi->native = wasi->handle ? dlsym(wasi->handle, "callward_module") : NULL;
	if (!wasi->native || wasi->native->abi_major != CW_ABI_MAJOR || !wasi->native->executor)
		return cw->fail(err, wasi->entry, "cannot load %s; install Callward again",
				path.ptr);
	for (const char *const *name = passed_on; *name; name++)
		if (cw->value_get(with, *name))
			cw->map_put(arena, given, *name, cw->value_get(with, *name));
	cw->map_put(arena, given, "env", native_env(cw, arena, cw->value_get(with, "env")));
	checked = cw->options_check(arena, given, wasi->native->options, err);
	if (!checked)
		return -1;
	wasi->is_overlaid =
		!cw_str_is(cw->value_str(cw->value_get(checked, "workspace")), "direct");
	wasi_host_make(cw, &wasi->native_host);
	return wasi->native->open(&wasi->native_host, setup, checked, &wasi->native_state, err);
}

static int wasi_open(const struct cw_host *cw, struct cw_setup *setup, const struct cw_value *with,
		     void **state, struct cw_error *err)
{
	const struct cw_value *waived = cw->value_get(with, "waive");
	struct wasi *wasi = cw->alloc(cw->setup_arena(setup), 1, sizeof(*wasi));

	if (!wasi)
		return cw->fail(err, NULL, "out of memory");
	*state = wasi;
	wasi->entry = cw->setup_entry(setup);
	wasi->runtime = &wasi_runtimes[cw_str_is(cw->value_str(cw->value_get(with, "runtime")),
						 "wasmtime")];
	wasi->program = cw->value_str(cw->value_get(with, "program"));
	wasi->libraries = cw->value_get(with, "libraries");
	for (size_t i = 0; i < cw->value_count(waived); i++)
		wasi->waives_pins |=
			cw_str_is(cw->value_str(cw->value_at(waived, i)), "pinned-files");
	return open_native(cw, setup, wasi, with, err);
}

static void wasi_close(const struct cw_host *cw, void *state)
{
	struct wasi *wasi = state;

	(void)cw;
	if (wasi->native_state)
		wasi->native->close(&wasi->native_host, wasi->native_state);
	if (wasi->handle)
		dlclose(wasi->handle);
}

CW_MODULE(.name = "executor-wasi",
	  .summary = "Runs a WebAssembly program under wasmer or wasmtime, inside the sandbox",
	  .options = options, .open = wasi_open, .close = wasi_close, .executor = &wasi_executor);
