/* The `executor` module: runs an allowed call in a sandbox built from the policy. */
#include "executor.h"

/* In the order of enum workspace_mode. */
static const char *const mode_names[] = { "direct", "staged", "discard", NULL };

const char *const waiver_names[] = { "nested-paths", "pinned-files", "unix-sockets", NULL };

static const struct cw_option options[] = {
	{ .name = "workspace",
	  .type = CW_OPTION_CHOICE,
	  .choices = mode_names,
	  .fallback = "direct",
	  .help = "Whether writes to the workspace land at once, after a vote, or never." },
	{ .name = "env",
	  .type = CW_OPTION_ANY,
	  .flags = CW_OPTION_LIST,
	  .help = "Variables for the program: names to pass on, or a mapping from name to value." },
	{ .name = "waive",
	  .type = CW_OPTION_CHOICE,
	  .flags = CW_OPTION_LIST,
	  .choices = waiver_names,
	  .help = "Protections that a run may go without on a host that cannot give them." },
	{ 0 },
};

static unsigned index_of(const char *const *names, struct cw_str name)
{
	unsigned index = 0;

	while (names[index + 1] && !cw_str_is(name, names[index]))
		index++;
	return index;
}

static int executor_open(const struct cw_host *cw, struct cw_setup *setup,
			 const struct cw_value *with, void **state, struct cw_error *err)
{
	struct cw_arena *arena = cw->setup_arena(setup);
	struct settings *settings = cw->alloc(arena, 1, sizeof(*settings));
	const struct cw_value *waive = cw->value_get(with, "waive");

	if (!settings)
		return cw->fail(err, NULL, "out of memory");
	settings->entry = cw->setup_entry(setup);
	settings->mode = index_of(mode_names, cw->value_str(cw->value_get(with, "workspace")));
	settings->env = cw->value_get(with, "env");
	for (size_t i = 0; i < cw->value_count(waive); i++)
		settings->waivers |=
			1U << index_of(waiver_names, cw->value_str(cw->value_at(waive, i)));
	settings->programs = cw->setup_folder(setup, CW_FOLDER_PROGRAMS);
	settings->state = cw->setup_folder(setup, CW_FOLDER_STATE);
	settings->launchers.path =
		cw->format(arena, "%s/callward-launcher", settings->programs.ptr).ptr;
	pthread_mutex_init(&settings->launchers.lock, NULL);
	*state = settings;
	return environment_check(cw, settings->env, err);
}

static void executor_close(const struct cw_host *cw, void *state)
{
	struct settings *settings = state;

	(void)cw;
	cw_pool_free(settings->pool);
	cw_launchers_close(&settings->launchers);
}

CW_MODULE(.name = "executor", .summary = "Runs a call in a sandbox on this host's kernel",
	  .options = options, .open = executor_open, .close = executor_close,
	  .executor = &job_executor);
