/*
 * A signed file is pinned at its real path. A bare name, or a link such as /bin, led there on the
 * host; among other system folders it may lead to a file that nobody has checked.
 */
#include "pins.h"

#include <stdlib.h>

#include "files/walk.h"

static bool is_pinned(const struct job *job, struct cw_str path)
{
	const struct cw_host *cw = job->cw;

	for (size_t i = 0; i < cw->value_count(job->pins); i++)
		if (cw_str_equal(cw->value_str(cw->value_get(cw->value_at(job->pins, i), "path")),
				 path))
			return true;
	return false;
}

/* A granted folder, and those above it, are where they are on the host. */
static bool spells(const struct job *job, struct cw_str cwd, const char *word, struct cw_str real)
{
	if (word[0] == '/')
		return cw_str_is(real, word);
	if (!strchr(word, '/') || job->cw->run_access(job->run, cwd) == CW_ACCESS_NONE)
		return false;
	for (; strncmp(word, "./", 2) == 0 || strncmp(word, "../", 3) == 0;
	     word = strchr(word, '/') + 1)
		if (word[1] == '.')
			cwd = cw_folder_of(cwd);
	return cw_str_equal(real, job->cw->format(job->arena, "%.*s/%s",
						  cwd.len > 1 ? (int)cwd.len : 0, cwd.ptr, word));
}

static int check_path(const struct job *job, struct cw_str cwd, const char *word,
		      struct cw_str path)
{
	struct cw_error ignored;
	struct cw_str real;

	if (job->cw->path_resolve(job->call, path, &real, &ignored) < 0 || !is_pinned(job, real) ||
	    spells(job, cwd, word, real))
		return 0;
	return job_refuse(job, "cannot-pin",
			  "this run has other system folders than the host's, where \"%.200s\" may "
			  "not be the file that was signed; name it as %s",
			  word, real.ptr);
}

static int check_name(const struct job *job, struct cw_str cwd, const struct cw_value *name)
{
	const struct cw_host *cw = job->cw;
	const char *word = cw->value_str(name).ptr, *callers = getenv("PATH"), *rest;

	if (strchr(word, '/'))
		return check_path(job, cwd, word,
				  word[0] == '/' ? cw_str_of(word)
						 : cw->format(job->arena, "%s/%s", cwd.ptr, word));
	rest = cw->format(job->arena, CW_SYSTEM_PATH ":%s", callers ? callers : "").ptr;
	for (struct cw_str folder; cw_search_next(&rest, &folder);)
		if (check_path(job, cwd, word,
			       cw->format(job->arena, "%.*s/%s", (int)folder.len, folder.ptr,
					  word)) < 0)
			return -1;
	return 0;
}

int pins_check_names(const struct job *job)
{
	const struct cw_host *cw = job->cw;
	const struct cw_value *files = cw->value_get(cw->call_listing(job->call), "files");

	if (cw->value_count(job->pins) == 0)
		return 0;
	for (size_t i = 0; i < cw->value_count(files); i++)
		if (check_name(job, cw_str_of(""), cw->value_at(files, i)) < 0)
			return -1;
	for (size_t i = 0; i < cw->call_action_count(job->call); i++) {
		const struct cw_action *action = cw->call_action(job->call, i);
		const struct cw_value *argv = cw->value_get(cw->action_fields(action), "argv");

		if (argv &&
		    check_name(job, cw->value_str(cw->value_get(cw->action_details(action), "cwd")),
			       cw->value_at(argv, 0)) < 0)
			return -1;
	}
	return 0;
}
