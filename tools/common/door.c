#include "door.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

bool door_option(struct door *door, int letter)
{
	const char **value = letter == 'p'            ? &door->policy
			     : letter == 'w'          ? &door->workspace
			     : letter == DOOR_AGENT   ? &door->agent
			     : letter == DOOR_SESSION ? &door->session
			     : letter == DOOR_INCLUDE ? &door->include
						      : NULL;

	if (value)
		*value = optarg;
	return value != NULL;
}

static int protect_command(struct cw_caller *caller)
{
	char *programs = cw_folder_path(CW_FOLDER_PROGRAMS, NULL);
	char path[PATH_MAX];
	int rc = programs ? 0 : -1;

	if (programs)
		snprintf(path, sizeof(path), "%s/%s/callward", programs, PROGRAMS_TO_BINDIR);
	if (programs && access(path, F_OK) == 0)
		rc = cw_caller_protect(caller, path, 0);
	free(programs);
	return rc;
}

struct cw_caller *door_caller(const char *workspace, struct cw_error *err)
{
	struct cw_caller *caller = cw_caller_new(workspace, err);

	if (!caller || protect_command(caller) == 0)
		return caller;
	cw_caller_free(caller);
	cw_host_get()->fail(err, NULL, "out of memory");
	return NULL;
}

int door_open(struct door *door, const char *scratch, struct cw_error *err)
{
	if (scratch)
		door->engine = cw_engine_open_trial(door->policy, door->include, scratch, err);
	else if (door->expects_run)
		door->engine = cw_engine_open_to_run(door->policy, door->include, err);
	else
		door->engine = cw_engine_open_with(door->policy, door->include, err);
	door->caller = door->engine ? door_caller(door->workspace, err) : NULL;
	if (!door->caller)
		return -1;
	if (cw_caller_set_agent(door->caller, door->agent) < 0 ||
	    cw_caller_set_session(door->caller, door->session) < 0)
		return cw_host_get()->fail(err, NULL, "out of memory");
	return 0;
}

void door_close(struct door *door)
{
	cw_caller_free(door->caller);
	cw_engine_close(door->engine);
	door->caller = NULL;
	door->engine = NULL;
}

int door_call(struct cw_arena *arena, const char *command, char *const *argv, struct cw_str *call,
	      struct cw_error *err)
{
	const struct cw_host *cw = cw_host_get();
	struct cw_value *whole = cw->new_map(arena), *args = cw->new_map(arena),
			*words = cw->new_list(arena);
	const struct cw_value *read;

	for (size_t i = 0; command ? i < 1 : argv[i] != NULL; i++)
		cw->list_add(arena, words,
			     cw->new_str(arena, cw_str_of(command ? command : argv[i])));
	/* JSON cannot carry other bytes, and a call is never run as anything but what was given. */
	read = cw->json_read(arena, cw->json_write(arena, words), err);
	for (size_t i = 0; read && i < cw->value_count(words); i++)
		if (!cw_str_equal(cw->value_str(cw->value_at(words, i)),
				  cw->value_str(cw->value_at(read, i))))
			return cw->fail(err, NULL, "\"%s\" is not UTF-8, which a call must be",
					cw->value_str(cw->value_at(words, i)).ptr);
	cw->map_put(arena, args, command ? "command" : "argv",
		    command ? cw->value_at(words, 0) : words);
	cw->map_put(arena, whole, "tool",
		    cw->new_str(arena, cw_str_of(command ? "shell" : "exec")));
	cw->map_put(arena, whole, "args", args);
	*call = cw->json_write(arena, whole);
	return cw->arena_failed(arena) ? cw->fail(err, NULL, "out of memory") : read ? 0 : -1;
}
