#include "scene.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "scratch.h"

const char *scene_fill(const struct scene *scene, const char *text, bool in_json)
{
	const char *const folders[][2] = { { "@W@", scene->workspace },
					   { "@OUT@", scene->outside },
					   { "@HOME@", scene->home },
					   { "@CONF@", scene->conf } };

	for (size_t i = 0; i < CLI_COUNT(folders); i++) {
		const char *folder = folders[i][1];

		if (!strstr(text, folders[i][0]))
			continue;
		if (in_json) {
			folder = as_json(new_text(folder));
			folder = *folder ? FORMAT("%.*s", (int)strlen(folder) - 2, folder + 1) : "";
		}
		text = replace_all(text, folders[i][0], folder);
	}
	return text;
}

/* The user's home, from before any scene changed HOME. */
static const char *users_home(void)
{
	static const char *home;
	char *config;

	if (home)
		return home;
	home = FORMAT("%s", getenv("HOME") ? getenv("HOME") : "");
	/* The user's own policy, modules and trusted keys must be found from any home. */
	config = cw_folder_path(CW_FOLDER_CONFIG, NULL);
	if (config && access(config, F_OK) == 0)
		setenv("XDG_CONFIG_HOME", FORMAT("%.*s", (int)(basename(config) - config), config),
		       1);
	free(config);
	return home;
}

static int make_folders(struct scene *scene, bool own_folders, struct cw_error *err)
{
	const char *given = scene->settings.workspace ? scene->settings.workspace : ".";
	const char *home = users_home();
	char real[PATH_MAX];

	scene->workspace = FORMAT("%s/w", scene->root);
	scene->outside = FORMAT("%s/out", scene->root);
	scene->home = FORMAT("%s/home", scene->root);
	scene->conf = FORMAT("%s/conf", scene->root);
	if (cw->folder_make(scene->workspace, err) < 0 ||
	    cw->folder_make(scene->outside, err) < 0 || cw->folder_make(scene->home, err) < 0 ||
	    cw->folder_make(scene->conf, err) < 0)
		return -1;
	if (own_folders) {
		scene->settings.workspace = scene->workspace;
	} else {
		/* Under `paths: lexical` the workspace need not be on this machine. */
		scene->workspace = FORMAT("%s", realpath(given, real) ? real : given);
		scene->home = home;
	}
	if (setenv("HOME", scene->home, 1) < 0)
		return cw->fail(err, NULL, "cannot set HOME: %s", strerror(errno));
	return 0;
}

/* Makes each of `named`, a map from names to the texts of files or the targets of links. */
static int make_each(const struct scene *scene, const struct cw_value *named,
		     int (*make)(const char *, const char *, const char *, struct cw_error *),
		     struct cw_error *err)
{
	FOR_EACH(text, named) {
		const char *name = scene_fill(scene, cw->value_key(named, text_index).ptr, false);
		const char *path = name[0] == '/' ? name : FORMAT("%s/%s", scene->workspace, name);
		struct cw_error cause;

		if (make(scene->root, path, scene_fill(scene, cw->value_str(text).ptr, false),
			 &cause) < 0)
			return cw->fail(err, text, "%s", cause.message);
	}
	return 0;
}

static int choose_policy(struct scene *scene, const struct cw_value *policy, struct cw_error *err)
{
	const char *file = cw->value_file(policy), *name = cw->value_str(policy).ptr, *beside;
	struct cw_value *whole;

	if (cw->value_type(policy) == CW_TYPE_MAP) {
		whole = copy_map(policy);
		if (!get(whole, "version"))
			put_int(whole, "version", 1);
		scene->inline_in = file;
		scene->settings.policy = FORMAT("%s/policy.yaml", scene->conf);
		return scratch_write(scene->root, scene->settings.policy,
				     scene_fill(scene, yaml_in_place(whole), true), err);
	}
	if (!policy || scene->settings.policy)
		return 0;
	name = scene_fill(scene, name, false);
	beside = FORMAT("%.*s%s", (int)(basename(file) - file), file, name);
	scene->settings.policy = name[0] != '/' && strchr(name, '.') ? beside : name;
	return 0;
}

int scene_open(struct scene *scene, const struct cw_value *suite, const struct door *given,
	       struct cw_error *err)
{
	const struct cw_value *policy = get(suite, "policy");
	const struct cw_value *files = get(suite, "files"), *links = get(suite, "links");

	*scene = (struct scene){ .root = cli_scratch_make(lasting, err), .settings = *given };
	if (!scene->root || make_folders(scene, policy || files || links, err) < 0 ||
	    choose_policy(scene, policy, err) < 0 ||
	    make_each(scene, files, scratch_write, err) < 0)
		return -1;
	return make_each(scene, links, scratch_link, err);
}

void scene_close(struct scene *scene)
{
	cli_scratch_remove(scene->root);
}

int scene_trial(struct scene *scene, struct door *door, struct cw_error *err)
{
	const char *state = FORMAT("%s/trial-%u", scene->root, ++scene->trials);

	*door = scene->settings;
	if (cw->folder_make(state, err) == 0 && door_open(door, state, err) == 0)
		return 0;
	if (scene->inline_in)
		cw->fail(err, NULL, "%s",
			 FORMAT("%s", replace_all(err->message, door->policy, scene->inline_in)));
	return -1;
}
