/* Reads and writes an agent's settings file, losing nothing but its layout. */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "hook.h"

#define SETTINGS_MAX ((size_t)16 * 1024 * 1024)
#define EXACT_MAX 9007199254740992.0 /* beyond this, a real may be an integer that was rounded */

static bool would_survive(const struct cw_host *cw, const struct cw_value *value)
{
	double number = cw->value_number(value);

	for (size_t i = 0; i < cw->value_count(value); i++) {
		struct cw_str key = cw->value_key(value, i);

		if (strlen(key.ptr) != key.len || !would_survive(cw, cw->value_at(value, i)))
			return false;
	}
	return cw->value_type(value) != CW_TYPE_REAL || (number < EXACT_MAX && number > -EXACT_MAX);
}

const struct cw_value *settings_read(struct hook *hook, const char *path)
{
	const struct cw_host *cw = hook->cw;
	const struct cw_value *settings;
	struct cw_str text;

	if (cw->file_read(hook->arena, path, SETTINGS_MAX, &text, &hook->err) < 0)
		return errno == ENOENT ? cw->new_map(hook->arena) : NULL;
	if (strspn(text.ptr, " \t\r\n") == text.len)
		return cw->new_map(hook->arena);
	settings = cw->json_read(hook->arena, text, &hook->err);
	if (!settings)
		cw->fail(&hook->err, NULL, "it is not plain JSON: %s", hook->err.message);
	else if (cw->value_type(settings) != CW_TYPE_MAP)
		cw->fail(&hook->err, NULL, "it is not a JSON object");
	else if (!would_survive(cw, settings))
		cw->fail(&hook->err, NULL,
			 "it holds a number or a key that would not be kept exactly");
	else
		return settings;
	return NULL;
}

static void print_value(struct hook *hook, FILE *file, const struct cw_value *value, int indent)
{
	const struct cw_host *cw = hook->cw;
	bool is_map = cw->value_type(value) == CW_TYPE_MAP;

	if (cw->value_count(value) == 0) {
		fputs(cw->json_write(hook->arena, value).ptr, file);
		return;
	}
	fputc(is_map ? '{' : '[', file);
	for (size_t i = 0; i < cw->value_count(value); i++) {
		fprintf(file, "%s\n%*s", i > 0 ? "," : "", indent + 2, "");
		if (is_map) {
			print_value(hook, file, cw->new_str(hook->arena, cw->value_key(value, i)),
				    0);
			fputs(": ", file);
		}
		print_value(hook, file, cw->value_at(value, i), indent + 2);
	}
	fprintf(file, "\n%*s%c", indent, "", is_map ? '}' : ']');
}

/* Gives the new file the old one's owner and mode, or those of any new file. */
static int inherit(int fd, const char *path)
{
	mode_t mask = umask(0);
	struct stat old;

	umask(mask);
	if (stat(path, &old) < 0)
		return fchmod(fd, 0644 & ~mask);
	return fchown(fd, old.st_uid, old.st_gid) < 0 ? -1 : fchmod(fd, old.st_mode & 0777);
}

static int fill(struct hook *hook, int fd, const char *path, const struct cw_value *settings)
{
	FILE *file = fdopen(fd, "w");
	bool whole;

	if (!file) {
		close(fd);
		return -1;
	}
	print_value(hook, file, settings, 0);
	fputc('\n', file);
	whole = !hook->cw->arena_failed(hook->arena) && fflush(file) == 0 && !ferror(file) &&
		inherit(fd, path) == 0 && fsync(fd) == 0;
	return fclose(file) == 0 && whole ? 0 : -1;
}

int settings_write(struct hook *hook, const char *path, const struct cw_value *settings)
{
	char real[PATH_MAX], draft[PATH_MAX + sizeof(".XXXXXX")];
	struct stat info;
	int fd;

	/* Settings are often a link into a repository of such files, and it stays one. */
	if (realpath(path, real))
		path = real;
	else if (lstat(path, &info) == 0)
		return hook->cw->fail(&hook->err, NULL, "it is a link that leads nowhere");
	snprintf(draft, sizeof(draft), "%s.XXXXXX", path);
	fd = mkstemp(draft);
	if (fd >= 0 && fill(hook, fd, path, settings) == 0 && rename(draft, path) == 0)
		return 0;
	hook->cw->fail(&hook->err, NULL, "it cannot be written: %s", strerror(errno));
	if (fd >= 0)
		unlink(draft);
	return -1;
}
