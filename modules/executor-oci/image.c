/*
 * An engine's image as a root file system. The engine only hands its files over, once for each
 * image: a container that its daemon ran would be beyond our limits, our proxy and our death.
 */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "oci.h"

#define ID_LEN 64
#define PATIENCE_MS (10 * 60 * 1000)

struct answer {
	char out[128], err[512];
};

static void take_text(int fd, char *text, size_t size)
{
	ssize_t len = pread(fd, text, size - 1, 0);

	while (len > 0 && text[len - 1] == '\n')
		len--;
	text[len < 0 ? 0 : len] = '\0';
	close(fd);
}

/* An engine whose daemon hangs must not hold the call for ever. */
static int await(pid_t pid)
{
	struct pollfd ended = { .fd = (int)syscall(SYS_pidfd_open, pid, 0), .events = POLLIN };
	int status = -1;

	if (ended.fd >= 0) {
		if (TEMP_FAILURE_RETRY(poll(&ended, 1, PATIENCE_MS)) == 0)
			kill(pid, SIGKILL);
		close(ended.fd);
	}
	TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
	return status;
}

/* Runs a program to its end, and returns whether it succeeded. */
static bool ask(struct answer *answer, const char *const *argv)
{
	const int out = memfd_create("out", MFD_CLOEXEC), err = memfd_create("err", MFD_CLOEXEC);
	posix_spawn_file_actions_t actions;
	int status = -1;
	pid_t pid;

	posix_spawn_file_actions_init(&actions);
	if (posix_spawn_file_actions_adddup2(&actions, out, STDOUT_FILENO) == 0 &&
	    posix_spawn_file_actions_adddup2(&actions, err, STDERR_FILENO) == 0 &&
	    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0) ==
		    0 &&
	    posix_spawn(&pid, argv[0], &actions, NULL, (char *const *)argv, environ) == 0)
		status = await(pid);
	posix_spawn_file_actions_destroy(&actions);
	take_text(out, answer->out, sizeof(answer->out));
	take_text(err, answer->err, sizeof(answer->err));
	return status == 0;
}

#define ASK(into, ...) ask(into, (const char *const[]){ __VA_ARGS__, NULL })

/* Docker puts "sha256:" before an image's id. Returns NULL for anything but an id. */
static const char *id_in(const struct answer *answer)
{
	const char *colon = strchr(answer->out, ':'), *id = colon ? colon + 1 : answer->out;

	return strlen(id) == ID_LEN && strspn(id, "0123456789abcdef") == ID_LEN ? id : NULL;
}

/* The container is never started, so its command need not exist. */
static bool export_image(const char *engine, const char *id, const char *archive,
			 struct answer *answer)
{
	struct answer made, ignored;
	bool is_done;

	if (!ASK(&made, engine, "create", "--pull=never", "--network=none", id, "none")) {
		*answer = made;
		return false;
	}
	is_done = ASK(answer, engine, "export", "--output", archive, made.out);
	ASK(&ignored, engine, "rm", "--volumes", made.out);
	return is_done;
}

/* It gets its name only when it is whole. If another call was quicker, that one's copy stands. */
static int unpack(const struct job *job, const char *engine, const char *id, const char *folder)
{
	const struct cw_host *cw = job->cw;
	const char *tar = system_program(job, "tar", "tar"), *archive, *files;
	struct answer answer = { "", "cannot put it in the state folder" }, ignored;
	char work[PATH_MAX];
	struct cw_error err;

	if (!tar)
		return -1;
	snprintf(work, sizeof(work), "%s.XXXXXX", folder);
	if (!mkdtemp(work))
		return job_refuse(job, "no-image", "cannot make %s: %m", work);
	archive = cw->format(job->arena, "%s/files.tar", work).ptr;
	files = cw->format(job->arena, "%s/files", work).ptr;
	if (cw->folder_make(files, &err) == 0 && export_image(engine, id, archive, &answer) &&
	    ASK(&answer, tar, "--extract", "--no-same-owner", "--no-same-permissions", "--anchored",
		"--exclude=dev/*", "--file", archive, "--directory", files))
		rename(files, folder);
	ASK(&ignored, "/bin/rm", "-rf", "--", work);
	if (access(folder, F_OK) < 0)
		return job_refuse(job, "no-image", "cannot unpack the image %s: %s",
				  oci_of(job)->image.ptr, answer.err);
	return 0;
}

const char *image_unpack(const struct job *job)
{
	const struct cw_host *cw = job->cw;
	const struct oci *oci = oci_of(job);
	const char *engine = system_program(job, oci->name, oci->name), *id, *folder;
	const char *images = cw->format(job->arena, "%s/images-1", job->settings->state.ptr).ptr;
	struct answer answer;
	struct cw_error err;

	if (!engine)
		return NULL;
	if (!ASK(&answer, engine, "image", "inspect", "--format={{.Id}}", oci->image.ptr) ||
	    !(id = id_in(&answer))) {
		job_refuse(job, "no-image",
			   "%s cannot give the image %s (%s): pull, build or import it first",
			   oci->name, oci->image.ptr, answer.err);
		return NULL;
	}
	if (cw->folder_make(images, &err) < 0) {
		job_refuse(job, "no-image", "%s", err.message);
		return NULL;
	}
	folder = cw->format(job->arena, "%s/%s", images, id).ptr;
	return access(folder, F_OK) == 0 || unpack(job, engine, id, folder) == 0 ? folder : NULL;
}
