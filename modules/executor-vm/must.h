/* For the two programs here, which can only give up when a step fails. */
#ifndef CW_VM_MUST_H
#define CW_VM_MUST_H

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* `what` is the step, or the path that it was taken on. */
static inline int must(long result, const char *what)
{
	if (result < 0)
		err(EXIT_FAILURE, "%s", what);
	return (int)result;
}

/* Writes one of the kernel's settings: `before`, a number and `after`. */
static inline void must_write(const char *path, const char *before, long long number,
			      const char *after)
{
	int fd = must(open(path, O_WRONLY | O_CLOEXEC), path);

	must(dprintf(fd, "%s%lld%s", before, number, after), path);
	close(fd);
}

/* Makes the folders above `path`. */
static inline void must_make_parents(const char *path)
{
	char parent[PATH_MAX];

	for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
		snprintf(parent, sizeof(parent), "%.*s", (int)(slash - path), path);
		if (mkdir(parent, 0755) < 0 && errno != EEXIST)
			err(EXIT_FAILURE, "cannot make %s", parent);
	}
}

#endif
