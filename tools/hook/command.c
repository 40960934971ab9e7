/* The shell commands that we write: the hook's own, and the one that sandboxes a call. */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "hook.h"

#define PLAIN "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-./"

/*
 * One word for any POSIX shell. A backslash goes outside the quotes, like a quote, because fish
 * would read it as an escape inside them.
 */
static struct cw_str quoted(struct hook *hook, const char *word)
{
	size_t len = strlen(word), at = 0;
	char *text;

	if (len > 0 && strspn(word, PLAIN) == len)
		return cw_str_of(word);
	text = hook->cw->alloc(hook->arena, len + 1, 4);
	if (!text)
		return cw_str_of("");
	text[at++] = '\'';
	for (; *word; word++) {
		if (*word == '\'' || *word == '\\')
			at += (size_t)snprintf(text + at, 5, "'\\%c'", *word);
		else
			text[at++] = *word;
	}
	text[at++] = '\'';
	return cw_str_span(text, at);
}

void command_add(struct hook *hook, struct cw_str *command, const char *option, const char *value)
{
	if (value)
		*command = hook->cw->format(hook->arena, "%s %s %s", command->ptr, option,
					    quoted(hook, value).ptr);
}

/* Links stay as they are: whoever turns one to a new policy means the hook to follow. */
static int make_absolute(struct hook *hook, const char **path)
{
	char here[PATH_MAX];

	if (!*path || (*path)[0] == '/' || !(*path)[0])
		return 0;
	if (!getcwd(here, sizeof(here)))
		return hook->cw->fail(&hook->err, NULL, "cannot find the current folder: %s",
				      strerror(errno));
	*path = strcmp(*path, ".") == 0 ? hook->cw->copy(hook->arena, cw_str_of(here)).ptr
					: hook->cw->format(hook->arena, "%s/%s", here, *path).ptr;
	return 0;
}

static int pin_policy(struct hook *hook, const char **name)
{
	const char *folder = cli_folder(hook->arena, CW_FOLDER_POLICIES, "", &hook->err);
	bool installed;

	if (!folder)
		return -1;
	installed =
		*name && !strchr(*name, '.') &&
		access(hook->cw->format(hook->arena, "%s/%s.yaml", folder, *name).ptr, F_OK) == 0;
	return installed ? 0 : make_absolute(hook, name);
}

int command_pin(struct hook *hook)
{
	const char *usual = getenv("CALLWARD_POLICY");

	if (!hook->door.policy && usual && usual[0])
		hook->door.policy = usual;
	if (pin_policy(hook, &hook->door.policy) < 0 || pin_policy(hook, &hook->catalogue) < 0)
		return -1;
	return make_absolute(hook, &hook->door.workspace);
}

int command_start(struct hook *hook, const char *verb, struct cw_str *command)
{
	const struct cw_host *cw = hook->cw;
	const char *path = cli_folder(hook->arena, CW_FOLDER_PROGRAMS,
				      "/" PROGRAMS_TO_BINDIR "/callward", &hook->err);
	char program[PATH_MAX];

	if (!path)
		return -1;
	if (!realpath(path, program))
		return cw->fail(&hook->err, NULL, "cannot find %s: %s", path, strerror(errno));
	*command = cw->format(hook->arena, "%s %s", quoted(hook, program).ptr, verb);
	command_add(hook, command, "-p", hook->door.policy);
	command_add(hook, command, "-w", hook->door.workspace);
	command_add(hook, command, "--agent", hook->door.agent);
	command_add(hook, command, "--session", hook->door.session);
	return 0;
}
