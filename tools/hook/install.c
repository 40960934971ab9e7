/* --install: puts the hook into an agent's settings, in place of any earlier one of ours. */
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "hook.h"

/* The agent's timeout lets the call run, so our own deadline must come well before it. */
#define TIMEOUT_MARGIN_S 20

/* Whether a hook's command starts with callward, plain or in quotes, and "hook AGENT". */
static bool is_ours(struct hook *hook, const struct cw_value *entry)
{
	const char *command = get_text(hook, entry, "command").ptr;
	struct cw_str verb = hook->cw->format(hook->arena, " hook %s", hook->agent->name);
	const char *end = strstr(command, verb.ptr);
	bool in_quotes = command[0] == '\'';
	struct cw_str program;

	if (!end || (end[verb.len] != ' ' && end[verb.len] != '\0'))
		return false;
	program = hook->cw->copy(hook->arena, cw_str_span(command, (size_t)(end - command)));
	return (in_quotes || !strchr(program.ptr, ' ')) &&
	       strcmp(basename(program.ptr), in_quotes ? "callward'" : "callward") == 0;
}

/* A list of hooks, or of groups of hooks, without ours. A group that held nothing else goes too. */
static struct cw_value *without_ours(struct hook *hook, const struct cw_value *list)
{
	const struct cw_host *cw = hook->cw;
	struct cw_value *kept = cw->new_list(hook->arena);

	for (size_t i = 0; i < cw->value_count(list); i++) {
		const struct cw_value *item = cw->value_at(list, i);
		const struct cw_value *inner = cw->value_get(item, "hooks");

		if (cw->value_type(inner) == CW_TYPE_LIST && cw->value_count(inner) > 0) {
			struct cw_value *group = map_copy(hook, item);

			inner = without_ours(hook, inner);
			cw->map_put(hook->arena, group, "hooks", inner);
			if (cw->value_count(inner) > 0)
				cw->list_add(hook->arena, kept, group);
		} else if (!is_ours(hook, item)) {
			cw->list_add(hook->arena, kept, item);
		}
	}
	return kept;
}

static const struct cw_value *our_entry(struct hook *hook, struct cw_str command)
{
	const struct cw_host *cw = hook->cw;
	const struct agent *agent = hook->agent;
	struct cw_arena *arena = hook->arena;
	int64_t seconds = hook->deadline_ms / 1000 + TIMEOUT_MARGIN_S;
	struct cw_value *entry =
		map_copy(hook, cw->json_read(arena, cw_str_of(agent->fail_closed), NULL));
	struct cw_value *group = cw->new_map(arena), *list = cw->new_list(arena);

	/* The shell's 127 for a callward that has been removed would let every call run. */
	if (agent->matcher) {
		put_text(hook, entry, "type", cw_str_of("command"));
		command = cw->format(arena, "%s || exit 2", command.ptr);
	}
	put_text(hook, entry, "command", command);
	cw->map_put(arena, entry, "timeout", cw->new_int(arena, seconds * agent->timeout_units));
	if (!agent->matcher)
		return entry;
	cw->list_add(arena, list, entry);
	put_text(hook, group, "matcher", cw_str_of(agent->matcher));
	cw->map_put(arena, group, "hooks", list);
	return group;
}

static int add_to_event(struct hook *hook, struct cw_value *hooks, const char *event,
			const struct cw_value *entry)
{
	const struct cw_host *cw = hook->cw;
	const struct cw_value *old = cw->value_get(hooks, event);
	struct cw_value *list = without_ours(hook, old);

	if (old && cw->value_type(old) != CW_TYPE_LIST)
		return cw->fail(&hook->err, NULL, "hooks.%s is not a list", event);
	cw->list_add(hook->arena, list, entry);
	cw->map_put(hook->arena, hooks, event, list);
	return 0;
}

