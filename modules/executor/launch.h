/* Starting launchers, and reaping them without waiting for their namespaces to be torn down. */
#ifndef CW_EXECUTOR_LAUNCH_H
#define CW_EXECUTOR_LAUNCH_H

#include <pthread.h>

#include "wire.h"

struct cw_launcher {
	int socket; /* -1 if there is no launcher */
	int pidfd;
};

/* The launchers of one stack entry. Threads may share it. */
struct cw_launchers {
	const char *path;
	pthread_mutex_t lock;
	int leaving[16]; /* pidfds of those whose runs are over */
	size_t leaving_count;
};

/* The only variables that a launcher reads. */
#define CW_LAUNCHER_CGROUP "CALLWARD_CGROUP="
#define CW_LAUNCHER_TMPDIR "TMPDIR="

/* The whole entry of our environment that starts so, or NULL. */
char *cw_launcher_variable(const char *start);

/* `variables` is its environment; NULL means those of ours that it reads. Fails with errno set. */
int cw_launcher_start(const struct cw_launchers *launchers, char *const *variables,
		      struct cw_launcher *launcher);

/* Ends its run. Unless that `is_done`, waits until nothing of it is left. */
void cw_launcher_dismiss(struct cw_launchers *launchers, struct cw_launcher *launcher,
			 bool is_done);

void cw_launchers_close(struct cw_launchers *launchers);

#endif
