/* Where one document's cases run: its folders, its files and links, and its policy. */
#ifndef CW_WORKBENCH_SCENE_H
#define CW_WORKBENCH_SCENE_H

#include "workbench.h"

struct scene {
	const char *root;
	const char *workspace, *outside, *home, *conf;
	struct door settings; /* never opened itself */
	/* The test file, if the policy is written out in it; else NULL. */
	const char *inline_in;
	unsigned trials;
};

/* Changes HOME and the XDG variables for the scene. Call scene_close even after a failure. */
int scene_open(struct scene *scene, const struct cw_value *suite, const struct door *given,
	       struct cw_error *err);
void scene_close(struct scene *scene);

/* Loads the policy with state of its own. Call door_close even after a failure. */
int scene_trial(struct scene *scene, struct door *door, struct cw_error *err);

/* Puts the folders in place of @W@, @OUT@, @HOME@ and @CONF@, in plain text or in JSON. */
const char *scene_fill(const struct scene *scene, const char *text, bool in_json);

#endif
