/* Makes the runtime's command: its program, the folders to open, the module and its arguments. */
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "../executor/files/view.h"
#include "../executor/system.h"
#include "wasi.h"

#define FOLDERS_MAX 256

/* The guest's variables go by way of the runtime's, since any user can read a command line. */
static const char *const wasmer_flags[] = {
	"run", "--quiet", "--disable-cache", "--no-tty", "--forward-host-env", NULL
};
static const char *const wasmtime_flags[] = { "run", "-Ccache=n", "-Sinherit-env=y", NULL };

const struct runtime wasi_runtimes[] = {
	{ "wasmer", wasmer_flags, "--volume", ":", true },
	{ "wasmtime", wasmtime_flags, "--dir", "::", false },
};

struct folders {
	struct cw_str paths[FOLDERS_MAX];
	size_t count;
};

static void add(const struct wasi_job *job, struct cw_value *list, const char *word)
{
	job->cw->list_add(job->arena, list, job->cw->new_str(job->arena, cw_str_of(word)));
}

static bool need(const struct wasi_job *job, const char *path, int mode)
{
	char real[PATH_MAX];

	if (!realpath(path, real) || access(real, mode) < 0)
		return false;
	add(job, job->needed, real);
	return true;
}

/* The caller's PATH is not searched: calls may be able to write a folder on it. */
static bool need_from_system(const struct wasi_job *job, const char *name)
{
	const char *rest = CW_SYSTEM_PATH;
	struct cw_str folder;

	while (cw_search_next(&rest, &folder))
		if (need(job,
			 job->cw->format(job->arena, "%.*s/%s", (int)folder.len, folder.ptr, name)
				 .ptr,
			 X_OK))
			return true;
	return false;
}

static int find_runtime(const struct wasi_job *job)
{
	const struct cw_host *cw = job->cw;
	const struct wasi *wasi = job->wasi;
	const char *name = wasi->runtime->name;
	const bool is_named = wasi->program.len > 0;

	if (is_named ? !need(job, wasi->program.ptr, X_OK) : !need_from_system(job, name))
		return wasi_refuse(
			job, "no-runtime",
			"there is no %s %s%s; install %s, and give the executor its path "
			"as `program`",
			name, is_named ? "at " : "in the system's folders", wasi->program.ptr,
			name);
	for (size_t i = 0; i < cw->value_count(wasi->libraries); i++) {
		const char *path = cw->value_str(cw->value_at(wasi->libraries, i)).ptr;

		if (!need(job, path, R_OK))
			return wasi_refuse(job, "no-runtime", "cannot read %s, of `libraries`: %m",
					   path);
	}
	return 0;
}

static bool is_opened(const struct wasi_job *job, const struct folders *folders, struct cw_str path)
{
	for (size_t i = 0; i < folders->count; i++)
		if (job->cw->path_within(path, folders->paths[i]))
			return true;
	return false;
}

/* Keeps only the outermost: wasmer refuses a folder within another, and the sandbox holds the rest.
 */
static int add_folder(const struct wasi_job *job, struct folders *folders,
		      const struct cw_mount *mount)
{
	const struct cw_str path = mount->path;
	size_t kept = 0;

	if (mount->access == CW_ACCESS_NONE || !mount->is_folder || is_opened(job, folders, path))
		return 0;
	for (size_t i = 0; i < folders->count; i++)
		if (!job->cw->path_within(folders->paths[i], path))
			folders->paths[kept++] = folders->paths[i];
	if (kept == FOLDERS_MAX)
		return wasi_refuse(job, "cannot-open-folder",
				   "the policy grants more than %d separate folders", FOLDERS_MAX);
	folders->paths[kept] = path;
	folders->count = kept + 1;
	return 0;
}

