/*
 * The `executor-oci` module: runs an allowed call under a container runtime. It is the `executor`
 * module with another launcher, so the two cannot read a policy differently.
 */
#include "oci.h"

#define RUNTIMES "runc", "crun", "runsc"

const char *const runtime_names[] = { RUNTIMES, NULL };
static const char *const runtimes_and_engines[] = { RUNTIMES, "docker", "podman", NULL };
static const char *const mode_names[] = { "direct", "staged", "discard", NULL };
static const char *const network_names[] = { "proxy", "none", NULL };

/* The shared code names a waiver only if a run has used it, and this module has none. */
const char *const waiver_names[WAIVERS + 1];

static const struct cw_option options[] = {
	{ .name = "runtime",
	  .type = CW_OPTION_CHOICE,
	  .flags = CW_OPTION_REQUIRED,
	  .choices = runtimes_and_engines,
	  .help = "The container runtime, or the engine that has the image." },
	{ .name = "program",
	  .type = CW_OPTION_FILE,
	  .help = "The program of that name, if it is not in the system's folders." },
	{ .name = "rootfs",
	  .type = CW_OPTION_FILE,
	  .help = "A folder to show, read-only, in place of the host's system folders." },
	{ .name = "image",
	  .type = CW_OPTION_STRING,
	  .help = "For docker and podman: an image that the engine has already." },
	{ .name = "under",
	  .type = CW_OPTION_CHOICE,
	  .choices = runtime_names,
	  .help = "For docker and podman: the runtime that runs the image, if not crun or runc." },
	{ .name = "seccomp",
	  .type = CW_OPTION_FILE,
	  .help = "A seccomp profile in OCI's format, to hold as well as Callward's own." },
	{ .name = "network",
	  .type = CW_OPTION_CHOICE,
	  .choices = network_names,
	  .fallback = "proxy",
	  .help = "Whether the container can reach the proxy, or nothing." },
	{ .name = "workspace",
	  .type = CW_OPTION_CHOICE,
	  .choices = mode_names,
	  .fallback = "direct",
	  .help = "As for `executor`: when writes to the workspace land." },
	{ .name = "env",
	  .type = CW_OPTION_ANY,
	  .flags = CW_OPTION_LIST,
	  .help = "As for `executor`: variables for the program." },
	{ 0 },
};

static unsigned choice(const struct cw_host *cw, const struct cw_value *with, const char *option,
		       const char *const *names)
{
	unsigned index = 0;

	while (names[index + 1] &&
	       !cw_str_is(cw->value_str(cw->value_get(with, option)), names[index]))
		index++;
	return index;
}

static int read_runtime(const struct cw_host *cw, const struct cw_value *with, struct oci *oci,
			struct cw_error *err)
{
	const struct cw_value *at = oci->settings.entry, *under = cw->value_get(with, "under");
	const struct cw_value *image = cw->value_get(with, "image");
	const unsigned index = choice(cw, with, "runtime", runtimes_and_engines);
	const char *name = runtimes_and_engines[index];

	oci->program = cw->value_str(cw->value_get(with, "program")).ptr;
	oci->rootfs = cw->value_str(cw->value_get(with, "rootfs")).ptr;
	oci->image = cw->value_str(image).ptr;
	if (index <= OCI_RUNSC) {
		oci->runtime = index;
		if (image || under)
			return cw->fail(err, at,
					"`%s` is for docker and podman; %s takes a `rootfs`",
					image ? "image" : "under", name);
		return 0;
	}
	oci->engine = name;
	oci->takes_either = !under;
	oci->runtime = under ? choice(cw, with, "under", runtime_names) : OCI_RUNC;
	if (!*oci->image || *oci->rootfs)
		return cw->fail(err, at, "%s needs an `image`, and takes no `rootfs`", name);
	if (*oci->image == '-' || strlen(oci->image) != cw->value_str(image).len)
		return cw->fail(err, at, "\"%s\" is not the name of an image", oci->image);
	return 0;
}

