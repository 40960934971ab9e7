#include "core/policy/protect.h"

#include <limits.h>
#include <unistd.h>

#include "core/path/path.h"
#include "core/util/arena.h"

#define LINKS_MAX 40

/* Whether an item that leaves no more holds the path, or a folder above it. */
static bool is_covered(const struct cw_protection *protection, struct cw_str path,
		       enum cw_access left)
{
	for (size_t end = 1; end <= path.len; end++) {
		if (end > 1 && end < path.len && path.ptr[end] != '/')
			continue;
		for (enum cw_access less = CW_ACCESS_NONE; less <= left; less++)
			if (cw_table_get(&protection->paths[less], cw_str_span(path.ptr, end)))
				return true;
	}
	return false;
}

static void add(struct cw_arena *arena, struct cw_protection *protection, struct cw_str path,
		enum cw_access left)
{
	struct cw_protected *items;

	if (is_covered(protection, path, left))
		return;
	items = cw_arena_grow(arena, protection->items, protection->count, sizeof(*items));
	if (!items)
		return;
	path = cw_arena_copy(arena, path);
	items[protection->count++] = (struct cw_protected){ path, left };
	protection->items = items;
	cw_table_put(arena, &protection->paths[left], path, path.ptr);
}

/* Whoever can replace a link on the way can choose what the next load finds. */
static void add_links(struct cw_arena *arena, struct cw_protection *protection, struct cw_str path,
		      unsigned *links)
{
	for (size_t end = 2; end <= path.len && *links < LINKS_MAX; end++) {
		struct cw_str link;
		char target[PATH_MAX];
		ssize_t len;

		if (end < path.len && path.ptr[end] != '/')
			continue;
		if (cw_path_resolve(arena, cw_str_of("/"),
				    cw_arena_copy(arena, cw_str_span(path.ptr, end)),
				    CW_RESOLVE_KEEP_LAST, &link, NULL) < 0)
			return;
		len = readlink(link.ptr, target, sizeof(target) - 1);
		if (len <= 0)
			continue;
		target[len] = '\0';
		++*links;
		add(arena, protection, link, CW_ACCESS_READ);
		add_links(arena, protection,
			  cw_arena_format(
				  arena, "%.*s/%s",
				  target[0] == '/' ? 0 : (int)(strrchr(link.ptr, '/') - link.ptr),
				  link.ptr, target),
			  links);
	}
}

void cw_protect(struct cw_arena *arena, struct cw_protection *protection, struct cw_str path,
		enum cw_access left)
{
	struct cw_str real;
	unsigned links = 0;

	if (path.len == 0 || left >= CW_ACCESS_WRITE)
		return;
	/* A path that cannot be followed cannot be followed by a call either. */
	if (cw_path_resolve(arena, cw_str_of("/"), path, CW_RESOLVE_LINKS, &real, NULL) < 0)
		real = path;
	add(arena, protection, real, left);
	if (!cw_str_equal(real, path))
		add_links(arena, protection, path, &links);
}

const struct cw_protected *cw_protection_find(const struct cw_protection *protection,
					      struct cw_str path, enum cw_access wanted,
					      bool beneath)
{
	for (size_t i = 0; i < protection->count; i++) {
		const struct cw_protected *item = &protection->items[i];

		if (item->left < wanted && (cw_path_within(path, item->path) ||
					    (beneath && cw_path_within(item->path, path))))
			return item;
	}
	return NULL;
}

bool cw_protection_varies(const struct cw_protection *protection, struct cw_str folder)
{
	for (size_t i = 0; i < protection->count; i++)
		if (protection->items[i].path.len > folder.len &&
		    cw_path_within(protection->items[i].path, folder))
			return true;
	return false;
}
