#include "launch.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define BY_PIDFD ((idtype_t)3) /* P_PIDFD, which older C libraries do not name */

/* Returns whether it is gone. An embedder that ignores SIGCHLD, or reaps all, leaves us ECHILD. */
static bool reap(int pidfd, int flags)
{
	siginfo_t info = { 0 };

	if (TEMP_FAILURE_RETRY(waitid(BY_PIDFD, pidfd, &info, WEXITED | flags)) == 0 &&
	    info.si_pid == 0)
		return false;
	close(pidfd);
	return true;
}

char *cw_launcher_variable(const char *start)
{
	for (char **entry = environ; entry && *entry; entry++)
		if (cw_str_starts(cw_str_of(*entry), start))
			return *entry;
	return NULL;
}

/* It gets a session of its own, default signals, and none of the embedder's streams or secrets. */
static int spawn(const char *path, char *const *envp, int socket, pid_t *pid)
{
	char *argv[] = { (char *)path, NULL };
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t all, none;
	int error;

	sigfillset(&all);
	sigemptyset(&none);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigdefault(&attributes, &all);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF |
						      POSIX_SPAWN_SETSIGMASK);
	posix_spawn_file_actions_init(&actions);
	error = posix_spawn_file_actions_adddup2(&actions, socket, CW_WIRE_SOCKET);
	for (int fd = STDIN_FILENO; error == 0 && fd <= STDERR_FILENO; fd++)
		error = posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
	if (error == 0)
		error = posix_spawn(pid, path, &actions, &attributes, argv, envp);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return error;
}

int cw_launcher_start(const struct cw_launchers *launchers, char *const *variables,
		      struct cw_launcher *launcher)
{
	char *ours[3] = { NULL };
	int pair[2], error;
	pid_t pid = 0;

	if (!variables) {
		ours[0] = cw_launcher_variable(CW_LAUNCHER_CGROUP);
		ours[ours[0] != NULL] = cw_launcher_variable(CW_LAUNCHER_TMPDIR);
		variables = ours;
	}
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
		return -1;
	error = spawn(launchers->path, variables, pair[1], &pid);
	close(pair[1]);
	if (error == 0) {
		launcher->pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
		/* If it has failed and gone already, its message is waiting. */
		if (launcher->pidfd >= 0 || errno == ESRCH) {
			launcher->socket = pair[0];
			return 0;
		}
		error = errno;
	}
	shutdown(pair[0], SHUT_RDWR);
	close(pair[0]);
	if (pid > 0)
		TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
	errno = error;
	return -1;
}

void cw_launcher_dismiss(struct cw_launchers *launchers, struct cw_launcher *launcher, bool is_done)
{
	int pidfd = launcher->pidfd;

	if (launcher->socket < 0)
		return;
	/* A child that the embedder has forked may hold a copy, so closing is not enough. */
	shutdown(launcher->socket, SHUT_RDWR);
	close(launcher->socket);
	launcher->socket = -1;

	pthread_mutex_lock(&launchers->lock);
	for (size_t i = launchers->leaving_count; i-- > 0;)
		if (reap(launchers->leaving[i], WNOHANG))
			launchers->leaving[i] = launchers->leaving[--launchers->leaving_count];
	if (is_done && pidfd >= 0 && launchers->leaving_count < CW_COUNT(launchers->leaving)) {
		launchers->leaving[launchers->leaving_count++] = pidfd;
		pidfd = -1;
	}
	pthread_mutex_unlock(&launchers->lock);
	if (pidfd >= 0)
		reap(pidfd, 0);
}

/* Their runs are over, so we wait only to leave no zombie, which the kernel may see to itself. */
void cw_launchers_close(struct cw_launchers *launchers)
{
	struct sigaction children;
	const bool are_ignored =
		sigaction(SIGCHLD, NULL, &children) == 0 && children.sa_handler == SIG_IGN;

	while (launchers->leaving_count > 0) {
		const int pidfd = launchers->leaving[--launchers->leaving_count];

		if (!reap(pidfd, are_ignored ? WNOHANG : 0))
			close(pidfd);
	}
	pthread_mutex_destroy(&launchers->lock);
}
