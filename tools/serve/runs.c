/* /v1/run. Each run has a thread, so that none holds up a decision. */
#include <errno.h>
#include <poll.h>
#include <signal.h>

#include "serve.h"

/* Kills the run if its client goes, or the server's drain ends. */
static void watch(const struct client *client, struct cw_job *job)
{
	struct pollfd ready[] = {
		{ cw_job_fd(job), POLLIN, 0 },
		{ client->fd, POLLRDHUP, 0 },
		{ client->server->end_runs, POLLIN, 0 },
	};

	while (cw_job_step(job)) {
		int count = poll(ready, CLI_COUNT(ready), -1);

		if (count < 0 ? errno != EINTR : ready[1].revents || ready[2].revents) {
			cw_job_signal(job, SIGKILL);
			return;
		}
	}
}

/* The connection is suspended, so this thread has the client to itself until its last line. */
static void *run(void *user)
{
	struct client *client = user;
	struct cw_str call = client_body(client);
	int64_t start = now_ns();
	struct cw_job *job = cw_job_start(client->server->engine, client->request.identity->caller,
					  call.ptr, call.len);
	int64_t took_ns = now_ns() - start;
	struct cw_verdict *verdict;

	watch(client, job);
	verdict = cw_job_finish(job);
	metrics_count_decision(API_RUN, cw_verdict_decision(verdict), took_ns);
	reply_verdict(client, verdict);
	MHD_resume_connection(client->connection);
	return NULL;
}

/* The count is -1 once the server has stopped taking runs for good. */
static bool take_place(struct server *server)
{
	long runs = atomic_load(&server->runs);

	while (runs >= 0 && runs < server->settings->max_runs)
		if (atomic_compare_exchange_weak(&server->runs, &runs, runs + 1))
			return true;
	return false;
}

static void refuse_busy(struct client *client)
{
	reply_error(client, MHD_HTTP_SERVICE_UNAVAILABLE, "too-many-runs",
		    "the server has no room for another run; nothing was spent, so try again");
	reply_header(client, "Retry-After", "1");
}

/* The lock keeps the run from resuming a connection that is not yet suspended. */
static void *run_when_suspended(void *user)
{
	struct client *client = user;

	pthread_mutex_lock(&client->server->lock);
	pthread_mutex_unlock(&client->server->lock);
	return run(client);
}

void run_start(struct client *client)
{
	struct server *server = client->server;
	struct request *request = &client->request;

	if (server->settings->max_runs == 0) {
		reply_error(client, MHD_HTTP_FORBIDDEN, "runs-off",
			    "this server runs no calls; use /v1/authorize");
		return;
	}
	if (!take_place(server)) {
		refuse_busy(client);
		return;
	}
	pthread_mutex_lock(&server->lock);
	request->has_runner =
		pthread_create(&request->runner, NULL, run_when_suspended, client) == 0;
	if (request->has_runner)
		MHD_suspend_connection(client->connection);
	pthread_mutex_unlock(&server->lock);
	if (!request->has_runner) {
		atomic_fetch_sub(&server->runs, 1);
		refuse_busy(client);
	}
}

void run_collect(struct client *client)
{
	if (!client->request.has_runner)
		return;
	pthread_join(client->request.runner, NULL);
	client->request.has_runner = false;
	atomic_fetch_sub(&client->server->runs, 1);
}
