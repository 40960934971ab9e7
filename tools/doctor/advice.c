/* Remedies, chosen by what the host's settings say. */
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "doctor.h"

static bool setting_is(const char *path, const char *line)
{
	FILE *file = fopen(path, "re");
	char text[32];
	bool is_so;

	if (!file)
		return false;
	is_so = fgets(text, sizeof(text), file) && strcmp(text, line) == 0;
	fclose(file);
	return is_so;
}

static const char *advise_apparmor(const struct doctor *doctor)
{
	struct cw_error err;
	char *data = cw_folder_path(CW_FOLDER_DATA, &err);
	struct cw_str advice = doctor->cw->format(
		doctor->arena,
		"AppArmor restricts them. Run: sudo install -m 644 %s/apparmor/callward "
		"/etc/apparmor.d/ && sudo apparmor_parser -r /etc/apparmor.d/callward",
		data ? data : "PREFIX/share/callward");

	free(data);
	return advice.ptr;
}

const char *advise_namespaces(const struct doctor *doctor)
{
	if (setting_is("/proc/sys/user/max_user_namespaces", "0\n"))
		return "They are turned off. Run: sudo sysctl user.max_user_namespaces=15000";
	if (setting_is("/proc/sys/kernel/unprivileged_userns_clone", "0\n"))
		return "They are turned off. Run: sudo sysctl kernel.unprivileged_userns_clone=1";
	if (setting_is("/proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1\n") &&
	    access("/.dockerenv", F_OK) < 0)
		return advise_apparmor(doctor);
	return "A container or a service manager forbids them. Its seccomp and AppArmor profiles "
	       "must allow clone, unshare, the mount calls and pivot_root; with Docker, "
	       "--security-opt seccomp=unconfined --security-opt apparmor=unconfined does, at a "
	       "cost "
	       "to the container's own confinement";
}

const char *advise_proc(const struct doctor *doctor)
{
	(void)doctor;
	return "It needs namespaces, and a /proc of which no part is covered; with Docker, "
	       "--security-opt systempaths=unconfined. Without it, ps and Java do not work";
}

const char *advise_landlock(const struct doctor *doctor)
{
	(void)doctor;
	return "Use Linux 5.19 or later, with landlock in the lsm= list of its command line";
}

const char *advise_cgroups(const struct doctor *doctor)
{
	struct statfs system;

	(void)doctor;
	if (statfs("/sys/fs/cgroup", &system) == 0 && system.f_type == CGROUP2_SUPER_MAGIC)
		return "Set CALLWARD_CGROUP to a delegated cgroup that holds no process and has "
		       "memory and pids in its cgroup.subtree_control";
	return "Callward must be able to make version 1 cgroups beneath its own, as root usually "
	       "can";
}
