/* The program's environment: next to nothing of the caller's, unless the policy names it. */
#include <stdlib.h>

#include "executor.h"
#include "system.h"

static int check_name(const struct cw_host *cw, const struct cw_value *at, struct cw_str name,
		      struct cw_error *err)
{
	if (name.len > 0 && strlen(name.ptr) == name.len && !strchr(name.ptr, '='))
		return 0;
	return cw->fail(
		err, at,
		"env: \"%s\" is not a variable's name; write NAME to pass the caller's on, or "
		"{NAME: value} to set one",
		name.ptr);
}

static int check_pairs(const struct cw_host *cw, const struct cw_value *map, struct cw_error *err)
{
	for (size_t i = 0; i < cw->value_count(map); i++) {
		const struct cw_value *value = cw->value_at(map, i);
		enum cw_type type = cw->value_type(value);
		struct cw_str text = cw->value_str(value);

		if (check_name(cw, value, cw->value_key(map, i), err) < 0)
			return -1;
		if ((type != CW_TYPE_STRING && type != CW_TYPE_INT && type != CW_TYPE_BOOL) ||
		    strlen(text.ptr) != text.len)
			return cw->fail(err, value,
					"env: the value of %s must be text; put it in quotes",
					cw->value_key(map, i).ptr);
	}
	return 0;
}

int environment_check(const struct cw_host *cw, const struct cw_value *env, struct cw_error *err)
{
	for (size_t i = 0; i < cw->value_count(env); i++) {
		const struct cw_value *item = cw->value_at(env, i);

		if (cw->value_type(item) == CW_TYPE_MAP
			    ? check_pairs(cw, item, err)
			    : check_name(cw, item, cw->value_str(item), err))
			return -1;
	}
	return 0;
}

static void set(const struct job *job, struct cw_value *env, const char *name, const char *value)
{
	if (value)
		job->cw->map_put(job->arena, env, name,
				 job->cw->new_str(job->arena, cw_str_of(value)));
}

/*
 * The system's folders, then those of the caller's PATH that the policy grants. One that calls can
 * write is left out: a program planted there would run under a name that the policy allows.
 */
static const char *search_path(const struct job *job)
{
	const struct cw_host *cw = job->cw;
	const char *path = CW_SYSTEM_PATH, *rest = getenv("PATH");

	for (struct cw_str folder; rest && cw_search_next(&rest, &folder);) {
		struct cw_str real;
		struct cw_error ignored;

		if (folder.ptr[0] != '/' || cw_search_has(CW_SYSTEM_PATH, folder))
			continue;
		if (cw->path_resolve(job->call, cw->copy(job->arena, folder), &real, &ignored) ==
			    0 &&
		    cw->run_access(job->run, real) == CW_ACCESS_READ && !strchr(real.ptr, ':'))
			path = cw->format(job->arena, "%s:%s", path, real.ptr).ptr;
	}
	return path;
}

static void add_from_policy(const struct job *job, struct cw_value *env,
			    const struct cw_value *item)
{
	const struct cw_host *cw = job->cw;

	if (cw->value_type(item) != CW_TYPE_MAP) {
		set(job, env, cw->value_str(item).ptr, getenv(cw->value_str(item).ptr));
		return;
	}
	for (size_t i = 0; i < cw->value_count(item); i++) {
		const struct cw_value *value = cw->value_at(item, i);

		set(job, env, cw->value_key(item, i).ptr,
		    cw->value_type(value) == CW_TYPE_STRING
			    ? cw->value_str(value).ptr
			    : cw->json_write(job->arena, value).ptr);
	}
}

struct cw_value *environment_make(const struct job *job, const char *folder, const char *home)
{
	static const char *const harmless[] = { "LANG", "LC_ALL",    "TZ",
						"TERM", "COLORTERM", "NO_COLOR" };
	const struct cw_host *cw = job->cw;
	struct cw_value *env = cw->new_map(job->arena);

	set(job, env, "PATH", search_path(job));
	set(job, env, "HOME", home);
	set(job, env, "PWD", folder);
	set(job, env, "TMPDIR", job->is_isolated ? "/tmp" : job->scratch.ptr);
	/* Git gives up if /etc/gitconfig is there and cannot be read. */
	set(job, env, "GIT_CONFIG_NOSYSTEM", job->is_isolated ? NULL : "1");
	/* npm notes its last check in the home folder, so here it would call its registry every
	 * time. */
	set(job, env, "NPM_CONFIG_UPDATE_NOTIFIER", "false");
	set(job, env, "USER", CW_SYSTEM_USER);
	set(job, env, "LOGNAME", CW_SYSTEM_USER);
	set(job, env, "LANG", "C.UTF-8");
	for (size_t i = 0; i < CW_COUNT(harmless); i++)
		set(job, env, harmless[i], getenv(harmless[i]));
	for (size_t i = 0; i < cw->value_count(job->variables); i++)
		set(job, env, cw->value_key(job->variables, i).ptr,
		    cw->value_str(cw->value_at(job->variables, i)).ptr);
	for (size_t i = 0; i < cw->value_count(job->settings->env); i++)
		add_from_policy(job, env, cw->value_at(job->settings->env, i));
	if (job->egress)
		cw_egress_environment(cw, job->arena, env, job->proxy_port);
	return env;
}
