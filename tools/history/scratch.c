#include "scratch.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static volatile sig_atomic_t caught;

static void note_signal(int signo)
{
	caught = signo;
}

const char *scratch_make(struct cw_arena *arena, struct cw_error *err)
{
	static const int signals[] = { SIGHUP, SIGINT, SIGPIPE, SIGTERM };
	const struct sigaction noting = { .sa_handler = note_signal };
	struct sigaction before;

	for (size_t i = 0; i < CLI_COUNT(signals); i++)
		if (sigaction(signals[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
			sigaction(signals[i], &noting, NULL);
	return cli_scratch_make(arena, err);
}

bool scratch_is_interrupted(void)
{
	return caught != 0;
}

struct cw_engine *scratch_load(const char *folder, const char *policy, struct cw_error *err)
{
	char path[PATH_MAX];
	bool is_written;
	int fd;

	snprintf(path, sizeof(path), "%s/trial.yaml", folder);
	/* A file system may flush a file that is truncated, which costs more than loading it. */
	unlink(path);
	fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	is_written = fd >= 0 && dprintf(fd, "%s", policy) == (int)strlen(policy);
	if (fd >= 0 && close(fd) == 0 && is_written)
		return cw_engine_open_trial(path, NULL, folder, err);
	cw_host_get()->fail(err, NULL, "cannot write %s: %m", path);
	return NULL;
}

void scratch_remove(const char *folder)
{
	cli_scratch_remove(folder);
	if (caught) {
		signal(caught, SIG_DFL);
		raise(caught);
	}
}
