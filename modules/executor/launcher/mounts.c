#include "mounts.h"

#include <linux/openat2.h>

/* A link as the last part is opened itself: mounting on it keeps it from being replaced. */
static int open_exactly(int folder, const char *path)
{
	return open_resolved(folder, path, O_PATH | O_NOFOLLOW, RESOLVE_NO_SYMLINKS);
}

int place_find(const struct sandbox *sandbox, const char *path)
{
	return open_exactly(sandbox->root, path[1] ? path + 1 : ".");
}

static bool same_device(int a, int b)
{
	struct stat first, second;

	return fstat(a, &first) == 0 && fstat(b, &second) == 0 && first.st_dev == second.st_dev;
}

static int make_in(const struct sandbox *sandbox, int folder, const char *name, bool is_folder)
{
	if (!same_device(folder, sandbox->root) && !same_device(folder, sandbox->scratch)) {
		errno = ENOENT;
		return -1;
	}
	return is_folder ? mkdirat(folder, name, 0755) : mknodat(folder, name, S_IFREG | 0444, 0);
}

int place_make(const struct sandbox *sandbox, const char *path, bool is_folder)
{
	char names[PATH_MAX], *rest = names + 1;
	int place = place_find(sandbox, path);

	if (place >= 0 || errno != ENOENT)
		return place;
	snprintf(names, sizeof(names), "%s", path);
	place = dup(sandbox->root);
	while (place >= 0 && rest) {
		const char *name = strsep(&rest, "/");
		int next = open_exactly(place, name);

		if (next < 0 && errno == ENOENT &&
		    make_in(sandbox, place, name, is_folder || rest) == 0)
			next = open_exactly(place, name);
		close(place);
		place = next;
	}
	return place;
}

void place_cover(int place, int source, uint64_t attributes, const char *path)
{
	const unsigned whole = AT_EMPTY_PATH | AT_RECURSIVE;
	struct mount_attr change = { .attr_set = attributes };
	int tree = -1;

	if (place >= 0 && source >= 0)
		tree = open_tree(source, "", whole | OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC);
	if (tree < 0 || mount_setattr(tree, "", whole, &change, sizeof(change)) < 0 ||
	    move_mount(tree, "", place, "", MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH) < 0)
		fail("cannot mount %s", path);
	close(tree);
	close(source);
	close(place);
}

int mount_from(const struct sandbox *sandbox, const char *source, const char *path,
	       uint64_t attributes)
{
	int fd = open_exactly(AT_FDCWD, source);
	struct stat status;

	if (fd < 0)
		return -1;
	must(fstat(fd, &status), "look at a file to mount");
	place_cover(place_make(sandbox, path, S_ISDIR(status.st_mode)), fd, attributes, path);
	return 0;
}