static int find_folders(const struct wasi_job *job, struct folders *folders)
{
	const bool is_overlaid =
		job->wasi->is_overlaid || (job->cw->run_flags(job->run) & CW_RUN_DRY);
	struct cw_system system;
	struct cw_view view;
	struct cw_error err;
	int rc = 0;

	cw_system_list(&system);
	if (cw_view_plan(job->cw, job->run, system.paths, is_overlaid, &view, &err) < 0)
		return wasi_refuse(job, "cannot-hold-paths", "%s", err.message);
	for (size_t i = 0; rc == 0 && i < view.count; i++)
		rc = add_folder(job, folders, &view.mounts[i]);
	cw_view_release(&view);
	return rc;
}

static int open_folder(const struct wasi_job *job, struct cw_value *argv, const char *path,
		       const char *name)
{
	const struct runtime *runtime = job->wasi->runtime;

	if (strchr(path, ':'))
		return wasi_refuse(job, "cannot-open-folder",
				   "%s would misread the colon in %s; rename the folder",
				   runtime->name, path);
	add(job, argv,
	    job->cw->format(job->arena, "%s=%s%s%s", runtime->folder_flag, path, runtime->separator,
			    name)
		    .ptr);
	return 0;
}

/* WASI has no current folder: a relative path is looked up in the one opened as ".". */
static int open_folders(struct wasi_job *job, struct cw_value *argv)
{
	const struct cw_str cwd = job->cw->call_fact(job->call, CW_FACT_CWD);
	struct folders folders = { .count = 0 };
	struct routes routes = { .folders = folders.paths, .cwd = cw_str_of("") };

	if (find_folders(job, &folders) < 0)
		return -1;
	for (size_t i = 0; i < folders.count; i++)
		if (open_folder(job, argv, folders.paths[i].ptr, folders.paths[i].ptr) < 0)
			return -1;
	routes.count = folders.count;
	if (is_opened(job, &folders, cwd) && job->cw->run_access(job->run, cwd) != CW_ACCESS_NONE)
		routes.cwd = cwd;
	if (!job->wasi->runtime->needs_guards)
		return routes.cwd.len > 0 ? open_folder(job, argv, cwd.ptr, ".") : 0;
	/* It would copy the entries to its own root, in memory. */
	if (is_opened(job, &folders, cw_str_of("/")))
		return wasi_refuse(job, "cannot-open-folder",
				   "wasmer cannot open the root folder; grant those beneath it");
	if (routes.cwd.len > 0)
		add(job, argv, job->cw->format(job->arena, "--cwd=%s", cwd.ptr).ptr);
	return wasi_adapt(job, &routes);
}

int wasi_command_make(struct wasi_job *job)
{
	const struct cw_host *cw = job->cw;
	const struct cw_value *task = cw->run_task(job->run), *given = cw->value_get(task, "argv");
	const struct cw_str kind = cw->value_str(cw->value_get(task, "kind"));
	struct cw_value *argv = cw->new_list(job->arena);

	if (!cw_str_is(kind, "program"))
		return wasi_refuse(
			job, "unknown-task",
			"this executor runs only WebAssembly programs, and not %s; narrow "
			"its `when`",
			kind.ptr);
	job->needed = cw->new_list(job->arena);
	if (find_runtime(job) < 0 || wasi_pin(job, cw->value_str(cw->value_at(given, 0))) < 0)
		return -1;
	cw->list_add(job->arena, argv, cw->value_at(job->needed, 0));
	for (const char *const *flag = job->wasi->runtime->flags; *flag; flag++)
		add(job, argv, *flag);
	if (open_folders(job, argv) < 0)
		return -1;
	/* From here on, no word of the call's can be an option of the runtime's. */
	add(job, argv, "--");
	add(job, argv, job->module.ptr);
	for (size_t i = 1; i < cw->value_count(given); i++)
		cw->list_add(job->arena, argv, cw->value_at(given, i));
	job->task = cw->new_map(job->arena);
	cw->map_put(job->arena, job->task, "kind", cw->value_get(task, "kind"));
	cw->map_put(job->arena, job->task, "argv", argv);
	if (cw->value_get(task, "input"))
		cw->map_put(job->arena, job->task, "input", cw->value_get(task, "input"));
	return 0;
}