static int read_seccomp(const struct cw_host *cw, struct cw_setup *setup,
			const struct cw_value *file, struct oci *oci, struct cw_error *err)
{
	const struct cw_value *rules;
	struct cw_error cause;
	struct cw_str text;

	if (!file)
		return 0;
	if (cw->setup_read(setup, cw->value_str(file), &text, err) < 0)
		return -1;
	oci->seccomp = cw->json_read(cw->setup_arena(setup), text, &cause);
	if (!oci->seccomp)
		return cw->fail(err, file, "%s: %s", cw->value_str(file).ptr, cause.message);
	/* A runtime takes a profile without one for no profile. */
	if (cw->value_str(cw->value_get(oci->seccomp, "defaultAction")).len == 0)
		return cw->fail(err, file, "%s has no defaultAction", cw->value_str(file).ptr);
	/* It would ignore Docker's conditions, and so allow what they hold back. */
	rules = cw->value_get(oci->seccomp, "syscalls");
	for (size_t i = 0; i < cw->value_count(rules); i++)
		if (cw->value_count(cw->value_get(cw->value_at(rules, i), "includes")) > 0 ||
		    cw->value_count(cw->value_get(cw->value_at(rules, i), "excludes")) > 0)
			return cw->fail(err, file,
					"%s: OCI's format has no `includes` or `excludes`",
					cw->value_str(file).ptr);
	return 0;
}

static int oci_open(const struct cw_host *cw, struct cw_setup *setup, const struct cw_value *with,
		    void **state, struct cw_error *err)
{
	struct cw_arena *arena = cw->setup_arena(setup);
	struct oci *oci = cw->alloc(arena, 1, sizeof(*oci));
	const struct cw_str programs = cw->setup_folder(setup, CW_FOLDER_PROGRAMS);

	if (!oci)
		return cw->fail(err, NULL, "out of memory");
	oci->has_proxy = cw_str_is(cw->value_str(cw->value_get(with, "network")), "proxy");
	oci->settings = (struct settings){
		.entry = cw->setup_entry(setup),
		.mode = choice(cw, with, "workspace", mode_names),
		.env = cw->value_get(with, "env"),
		.programs = programs,
		.state = cw->setup_folder(setup, CW_FOLDER_STATE),
		.launchers = { .path = cw->format(arena, "%s/callward-oci", programs.ptr).ptr,
			       .lock = PTHREAD_MUTEX_INITIALIZER },
	};
	*state = oci;
	if (read_runtime(cw, with, oci, err) < 0 ||
	    read_seccomp(cw, setup, cw->value_get(with, "seccomp"), oci, err) < 0)
		return -1;
	return environment_check(cw, oci->settings.env, err);
}

static void oci_close(const struct cw_host *cw, void *state)
{
	struct oci *oci = state;

	(void)cw;
	cw_launchers_close(&oci->settings.launchers);
}

/* Adds to the protections that the shared code has listed. */
static int finish(const struct cw_host *cw, void *handle, struct cw_error *err)
{
	const struct job *job = handle;
	const struct oci *oci = oci_of(job);
	const enum oci_runtime runtime = runtime_choose(job);
	const char *words[] = { runtime == OCI_RUNSC ? "gvisor" : runtime_names[runtime],
				oci->seccomp ? "seccomp-profile" : NULL };
	struct cw_value *list = cw->new_list(job->arena);
	const struct cw_value *shared;

	if (job_executor.wait(cw, handle, err) < 0)
		return -1;
	for (size_t i = 0; i < CW_COUNT(words) && words[i]; i++)
		cw->list_add(job->arena, list, cw->new_str(job->arena, cw_str_of(words[i])));
	shared = cw->value_get(cw->run_result(job->run), "protections");
	for (size_t i = 0; i < cw->value_count(shared); i++)
		cw->list_add(job->arena, list, cw->value_at(shared, i));
	cw->map_put(job->arena, cw->run_result(job->run), "protections", list);
	return 0;
}

static struct cw_executor executor;

__attribute__((constructor)) static void derive_executor(void)
{
	executor = job_executor;
	executor.wait = finish;
	/* The time goes to the runtime, which needs the call. */
	executor.set_pool = NULL;
	executor.expect_run = NULL;
}

CW_MODULE(.name = "executor-oci", .summary = "Runs a call in a container, or under gVisor",
	  .options = options, .open = oci_open, .close = oci_close, .executor = &executor);
