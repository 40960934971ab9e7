#include "verb.h"

#include <fcntl.h>
#include <unistd.h>

#include "../common/cli.h"

int verb_run(verb_fn *verb, int argc, char **argv)
{
	const struct cw_host *cw = cw_host_get();
	struct cw_arena *arena = cw->arena_new();
	int status = arena ? verb(arena, argc, argv) : CLI_OK;

	if (cw->arena_failed(arena))
		status = cli_fail("out of memory");
	cw->arena_free(arena);
	return cli_finish(status);
}

int verb_write_file(struct cw_arena *arena, const char *path, struct cw_str text, mode_t mode)
{
	const char *draft = cw_host_get()->format(arena, "%s.%d.new", path, getpid()).ptr;
	int fd, status = CLI_OK;

	if (cw_host_get()->arena_failed(arena))
		return cli_fail("out of memory");
	fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
	if (fd < 0)
		return cli_fail("cannot write %s: %m", path);
	for (ssize_t written = 0; text.len > 0 && (written = write(fd, text.ptr, text.len)) > 0;)
		text = cw_str_span(text.ptr + written, text.len - written);
	if (text.len > 0 || fsync(fd) < 0 || rename(draft, path) < 0) {
		status = cli_fail("cannot write %s: %m", path);
		unlink(draft);
	}
	close(fd);
	return status;
}
