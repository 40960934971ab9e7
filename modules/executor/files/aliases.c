/*
 * Other names for protected files: hard links, and what a protected symbolic link leads to. The
 * granted trees are searched for them only if a protected file has one.
 */
#include <fcntl.h>
#include <stdlib.h>

#include "plan.h"

struct guarded {
	ino_t inode;
	dev_t device;
	enum cw_access most;
};

struct aliases {
	struct cw_view_notes *plan;
	struct cw_array guarded; /* of struct guarded, sorted once it is complete */
	struct cw_array marks;   /* the plan's, before any alias was added */
};

/* The most that a path's other names may give. Lacking a rule is no secret. */
static enum cw_access most_for(const struct cw_files *files, struct cw_str path)
{
	if (files->cw->run_forbids(files->run, path))
		return CW_ACCESS_NONE;
	return files->cw->run_access(files->run, path) == CW_ACCESS_WRITE ? CW_ACCESS_WRITE
									  : CW_ACCESS_READ;
}

static int guard(struct aliases *a, const struct stat *st, enum cw_access most)
{
	struct guarded guarded = { st->st_ino, st->st_dev, most };

	if (!S_ISREG(st->st_mode) || most == CW_ACCESS_WRITE)
		return 0;
	return cw_array_add(&a->plan->files, &a->guarded, &guarded, sizeof(guarded));
}

static int guard_entry(struct cw_walk *walk, const struct cw_entry *entry)
{
	struct stat st;

	if (entry->type != DT_REG ||
	    fstatat(entry->folder_fd, entry->name, &st, AT_SYMLINK_NOFOLLOW) < 0 || st.st_nlink < 2)
		return 0;
	return guard(walk->user, &st, most_for(walk->files, entry->path));
}

static int guard_tree(struct cw_walk *walk, const struct cw_entry *entry)
{
	const struct aliases *a = walk->user;

	if (entry->type != DT_DIR)
		return guard_entry(walk, entry);
	if (cw_array_find(&a->marks, entry->path, sizeof(struct cw_mark)))
		return 0;
	return cw_walk_add(walk, entry->path, entry->folder_access);
}

static int guard_path(struct cw_walk *walk, struct cw_str path)
{
	enum cw_access most;
	struct stat st;

	if (cw_plan_is_private(path) || lstat(path.ptr, &st) < 0 ||
	    (most = most_for(walk->files, path)) == CW_ACCESS_WRITE)
		return 0;
	if (S_ISDIR(st.st_mode))
		return cw_walk_add(walk, path, most);
	if (S_ISLNK(st.st_mode))
		return stat(path.ptr, &st) == 0 ? guard(walk->user, &st, most) : 0;
	return st.st_nlink > 1 ? guard(walk->user, &st, most) : 0;
}

/* Within the granted trees: every file that has less access than its surroundings. */
static int guard_marks(struct aliases *a)
{
	struct cw_walk walk = { .files = &a->plan->files, .user = a, .visit = guard_tree };
	const struct cw_mark *marks = a->marks.items;

	for (size_t i = 0; i < a->marks.count; i++)
		if (marks[i].above && marks[i].access < marks[i].above->access &&
		    !marks[i].is_shown && guard_path(&walk, marks[i].path) < 0)
			return -1;
	return cw_walk_run(&walk);
}

/* Elsewhere: a file that a rule names, or the files directly in a folder, which may be vast. */
static int guard_listed(struct aliases *a, const char *list)
{
	struct cw_walk walk = { .files = &a->plan->files, .user = a, .visit = guard_entry };
	const struct cw_host *cw = walk.files->cw;
	const struct cw_value *paths = cw->value_get(a->plan->files.grant, list);

	for (size_t i = 0; i < cw->value_count(paths); i++)
		if (guard_path(&walk, cw->value_str(cw->value_at(paths, i))) < 0)
			return -1;
	return cw_walk_run(&walk);
}

static int compare_inodes(const void *left, const void *right)
{
	const struct guarded *a = left, *b = right;

	return (a->inode > b->inode) - (a->inode < b->inode);
}

/* Inode numbers repeat across devices, so a hit is only a reason to look. */
static int mark_if_alias(struct aliases *a, struct cw_str path, ino_t inode, enum cw_access access)
{
	const struct guarded key = { .inode = inode }, *all = a->guarded.items;
	const struct guarded *hit = bsearch(&key, all, a->guarded.count, sizeof(key), compare_inodes);
	enum cw_access most = access;
	struct stat st;

	if (!hit || lstat(path.ptr, &st) < 0)
		return 0;
	while (hit > all && hit[-1].inode == inode)
		hit--;
	for (; hit < all + a->guarded.count && hit->inode == inode; hit++)
		if (hit->device == st.st_dev && hit->most < most)
			most = hit->most;
	return most < access ? cw_marks_add(a->plan, path, most, DT_REG) : 0;
}

static int visit(struct cw_walk *walk, const struct cw_entry *entry)
{
	struct aliases *a = walk->user;

	if (entry->type == DT_REG)
		return mark_if_alias(a, entry->path, entry->inode, entry->folder_access);
	if (entry->type != DT_DIR || cw_array_find(&a->marks, entry->path, sizeof(struct cw_mark)))
		return 0;
	return cw_walk_add(walk, entry->path, entry->folder_access);
}

static int hide_unreadable(struct cw_walk *walk, struct cw_str folder)
{
	const struct aliases *a = walk->user;

	return cw_marks_add(a->plan, folder, CW_ACCESS_NONE, DT_DIR);
}

static int search_view(struct aliases *a)
{
	struct cw_walk walk = {
		.files = &a->plan->files, .user = a, .visit = visit, .unreadable = hide_unreadable
	};
	const struct guarded *guarded = a->guarded.items;
	const struct cw_mark *marks = a->marks.items;
	enum cw_access least = CW_ACCESS_READ;
	struct stat st;

	qsort(a->guarded.items, a->guarded.count, sizeof(*guarded), compare_inodes);
	for (size_t i = 0; i < a->guarded.count; i++)
		if (guarded[i].most < least)
			least = guarded[i].most;
	for (const struct cw_mark *mark = marks; mark < marks + a->marks.count; mark++) {
		if (mark->is_shown || mark->access <= least)
			continue;
		if (mark->type == DT_DIR && cw_walk_add(&walk, mark->path, mark->access) < 0)
			return -1;
		if (mark->type == DT_REG && lstat(mark->path.ptr, &st) == 0 &&
		    mark_if_alias(a, mark->path, st.st_ino, mark->access) < 0)
			return -1;
	}
	return cw_walk_run(&walk);
}

int cw_aliases_mark(struct cw_view_notes *plan)
{
	struct aliases a = { .plan = plan };

	cw_marks_settle(plan);
	a.marks = plan->marks;
	if (guard_marks(&a) < 0 || guard_listed(&a, "forbidden") < 0 ||
	    guard_listed(&a, "protected") < 0)
		return -1;
	if (a.guarded.count == 0)
		return 0;
	if (search_view(&a) < 0)
		return -1;
	cw_marks_settle(plan);
	return 0;
}