static int merge(struct hook *hook, const char *path, const struct cw_value *entry)
{
	const struct cw_host *cw = hook->cw;
	const struct agent *agent = hook->agent;
	const struct cw_value *old = settings_read(hook, path);
	const struct cw_value *old_hooks = cw->value_get(old, "hooks");
	struct cw_value *settings = map_copy(hook, old), *hooks = map_copy(hook, old_hooks);

	if (!old)
		return -1;
	if (old_hooks && cw->value_type(old_hooks) != CW_TYPE_MAP)
		return cw->fail(&hook->err, NULL, "\"hooks\" is not an object");
	if (cw->value_bool(cw->value_get(old, "disableAllHooks")))
		return cw->fail(&hook->err, NULL,
				"its \"disableAllHooks\" would switch the hook off");
	if (add_to_event(hook, hooks, agent->before, entry) < 0 ||
	    ((agent->replace_result || agent->replace_text) &&
	     add_to_event(hook, hooks, agent->after, entry) < 0))
		return -1;
	if (!agent->matcher && !cw->value_get(old, "version"))
		cw->map_put(hook->arena, settings, "version", cw->new_int(hook->arena, 1));
	cw->map_put(hook->arena, settings, "hooks", hooks);
	if (cw_str_equal(cw->json_write(hook->arena, old), cw->json_write(hook->arena, settings)) &&
	    !cw->arena_failed(hook->arena))
		return 0;
	return settings_write(hook, path, settings);
}

static int own_command(struct hook *hook, struct cw_str *command)
{
	const struct cw_host *cw = hook->cw;

	if (command_start(hook, cw->format(hook->arena, "hook %s", hook->agent->name).ptr,
			  command) < 0)
		return -1;
	command_add(hook, command, "--include", hook->catalogue);
	command_add(hook, command, "--deadline", hook->deadline);
	if (hook->sandbox)
		*command = cw->format(hook->arena, "%s --sandbox", command->ptr);
	/* JSON cannot carry other bytes. */
	if (!cw_str_equal(
		    *command,
		    cw->value_str(cw->json_read(
			    hook->arena,
			    agent_answer(hook, "@", cw->new_str(hook->arena, *command)), NULL))))
		return cw->fail(&hook->err, NULL, "a path or a name is not UTF-8");
	return 0;
}

int install(struct hook *hook, bool for_user)
{
	const struct cw_host *cw = hook->cw;
	struct cw_str folder = agent_folder(hook, for_user), command;
	struct cw_str path = cw->format(hook->arena, "%s/%s", folder.ptr, hook->agent->file);
	int rc = judge_open(hook), lock;

	/* A hook whose policy does not load would block every call. */
	door_close(&hook->door);
	if (rc < 0 || own_command(hook, &command) < 0)
		return cli_fail("%s", hook->err.message);
	if (folder.len == 0)
		return cli_fail("cannot find the user's settings: HOME is not set");
	if (hook->door.workspace && access(hook->door.workspace, X_OK) < 0)
		return cli_fail("the workspace %s: %s", hook->door.workspace, strerror(errno));
	if (cw->folder_make(folder.ptr, &hook->err) < 0)
		return cli_fail("%s", hook->err.message);
	lock = open(folder.ptr, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (lock < 0)
		return cli_fail("cannot open %s: %s", folder.ptr, strerror(errno));
	flock(lock, LOCK_EX); /* against another install, where the file system has locks */
	rc = merge(hook, path.ptr, our_entry(hook, command));
	close(lock);
	if (rc < 0)
		return cli_fail("%s is left as it was: %s", path.ptr, hook->err.message);
	cli_print_lines(stdout, "",
			cw->format(hook->arena, "%s now runs:\n  %s", path.ptr, command.ptr).ptr);
	puts(strcmp(hook->agent->name, "codex") == 0
		     ? "Codex skips the hook until you trust it: start Codex and type /hooks."
		     : "Start the agent again to put it in force.");
	return cli_finish(CLI_OK);
}
